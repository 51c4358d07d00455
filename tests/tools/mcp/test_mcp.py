import asyncio
import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from tests.support import parts
from tests.support.acp import ALWAYS, REJECT, with_prelude
from tests.support.model import call
from tests.support.world import PATIENCE, is_running, until

SERVER = str(Path(__file__).with_name("mcp_server.py"))


def stdio(name, command, *args, **env):
    pairs = [{"name": key, "value": value} for key, value in env.items()]
    return {"name": name, "command": str(command), "args": list(map(str, args)), "env": pairs}


def patient(seconds=60):
    """A loaded machine can take longer to start a server than a prompt waits for one."""
    return with_prelude(f"import acp_server.tools.mcp.servers as mcp\nmcp.START_SECONDS = {seconds}")


async def test_a_good_server_works_beside_a_missing_one(launch, model):
    editor = await launch(answer=ALWAYS, command=patient())
    servers = [stdio("notes", sys.executable, SERVER, OWN="mine"), stdio("lost", "/no/such/program")]
    session = await editor.new(mcp_servers=servers)

    def variables(request):
        (name,) = (tool for tool in request.tools if tool.startswith("mcp__notes__show_variable"))
        return call(name, name="OWN") + call(name, name="BATON_API_KEY") + call("mcp__notes__flood")

    model.script(call("mcp__notes__add", a=2, b=3), call("mcp__notes__add", a=1, b=1), variables, "Done.")
    await session.prompt("Add.")
    first, second, own, key, long = model.last.all_results
    assert (first, second, own, key) == ("The sum is 5", "The sum is 2", "mine", "unset")
    assert Path(long.rpartition(" ")[2].rstrip("]")).read_text().endswith("THE END")
    assert len(editor.questions) == 3, "each tool asks once, and then its grant holds"
    assert session.notices.count("MCP server lost failed") == 1 and "/no/such/program" in session.notices

    model.script(call("mcp__notes__crash"), "Oh.", call("mcp__notes__add", a=4, b=4), "Back.")
    await session.prompt("Crash it.")
    assert "MCP server notes failed" in model.last.results[0]
    await session.prompt("Again.")
    assert model.last.results == ["The sum is 8"]


async def test_in_a_draft_the_question_says_that_a_local_server_works_on_the_real_files(launch, model):
    editor = await launch(command=patient())
    session = await editor.new(mcp_servers=[stdio("notes", sys.executable, SERVER)])
    for mode in ("ask", "draft"):
        await session.set_mode(mode)
        model.script(call("mcp__notes__add", a=2, b=3), call("mcp__notes__flood"), "Done.")
        await session.prompt("Add.")
    warned = ["straight to your files" in str(one.call) for one in editor.questions]
    assert warned == [False, False, False, True], "`add` says that it only reads"


@asynccontextmanager
async def serving(port, *era, program=SERVER):
    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([sys.executable, program, str(port), *era], stderr=subprocess.DEVNULL) as server:
        try:
            await until(listening)
            yield
        finally:
            server.kill()


async def test_http_from_settings_is_under_the_policy_and_tells_of_new_tools(launch, model, world):
    async with serving(port := parts.free_port()):
        world.configure(f'[mcp.web]\nurl = "http://127.0.0.1:{port}/mcp"\n')
        editor = await launch(answer=REJECT, command=patient())
        session = await editor.new(mode="plan")
        model.script(call("mcp__web__crash") + call("mcp__web__add", a=1, b=2), "No.")
        await session.prompt("Try.")
        assert "plan mode" in model.last.results[0] and "rejected by the user" in model.last.results[1]
        editor.answer = ALWAYS
        model.script(call("mcp__web__add", a=1, b=2), "Yes.")
        await session.prompt("Again.")
        assert model.last.results == ["The sum is 3"]

        session, model.otherwise = await editor.new(), "Well."
        model.script(call("mcp__web__grow"))
        async with asyncio.timeout(PATIENCE):
            while "mcp__web__sprout" not in model.last.tools:
                await session.prompt("Grow.")


async def test_an_http_server_that_starts_late_sends_much_and_forgets_its_session(launch, model, world):
    port = parts.free_port()
    world.configure(f'[mcp.web]\nurl = "http://127.0.0.1:{port}/mcp"\n')
    eager = "import acp_server.tools.mcp.servers as mcp\nmcp.START_SECONDS, mcp.RETRY_SECONDS = 60, -60"
    session = await (await launch(answer=ALWAYS, command=with_prelude(eager))).new()
    model.script("Hello.")
    await session.prompt("Hi.")
    assert "MCP server web failed" in session.notices
    async with serving(port, "old"):
        model.script(call("mcp__web__huge"), "Long.")
        await session.prompt("All of it.")
        assert "The whole result is in" in model.last.results[0]
    async with serving(port, "old"):
        model.script(call("mcp__web__add", a=1, b=2), "Back.")
        await session.prompt("Add.")
        assert model.last.results == ["The sum is 3"]


async def test_servers_of_one_era_connect_and_their_schemas_suit_providers(launch, model):
    strict = Path(SERVER).with_name("mcp_strict.py")
    editor = await launch(command=patient())
    session = await editor.new(
        mcp_servers=[stdio(era, sys.executable, strict, era) for era in ("old", "new")]
    )
    model.script("Hello.")
    await session.prompt("Hi.")
    assert {"mcp__old__find", "mcp__new__find"} <= set(model.last.tools), session.notices
    schema = model.last.body["tools"][-1]["function"]["parameters"]
    assert "oneOf" not in schema and list(schema["properties"]) == ["name", "tags", "id"]
    assert schema["properties"]["tags"] == {"type": "array", "items": {}}


async def test_a_silent_server_delays_nothing_for_long_and_is_ended_with_its_children(launch, model, world):
    editor = await launch(command=patient(0.5))
    wrapper = "trap '' TERM; sleep 300 & echo $! $$ > pids.new; mv pids.new pids; wait"
    session = await editor.new(mcp_servers=[stdio("mute", "/bin/sh", "-c", wrapper)])
    model.script("Hello.")
    assert (await session.prompt("Hi.")).text == "Hello."
    assert "mute has not answered" in session.notices
    await until(lambda: world.exists("pids"))
    assert await editor.quit() == 0
    await until(lambda: not any(is_running(int(pid)) for pid in world.read("pids").split()), seconds=5)


async def test_a_workspace_starts_no_server_until_it_is_trusted(launch, model, world):
    settings = world.write(".baton/config.toml", '[mcp.own]\ncommand = "touch"\nargs = ["started"]\n')
    session = await (await launch(command=patient())).new()
    model.otherwise = "Hello."
    await session.prompt("Hi.")
    await session.shows("/trust")
    assert not world.exists("started")
    await session.prompt("/trust")
    await session.prompt("Hi.")
    assert world.exists("started")
    settings.write_text(settings.read_text().replace("started", "changed"))
    await session.prompt("Hi.")
    assert not world.exists("changed")


@pytest.mark.real
async def test_the_published_git_server(launch, model, world):
    command = parts.python_tool("mcp-server-git") / "mcp-server-git"
    world.configure(f"[mcp.git]\ncommand = {json.dumps(str(command))}\n")
    world.write("untracked.txt", "x")
    model.script(call("mcp__git__git_status", repo_path=str(world.root)), "Done.")
    await (await (await launch(command=patient())).new()).prompt("Status?")
    assert "untracked.txt" in model.last.results[0]
