"""An editor that stops reading or stops altogether, and a provider that stops sending."""

import json
import signal

import pytest

from tests.cli.manage.seeding import ok, refused, seed
from tests.lsp.editor import Editor as LspEditor
from tests.support.model import call, raw, say, stall
from tests.support.world import PATIENCE, until, wait_until

LONG_REPLY = say(*["x" * 10_000] * 200)  # far more than a pipe holds


def acp_frame(method, params, number):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"


def lsp_frame(method, params, number):
    body = acp_frame(method if number == 0 else f"acp/{method}", params, number)
    return f"Content-Length: {len(body)}\r\n\r\n{body}"


@pytest.mark.parametrize(("command", "frame"), [("acp", acp_frame), ("lsp", lsp_frame)])
def test_an_editor_that_stops_reading_holds_nobody_up(world, model, command, frame):
    seed(world, "s")
    model.script(LONG_REPLY, "Next.")
    server = world.start(command)

    def send(*message):
        server.stdin.write(frame(*message))
        server.stdin.flush()

    send("initialize", {"protocolVersion": 1, "processId": None, "rootUri": None, "capabilities": {}}, 0)
    send("session/resume", {"sessionId": "s", "cwd": str(world.root)}, 1)
    read = ""
    while "configOptions" not in read:
        read += (character := server.stdout.read(1))
        assert character, server.stderr.read()
    send("session/prompt", {"sessionId": "s", "prompt": [{"type": "text", "text": "Talk"}]}, 2)
    wait_until(lambda: model.requests)
    done = world.run("chat", "--session", "s", "Go on")  # it may say on stderr that it waits for that turn
    assert (done.returncode, done.stdout) == (0, "Next.\n")
    assert len(model.last.replies[-1]) == 2_000_000
    server.stdin.close()
    server.wait(PATIENCE)


async def test_a_frozen_editor_slows_a_read_and_holds_a_write_until_it_dies(world, model):
    world.write("a.txt", "saved\n")
    editor = await LspEditor(world).start()
    try:
        (file := editor.open("a.txt")).type("saved", "typed")
        await editor.holds(file, unsaved=True)
        editor.process.send_signal(signal.SIGSTOP)
        model.script(
            call("read_file", path="a.txt"), call("edit_file", path="a.txt", old_text="saved", new_text="new")
        )
        model.script("Done.")
        chat = world.start("chat", "--yes", "Edit")
        await until(lambda: world.sql("SELECT 1 FROM events WHERE kind = 'decided'"), "the approval")
        await until(lambda: world.sql("SELECT 1 FROM buffer_requests"), "the write to ask the editor")
        assert "did not answer" in model.last.results[0] and world.read("a.txt") == "saved\n"
    finally:
        await editor.kill()
        await editor.close()
    assert chat.communicate(timeout=PATIENCE)[0] == "Done.\n" and world.read("a.txt") == "new\n"


@pytest.mark.parametrize(
    "step", [stall(), raw() + stall(), say("Half") + stall()], ids=["headers", "body", "text"]
)
def test_a_provider_that_stalls_is_given_up_and_the_session_goes_on(world, model, step):
    seed(world, "s")
    world.configure("[network]\nstall_seconds = 1\nretries = 0")
    model.script(step, "Back.")
    assert "stall_seconds" in refused(world.run("chat", "--session", "s", "First"))
    world.configure("")
    assert ok(world.run("chat", "--session", "s", "Second")) == "Back.\n"
    assert "First" in model.last.text


async def test_a_stalled_turn_can_be_cancelled_from_another_process(world, model, launch):
    model.script(say("Half") + stall(), "Back.")
    session = await (await launch()).new()
    turn = session.start("First")
    await session.shows("Half")
    await session.stores("Half")
    other = await (await launch()).load(session.id)
    await other.cancel()
    assert (await turn).stop == "cancelled"
    assert (await other.prompt("Second")).text == "Back." and model.last.replies == ["Half"]
