from asyncio import to_thread
from contextlib import closing

import pytest
from acp import RequestError

from tests.gateway.apps import on
from tests.nvim.driver import Neovim
from tests.support.acp import HOLD, with_prelude
from tests.support.model import call, stall
from tests.support.world import until
from tests.terminal.tmux import Tmux


def hurried(wait):
    """`baton acp` with one of the handoff's waits cut short."""
    return with_prelude(f"from acp_server.agent.session import handoff\nhandoff.{wait} = 0.2")


async def at_the_desk(editor):
    session = await editor.new()
    editor.world.model.script("At the desk.")
    await session.prompt("begin")
    return session


async def refused(session, command, cause):
    with pytest.raises(RequestError, match=cause):
        await session.prompt(command)


@on("matrix")
async def test_leave_the_desk_approve_from_the_phone_and_come_back(world, model, app, gateway, launch):
    app.configure("")
    world.write("a.py", "rate = 1\n")
    chat, editor = await app.chat(), await launch(answer=HOLD)
    model.script("The chat's own.")
    await chat.ask("hello", "The chat's own.")
    await chat.ask("/title Chatter", "Chatter")
    session = await at_the_desk(editor)
    await refused(session, "/handoff matrix", "no home channel")
    await chat.ask("/sethome", "home channel")

    assert "Handed off to matrix" in (await session.prompt("/handoff Matrix")).text
    await chat.hears(session.id)
    gateway.kill()
    await gateway.connect()
    edit = call("edit_file", path="a.py", old_text="rate = 1", new_text="rate = 2")
    model.script(call("read_file", path="a.py"), edit, "Raised.")
    await chat.say("raise the rate")
    await chat.hears("+rate = 2")
    at_desk = await editor.question()
    await chat.press(await chat.question(), "Accept")
    await chat.hears("Raised.")
    await session.shows("Raised.")
    assert world.read("a.py") == "rate = 2\n" and at_desk.withdrawn
    assert session.id in [one.session_id for one in await editor.sessions(world.root)]

    model.script("For the desk alone.", "The chat's own again.")
    await session.prompt("I am back")
    assert model.last.prompts == ["begin", "raise the rate", "I am back"]
    assert "Chatter" in (await chat.hears("was taken back")).text
    await chat.ask("and here?", "own again")
    assert model.last.prompts == ["hello", "and here?"] and "desk alone" not in chat.text


@on("matrix")
async def test_an_edit_accepted_on_the_phone_lands_in_an_unsaved_buffer(world, model, app, gateway):
    world.write("a.py", "rate = 1\n\n\n\nend = 0\n")
    chat = await app.chat()
    await chat.ask("/sethome", "home channel")
    with closing(Tmux(world)) as tmux, closing(Neovim(world, "a.py")) as nvim:
        nvim.press("G", "o", "typed = True", "Escape")
        nvim.command("Baton open")
        await until(lambda: world.sql("SELECT 1 FROM buffers WHERE unsaved"))
        pane = tmux.pane().baton()
        pane.exchange("begin", "At the desk.")
        pane.send("/handoff matrix")
        await to_thread(pane.shows, "Handed off to matrix")

        edit = call("edit_file", path="a.py", old_text="rate = 1", new_text="rate = 2")
        model.script(call("read_file", path="a.py"), edit, "Raised.")
        await chat.say("raise the rate")
        await chat.press(await chat.question(), "Accept")
        await chat.hears("Raised.")
        assert nvim.text("a.py") == "rate = 2\n\n\n\nend = 0\ntyped = True\n"
        pane.shows("raise the rate", "Raised.")
        pane.exchange("back again", "Welcome back.")
        await chat.hears("taken back")


@on("telegram")
async def test_from_the_terminal_and_back_while_the_gateway_is_down(world, model, app, gateway):
    chat = await app.chat()
    await chat.ask("/sethome", "home channel")
    model.script("One.", "Two.", "Three.", "Four.", "Five.")
    done = await world.arun(stdin="one\n/handoff telegram\n")
    assert "Handed off" in done.stdout + done.stderr
    await chat.hears("Its last reply: One.")
    await chat.ask("two", "Two.")
    assert (await world.arun("chat", "--session", "latest", "three")).stdout == "Three.\n"
    await chat.hears("Three.")

    await gateway.stop()
    await world.arun("-c", stdin="four\n")
    assert model.last.prompts == ["one", "two", "three", "four"]
    await chat.say("five")
    await gateway.connect()
    await chat.hears("taken back")
    await chat.hears("Five.")
    assert model.last.prompts == ["five"] and "Four." not in chat.text


@on("telegram")
async def test_a_failed_handoff_leaves_the_session_where_it_was(world, model, app, gateway, launch):
    chat, editor = await app.chat(), await launch(answer=HOLD, command=hurried("REMIND_SECONDS"))
    await chat.ask("/sethome", "home channel")
    await refused(await editor.new(), "/handoff telegram", "no prompt yet")
    session = await at_the_desk(editor)
    await refused(session, "/handoff", "needs a platform")
    await refused(session, "/handoff pigeon", "No platform 'pigeon'")
    await refused(session, "/handoff slack", "not set up")

    model.script(mine := stall(), theirs := stall())
    running = session.start("work")
    await until(lambda: mine.reached)
    await refused(session, "/handoff telegram", "a turn is running")
    await session.cancel()
    await running
    await chat.say("work")
    await until(lambda: theirs.reached)
    await refused(session, "/handoff telegram", "home channel is busy")
    await chat.ask("/new", "Started")

    app.refusals.append(403)
    await refused(session, "/handoff telegram", "Cannot write to the home channel")

    app.refusals += [429] * 100
    running = session.start("/handoff telegram")
    await session.shows("Still transferring…")
    await session.cancel()
    await running
    app.refusals.clear()
    await chat.hears("called off")

    app.refusals += [429] * 100
    running = session.start("/handoff telegram")
    await until(lambda: len(app.refusals) < 100)
    gateway.kill()
    with pytest.raises(RequestError, match="the gateway ended"):
        await running
    session = await (await launch(command=hurried("TAKE_SECONDS"))).resume(session.id)
    await refused(session, "/handoff telegram", "no gateway took it")
    assert not world.sql("SELECT session FROM routes UNION SELECT session FROM handoffs")
    model.script("Still at the desk.")
    assert (await session.prompt("here?")).text == "Still at the desk."
