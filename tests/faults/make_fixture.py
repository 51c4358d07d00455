"""Writes stores/N.db.xz: a store of this version, made by the real commands, with every kind of event.

    python -m tests.faults.make_fixture

Once a version is released its file never changes, since every later version must open it.
"""

import asyncio
import json
import lzma
import shutil
from pathlib import Path

from acp_server.store.schema import VERSION
from tests.support.acp import ALLOW, ALWAYS, HOLD, REJECT, Editor
from tests.support.model import Gate, ScriptedModel, call, drop, say, stall, think
from tests.support.world import World, until

STORES = Path(__file__).with_name("stores")
FOLDER = Path("/tmp/baton-fixture")  # it is written into the store, so it is the same everywhere
PRICES = "def total(prices):\n    return sum(prices) + 1\n"


async def every_kind(world, model, editor):
    session = await editor.new(additional_directories=[str(world.repository("library"))])
    await session.prompt("/role coder")
    await session.prompt("/title Every kind of event")
    model.script(
        think("Look first.")
        + call("update_plan", steps=[{"content": "Mend the total", "status": "in_progress"}])
        + call("read_file", path="prices.py"),
        call("edit_file", path="prices.py", old_text=" + 1", new_text="")
        + call("write_file", path="a.txt", content="a\n"),
        call("move_file", path="a.txt", to="b.txt"),
        call("delete_file", path="b.txt"),
        call("shell", command="touch built"),
        "The total is mended. 合计已修复。",
    )
    editor.answer = lambda question: ALWAYS if "touch" in question.call["title"] else ALLOW
    picture = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
    note = {"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "Off by one."}}
    await session.prompt("Mend the aardvark total", picture, note)
    for command in ("/undo", "/redo", "/undo", "/mode plan", "/mode ask"):
        await session.prompt(command)

    model.script(
        call("ask_user", question="Which currency?", choices=["Euro", "Yen"]),
        call("read_file", path=str(world.user / ".gitconfig")),
        "Understood.",
    )
    editor.answer = lambda question: ALLOW if question.kinds.count(ALLOW) > 1 else REJECT
    await session.prompt("Ask me something")
    model.script(call("write_file", path="c.txt", content="c\n"), say("Broken") + drop(), " off.")
    editor.answer = ALLOW
    await session.prompt("Write a file")
    world.write("c.txt", "changed by the user\n")
    model.script("A reply to forget.")
    await session.prompt("A prompt to take back")
    await session.prompt("/rewind 1")

    model.script(say("Working") + (gate := Gate()), say("Steered") + stall())
    turns = [session.start("Start something long")]
    await session.shows("Working")
    turns.append(session.start("And mind the taxes", steer=True))
    await session.stores("mind the taxes")
    gate.open()
    await session.shows("Steered")
    turns.append(session.start("This one never runs"))
    await session.stores("never runs")
    ((body,),) = world.sql("SELECT body FROM events WHERE kind = 'queued' ORDER BY seq DESC LIMIT 1")
    await editor.request("_baton/unqueue", sessionId=session.id, promptId=json.loads(body)["prompt"]["id"])
    other = await Editor(world).start()
    await (await other.resume(session.id)).cancel()
    await asyncio.gather(*turns)
    await other.close()
    await session.set_mode("draft")
    model.script(call("write_file", path="drafted.txt", content="drafted\n"), "Drafted.")
    editor.answer = REJECT  # "Keep as a draft"
    await session.prompt("Draft a file")
    ((approval,),) = world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")
    model.script(call("redo_hunk", text="redone\n"))
    await editor.request("_baton/comment", approvalId=approval, item=0, text="Another word")
    for command in ("/accept", "/mode ask"):
        await session.prompt(command)
    editor.answer = ALLOW
    model.script(call("report_finding", path="prices.py", line=1, message="No test."), "Nearly right.")
    await (await editor.new()).prompt("/review")
    await session.prompt("/commit Mend the total")
    count = call("shell", command="seq 2000")  # the second output is sent as a repeat of the first
    model.script(count, count, "Counted.")
    await session.prompt("Count twice")
    model.otherwise = "A long reply. " * 200
    for _ in range(2):
        await session.prompt("Say more")
    await session.close()
    return session.id


async def left_by_a_kill(world, model, title, step, kind):
    editor = await Editor(world, HOLD if kind == "proposed" else ALLOW).start()
    session = await editor.new()
    await session.prompt(f"/title {title}")
    model.script(step, marker=title)
    session.start(title)
    query = "SELECT 1 FROM events WHERE session = ? AND kind = ?"
    await until(lambda: world.sql(query, session.id, kind), kind)
    await editor.kill()
    await editor.close()


async def make(world, model):
    def baton(*words, **options):
        done = world.run(*words, **options)
        assert done.returncode == 0, done
        return done.stdout

    world.write("prices.py", PRICES)
    world.commit()
    editor = await Editor(world).start()
    session = await every_kind(world, model, editor)
    await editor.close()
    baton("sessions", "move", session, world.folder / "library")
    baton("sessions", "move", session, world.root)
    baton("sessions", "pin", session)
    baton("--resume", session, stdin="/fork Compacted\n/compress\n")

    world.write("bundle.js", "".join(f"var v{number};" for number in range(9000)))
    edits = (
        call("edit_file", path="bundle.js", old_text=f"var v{n};", new_text=f"let v{n};") for n in (5, 77)
    )
    model.script(*edits, "Edited.")
    baton("chat", "--yes", "Edit a long line")

    elsewhere = ("--home", world.folder / "elsewhere")
    baton(*elsewhere, "chat", "Imported from another home")
    baton("sessions", "import", "-", stdin=baton(*elsewhere, "sessions", "export", "--all"))

    task = baton("chat", "--background", "In the background").strip()
    await until(lambda: world.sql("SELECT 1 FROM events WHERE session = ? AND kind = 'turn_ended'", task))
    baton("gateway", "stop")

    await left_by_a_kill(world, model, "Killed in a reply", think("Hm.") + say("Half") + stall(), "said")
    await left_by_a_kill(
        world, model, "Killed in a command", call("shell", command="echo begun; sleep 9"), "output"
    )
    edit = call("edit_file", path="prices.py", old_text=" + 1", new_text=" + 2")
    await left_by_a_kill(world, model, "Waiting for approval", edit, "proposed")
    baton("sessions", "search", "aardvark")
    world.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    (STORES / f"{VERSION}.db.xz").write_bytes(lzma.compress((world.home / "state.db").read_bytes()))


if __name__ == "__main__":
    FOLDER.mkdir()
    try:
        with ScriptedModel() as scripted:
            asyncio.run(make(World(FOLDER, scripted), scripted))
    finally:
        shutil.rmtree(FOLDER)
