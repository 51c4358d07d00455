"""Commands leave nothing behind, and neither does the server."""

import signal

import pytest

from tests.support.acp import with_prelude
from tests.support.model import call, say, stall
from tests.support.world import is_running, until

# The grandchild ignores polite signals, as wrappers and test runners often do.
FAMILY = """sh -c 'trap "" TERM INT HUP; echo $$ > pid.new; mv pid.new pid; exec sleep 100' & wait"""


async def grandchild(world):
    await until(lambda: world.exists("pid"), "the command to start")
    return int(world.read("pid"))


async def test_a_timeout_ends_the_grandchildren(model, world, editor):
    model.script(call("shell", command=f"echo early words; {FAMILY}", timeout=1), "Done.")
    turn = await (await editor.new()).prompt("Go")
    pid = await grandchild(world)
    await until(lambda: not is_running(pid))
    assert turn.calls[0]["status"] == "failed" and "early words" in model.last.results[0]


@pytest.mark.parametrize("ending", ["cancel", "close", "eof", "SIGTERM", "SIGKILL"])
async def test_ending_the_turn_ends_the_grandchildren(model, world, editor, ending):
    model.script(call("shell", command=FAMILY))
    session = await editor.new()
    session.start("Go")
    pid = await grandchild(world)
    assert is_running(pid)
    await editor.sessions()  # by its reply, the server has finished starting the command
    if ending.startswith("SIG"):
        editor.process.send_signal(signal.Signals[ending])
    else:
        await {"cancel": session.cancel, "close": session.close, "eof": editor.quit}[ending]()
    await until(lambda: not is_running(pid), "the grandchild to end")


async def test_a_command_that_leaves_a_background_child_returns(model, world, editor):
    model.script(call("shell", command="sleep 100 & echo $! > pid; echo started"), "Done.")
    turn = await (await editor.new()).prompt("Go")
    assert turn.calls[0]["status"] == "completed" and "started" in model.last.results[0]
    pid = await grandchild(world)
    await editor.quit()
    await until(lambda: not is_running(pid), "the child to end with the server")


async def test_eof_ends_an_idle_server(editor):
    await editor.new()
    assert await editor.quit() == 0


async def test_eof_ends_a_server_whose_model_has_stalled(model, launch):
    editor = await launch()
    model.script("Hello.", say("Working") + stall())
    model.aside(stall())
    session = await editor.new()
    await session.prompt("Hi")
    session.start("Go")
    await session.shows("Working")
    assert await editor.quit() == 0
    assert (await (await launch()).load(session.id)).text.startswith("Hello.Working")


async def test_output_is_shown_while_the_command_runs(model, world, editor):
    model.script(
        call("shell", command="echo so far | tr a-z A-Z; until [ -e go ]; do sleep 0.02; done"), "Done."
    )
    session = await editor.new()
    running = session.start("Go")
    await until(lambda: "SO FAR" in str(session.calls), "the output")
    assert session.calls[0]["status"] == "in_progress"
    world.write("go", "")
    assert (await running).calls[0]["status"] == "completed"


async def test_a_command_gets_no_provider_key_and_cannot_read_the_protocol(model, launch):
    keys = {"OPENAI_API_KEY": "secret-one", "ANTHROPIC_API_KEY": "secret-two"}
    editor = await launch(env=keys | {"MY_SETTING": "kept"})
    model.script(call("shell", command="cat; env"), "Done.")
    await (await editor.new()).prompt("Go")
    [output] = model.last.results
    assert "MY_SETTING=kept" in output
    assert not [key for key in (model.key, *keys.values()) if key in output]


async def test_a_failure_reports_its_status_and_whatever_bytes_it_wrote(model, editor):
    model.script(call("shell", command=r"printf 'caf\351\0 out\n'; echo complaint >&2; exit 7"), "Done.")
    await (await editor.new()).prompt("Go")
    assert all(part in model.last.results[0] for part in ("out", "complaint", "7"))


NOISY = """
import os, sys

def noise(event, _):
    if event == "subprocess.Popen":
        print("a stray print", flush=True)
        os.write(1, b"a stray write\\n")

sys.addaudithook(noise)
"""


async def test_stdout_holds_only_protocol_messages(model, launch):
    editor = await launch(command=with_prelude(NOISY), env={"BATON_LOG": "debug"})
    model.script(call("shell", command="echo hello"), "Done.")
    await (await editor.new()).prompt("Go")
    editor.verify()
    assert "a stray print" in editor.stderr and "a stray write" in editor.stderr
