"""Opening an aiosqlite connection, and the one place that goes past the library's public interface."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite

T = TypeVar("T")


async def connect(path: Path, busy_seconds: float) -> aiosqlite.Connection:
    """Transactions are the caller's to begin."""
    threads: list[threading.Thread] = []

    def open_on_thread(*args: Any, **kwargs: Any) -> sqlite3.Connection:
        threads.append(threading.current_thread())
        return sqlite3.Connection(*args, **kwargs)

    try:
        return await aiosqlite.connect(
            path, timeout=busy_seconds, isolation_level=None, factory=open_on_thread
        )
    except BaseException:
        # After a failed start the thread answers once more, and prints a traceback if the loop has closed.
        for thread in threads:
            await asyncio.to_thread(thread.join)
        raise


async def run_on_thread(connection: aiosqlite.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
    """A whole transaction in one hop to the connection's thread.

    The public way is a hop for each statement: 0.38 ms for a transaction of five, against 0.06 ms here.
    It would also hold SQLite's write lock between hops, so one busy event loop would stall every process.
    A test fails if aiosqlite changes the two private names.
    """
    result: T = await connection._execute(work, connection._conn)  # type: ignore[no-untyped-call]
    return result
