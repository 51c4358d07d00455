"""Every surface shows the same warnings and the same endings, and a reload shows them again."""

import ast
import asyncio
import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.gateway.apps import on
from tests.gateway.conftest import app, gateway  # noqa: F401
from tests.lsp.conftest import lsp  # noqa: F401
from tests.nvim.driver import Neovim
from tests.support.acp import HOLD
from tests.support.model import fail, say, stall, stop
from tests.support.steps import edit, read, write
from tests.support.world import until
from tests.terminal.tmux import Tmux

PACKAGE = Path(__file__).parents[3] / "acp_server"
UNREAD = "text that the model has not read"
ENDINGS = {
    "refusal": "The model declined to go on",
    "output_limit": "The reply is cut short",
}


@pytest.fixture
def script(world, model):
    """Three turns: an overwrite of a file that was never read, a refusal, and a reply that is cut off."""
    world.write("notes.txt", "mine\n")
    model.script(write("notes.txt"), "Left alone.", *(say("Half") + stop(reason) for reason in ENDINGS))


def one_line(screen):
    return " ".join(screen.split())


async def test_an_acp_editor(script, launch):
    editor = await launch(answer=HOLD)
    session = await editor.new()
    turn = session.start("Overwrite it")
    question = await editor.question()
    assert UNREAD in json.dumps(question.call)
    question.answer("reject_once")
    await turn
    assert [(await session.prompt("Go on")).stop for _ in ENDINGS] == ["refusal", "max_tokens"]
    reloaded = await (await launch()).load(session.id)
    assert all(reloaded.shown.count(ending) == 1 for ending in ENDINGS.values())


def test_the_terminal(script, world):
    with closing(Tmux(world)) as tmux:
        pane = tmux.pane(columns=160).baton()
        pane.send("Overwrite it")
        pane.shows("Apply this change?", UNREAD)
        assert UNREAD in world.run("approvals", "show", world.sql("SELECT id FROM approvals")[0][0]).stdout
        pane.send("n")
        pane.shows("Left alone.")
        for ending in ENDINGS.values():
            pane.exchange("Go on", ending)
    recap = world.run("--resume", "latest").stderr
    assert all(ending in recap for ending in ENDINGS.values())


@on("telegram")
async def test_a_chat_app(script, app, gateway):  # noqa: F811
    chat = await app.chat()
    await chat.say("Overwrite it")
    question = await chat.question()
    assert UNREAD in chat.text
    await chat.press(question, "Reject")
    await chat.hears("Left alone.")
    for ending in ENDINGS.values():
        await chat.ask("Go on", ending)


async def test_an_editor_without_a_plugin(script, lsp):  # noqa: F811
    editor = await lsp()
    notes, file = editor.open("notes.txt"), editor.open("b.py", "# baton: go on\n")
    await file.choose(0, "Baton: do")
    await notes.marked(0)
    assert UNREAD in json.dumps(await notes.hover(0))
    await notes.choose(0, "Reject hunk")
    await editor.says("Left alone.")
    for ending in ENDINGS.values():
        await file.choose(0, "Baton: do")
        await editor.says(ending)


@pytest.mark.real
def test_neovim(script, world):
    with closing(Neovim(world, "notes.txt", size=(260, 45))) as nvim:
        nvim.prompt("Overwrite it")
        nvim.see("not read")
        assert UNREAD in one_line(nvim.transcript)
        nvim.prompt("/reject")
        nvim.see("Left alone.")
        for ending in ENDINGS.values():
            nvim.rest()
            nvim.prompt("Go on")
            nvim.see(ending)


@pytest.mark.parametrize("words", [("chat", "Go on"), ("Go on",)], ids=["chat", "piped"])
def test_a_script(world, model, words):
    for reason, ending in ENDINGS.items():
        model.script(say("Half") + stop(reason))
        done = world.run(*words)
        assert (done.stdout, done.stderr.count(ending)) == ("Half\n", 1)


async def test_a_stop_a_failure_and_a_commands_reply_are_there_after_a_reload(model, editor, launch):
    session = await editor.new()
    await session.prompt("/title Before any prompt")
    model.script(held := stall(), fail(400, "bad. Next: nothing"))
    turn = session.start("Wait")
    await until(lambda: held.reached)
    await session.cancel()
    await turn
    await asyncio.gather(session.prompt("Fail"), return_exceptions=True)
    assert (await session.prompt("/mode plan")).text.count("The mode is now") == 1

    reloaded = await (await launch()).load(session.id)
    for text in ("Title: Before any prompt", "Stopped.", "The mode is now `plan`"):
        assert reloaded.shown.count(text) == 1
    stopped, failed = (u["_meta"]["baton"]["ending"] for u in reloaded.updates if "_meta" in u)
    assert (stopped["summary"], failed["severity"]) == ("Stopped", "error")
    assert "bad. Next: nothing" in failed["reason"] and "nothing" not in failed["next"]
    assert all(b"The mode is now" not in request.data for request in model.requests)


async def test_an_edits_outcome_is_typed_hunk_by_hunk(world, model, launch):
    world.write("a.txt", "".join(f"line {number};\n" for number in range(1, 21)))
    model.script(read("a.txt"), edit("a.txt", "line 2;", "two") + edit("a.txt", "line 18;", "18"), "Done.")
    editor = await launch(answer=HOLD)
    session = await editor.new()
    turn = session.start("Edit")
    await editor.question()
    [(approval,)] = world.sql("SELECT id FROM approvals")
    await world.arun("approvals", "accept", approval, "--hunk", "1")
    await world.arun("approvals", "reject", approval, "--reason", "Hunk at line 9: applied")
    await turn
    reloaded = await (await launch()).load(session.id)
    for shown in (session, reloaded):
        first, second = (u["_meta"]["baton"]["edit"] for u in shown.of("tool_call_update") if "_meta" in u)
        assert first == second and first["status"] == "partly_applied"
        assert [(hunk["line"], hunk["status"]) for hunk in first["hunks"]] == [
            (2, "applied"),
            (18, "rejected"),
        ]


def test_no_front_end_reaches_the_store_through_the_engine():
    """The import contracts cannot see an attribute."""
    for package in ("acp", "lsp", "terminal", "gateway"):
        for path in (PACKAGE / package).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
            assert not used & {"store", "try_lock", "chat_rows"}, path
