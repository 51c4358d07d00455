"""What a session starts in a process ends with that session there, and not before."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.acp import with_prelude
from tests.support.model import call
from tests.support.steps import shell, turn
from tests.support.world import is_running, until
from tests.tools.mcp.test_mcp import patient, stdio

SERVER = Path(__file__).parents[2] / "tools/mcp/mcp_strict.py"


async def start_work(session, world, name):
    """The ids of a job, and of a child that a finished command left behind."""
    job = shell(f"echo $$ > {name}.new; mv {name}.new {name}.job; exec sleep 300", background=True)
    await turn(session, shell(f"sleep 300 & echo $! > {name}.child"), job)
    await until(lambda: world.exists(f"{name}.job"))
    return [int(world.read(f"{name}.{kind}")) for kind in ("job", "child")]


def quick_jobs(most=16):
    return with_prelude(
        f"import acp_server.tools.shell.jobs as jobs\njobs.MOST_JOBS, jobs._SETTLE_SECONDS = {most}, 0.05"
    )


@pytest.mark.parametrize("ending", ["close", "delete", "delete elsewhere", "quit"])
async def test_a_sessions_processes_end_with_it_and_anothers_go_on(ending, launch, world):
    editor = await launch(command=quick_jobs(most=1))
    one, other = await editor.new(), await editor.new()
    ours, theirs = await start_work(one, world, "one"), await start_work(other, world, "other")
    assert all(map(is_running, ours + theirs))
    if ending == "quit":
        assert await editor.quit() == 0
    elif ending == "delete elsewhere":
        assert (await world.arun("sessions", "delete", one.id, "--yes")).returncode == 0
    else:
        await editor.request(f"session/{ending}", sessionId=one.id)
    await until(lambda: not any(map(is_running, ours)))
    assert [is_running(pid) for pid in theirs] == [ending != "quit"] * 2


async def test_loading_a_session_again_keeps_its_jobs(launch, model, world):
    editor = await launch(command=quick_jobs())
    session = await editor.new()
    pids = await start_work(session, world, "one")
    job = re.search(r"Job (\w+)", model.last.results[0])[1]
    await turn(await editor.load(session.id), call("job_output", job=job))
    assert "is running" in model.last.results[0] and all(map(is_running, pids))


async def test_a_shared_server_ends_with_the_last_session_that_uses_it(launch, model, world):
    editor = await launch(command=patient())
    servers = [stdio("s", "/bin/sh", "-c", f"echo $$ >> pids; exec {sys.executable} {SERVER} old")]
    one, other = await editor.new(mcp_servers=servers), await editor.new(mcp_servers=servers)
    await turn(one)
    await turn(other)
    await one.close()
    await turn(other)
    [pid] = map(int, world.read("pids").split())
    assert is_running(pid) and "mcp__s__find" in model.last.tools
    await other.close()
    await until(lambda: not is_running(pid))


def test_a_script_with_the_source_tool_is_no_sub_agent(model, world):
    world.configure(f'[mcp.s]\ncommand = "{sys.executable}"\nargs = ["{SERVER}", "old"]\n')
    model.script(call("research", task="Look around"), "Report.", "Done.")
    assert world.execute(*patient()[:-1], "chat", "--source", "tool", "Scripted").returncode == 0
    assert ["mcp__s__find" in request.tools for request in model.requests] == [True, False, True]
    listed = world.run("sessions", "list").stdout
    assert "Scripted" in listed and "Look around" not in listed
