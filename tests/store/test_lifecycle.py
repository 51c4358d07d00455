"""What is stored, what a kill leaves, and the store's own health."""

import asyncio
import re

import pytest

from tests.support.acp import with_prelude
from tests.support.model import call, say, stall


async def test_sessions_with_no_prompt_store_nothing_and_say_nothing_before_their_reply(model, world, editor):
    sessions = [await editor.new(mode="plan") for _ in range(50)]
    await sessions[0].prompt("/status")
    assert await editor.sessions() == [] and world.sql("SELECT count(*) FROM events") == [(0,)]
    assert len({session.id for session in sessions}) == 50
    assert all(re.fullmatch(r"\d{8}_\d{6}_[0-9a-f]{6}", session.id) for session in sessions)
    known = set()
    for message in editor.received:
        known.add(message.get("result", {}).get("sessionId"))
        assert message.get("params", {}).get("sessionId") in known


async def test_a_megabyte_in_ten_thousand_chunks_is_kept_once(model, world, launch):
    def size():
        world.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return (world.home / "state.db").stat().st_size

    chunks = [f"{n:05} {'words of a reply ' * 6}"[:100] for n in range(10_000)]
    model.script("Hello.", say(*chunks))
    session = await (await launch()).new()
    await session.prompt("Hi")
    before = size()
    assert (await session.prompt("More")).text == "".join(chunks)
    await session.editor.quit()
    assert size() - before < 3_000_000
    assert (await (await launch()).load(session.id)).text == "Hello." + "".join(chunks)


async def test_a_kill_mid_reply_keeps_the_prompt_and_the_text_so_far(model, launch):
    model.script(say("Half a reply") + stall(), "Back.")
    session = await (await launch()).new()
    session.start("Remember this")
    await session.shows("Half a reply")
    await session.stores("Half a reply")
    await session.editor.kill()
    loaded = await (await launch()).load(session.id)
    assert (loaded.typed, loaded.text) == ("Remember this", "Half a reply")
    await loaded.prompt("Again")
    assert "Remember this" in model.last.prompts[0] and model.last.replies == ["Half a reply"]


# As on a network drive, this file system of SQLite's has no shared memory.
NO_SHARED_MEMORY = """
import sqlite3
connect = sqlite3.connect
sqlite3.connect = lambda path, **more: connect(f"file:{path}?vfs=unix-dotfile", **more | {"uri": True})
"""


@pytest.mark.parametrize("fault", ["refused", "fails-later"])
async def test_sessions_work_where_wal_cannot_start_and_the_cause_is_said_once(model, world, launch, fault):
    options = {"command": with_prelude(NO_SHARED_MEMORY)} if fault == "refused" else {}
    if fault == "fails-later":  # the mode is accepted, and then its shared file cannot be mapped
        (world.home / "state.db-shm").mkdir(parents=True)
    model.script("One.", "Two.")
    session = await (await launch(**options)).new()
    await session.prompt("First")
    await session.prompt("Second")
    assert session.notices.count("write-ahead log") == 1
    await session.editor.quit()
    assert (await (await launch(**options)).load(session.id)).text == "One.Two."


WATCH_OPENS = """
import sys

def watch(event, arguments):
    if event == "open" and "state.db" in str(arguments[0]):
        print("opened as a plain file:", arguments[0], file=sys.stderr, flush=True)

sys.addaudithook(watch)
"""


async def test_the_live_database_is_never_opened_as_a_plain_file(model, world, launch):
    editor = await launch(command=with_prelude(WATCH_OPENS))
    reads = (call("read_file", path=str(world.home / name)) for name in ("state.db", "state.db-shm"))
    model.script(*reads, "Done.")
    session = await editor.new()
    await session.prompt("Look at your own store")
    await editor.sdk.delete_session(session_id=session.id)
    await editor.quit()
    assert "opened as a plain file" not in editor.stderr


async def test_the_home_is_the_owners_alone_and_holds_no_key(model, world, launch):
    editor = await launch(command=with_prelude("import os; os.umask(0)"), env={"BATON_LOG": "debug"})
    model.script(call("shell", command="seq 100000"), "Done.")
    await (await editor.new()).prompt("Go")
    assert [path.stat().st_mode & 0o077 for path in (world.home, *world.home.glob("state.db*"))] == [0] * 4
    await editor.quit()
    files = [path for path in world.home.rglob("*") if path.is_file()]
    assert [path for path in files if model.key.encode() in path.read_bytes()] == []


async def test_a_profile_is_a_home_of_its_own(model, world, launch):
    model.script("Hello.")
    session = await (await launch("--profile", "work")).new()
    await session.prompt("Hi")
    assert await (await launch()).sessions() == []
    elsewhere = await launch("--home", str(world.home), "--profile", "work", env={"BATON_HOME": world.folder})
    assert [found.session_id for found in await elsewhere.sessions()] == [session.id]


async def test_a_kill_at_any_point_of_a_turn_leaves_a_session_that_goes_on(model, world, launch):
    """Each round kills the server one message later. Nothing may run twice, or be half written."""
    for round in range(1, 14):
        mark = f"round-{round}."
        model.script(
            say("Writing.") + call("write_file", path=f"{mark}txt", content="whole\n"),
            call("shell", command=f"echo ran >> {mark}log"),
            "Done.",
            marker=mark,
        )
        editor = await launch()
        session = await editor.new()
        await session.latest("available_commands_update")
        model.otherwise = "Back."
        editor.kill_after = len(editor.received) + round
        await asyncio.gather(session.start(mark), return_exceptions=True)
        await editor.kill()

        loaded = await (await launch()).load(session.id)
        assert loaded.typed == mark
        assert (await loaded.prompt("Go on")).stop == "end_turn"
        assert {entry["status"] for entry in loaded.calls} <= {"completed", "failed"}
        for name, whole in ((f"{mark}txt", "whole\n"), (f"{mark}log", "ran\n")):
            assert not world.exists(name) or world.read(name) == whole
        await loaded.editor.quit()
