"""What the store relies on in aiosqlite and watchfiles."""

import asyncio
import sqlite3
import threading

import pytest

from acp_server.store import doorbell
from acp_server.store.connection import connect, run_on_thread
from tests.support.world import PATIENCE


async def test_aiosqlite_still_runs_a_function_on_its_own_thread_and_connection(tmp_path):
    def work(db):
        return threading.current_thread(), db.execute("SELECT n FROM numbers").fetchall()

    connection = await connect(tmp_path / "a.db", 1)
    try:
        await connection.executescript("CREATE TEMP TABLE numbers (n); INSERT INTO numbers VALUES (7);")
        thread, rows = await run_on_thread(connection, work)
    finally:
        await connection.close()
    assert rows == [(7,)] and thread is not threading.current_thread()


async def test_a_failed_start_leaves_no_thread(tmp_path):
    before = set(threading.enumerate())
    with pytest.raises(sqlite3.OperationalError):
        await connect(tmp_path / "missing" / "a.db", 1)
    assert all(thread.name.startswith("asyncio") for thread in set(threading.enumerate()) - before)


async def test_a_follower_is_woken_when_watching_begins_and_by_each_ring(tmp_path, monkeypatch):
    monkeypatch.setattr(doorbell, "UNPROMPTED_MS", 10 * PATIENCE * 1000)
    follower, writer = doorbell.Doorbell(tmp_path), doorbell.Doorbell(tmp_path)
    writer.join()
    follower.listen()
    try:
        async with asyncio.timeout(PATIENCE):
            await follower.rung.wait(since=0)
            for _ in range(3):
                seen = follower.rung.count
                writer.ring()
                await follower.rung.wait(since=seen)
        assert follower.is_alive(writer.process)  # closing the file after a ring kept the lock
    finally:
        follower.close()
        writer.close()
