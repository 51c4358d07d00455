import asyncio
import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import acp
import pytest

from acp_server.config import load_settings, set_trust, workspace_notes
from acp_server.mcp_files import servers_in
from acp_server.settings import McpServer
from acp_server.text import digest
from acp_server.tools.mcp.results import output_of
from acp_server.workspace.secrets.masking import Secrets
from tests.support import parts
from tests.support.acp import ALWAYS
from tests.support.model import call
from tests.support.steps import turn
from tests.support.world import until
from tests.tools.mcp.test_mcp import patient, serving, stdio

LIBRARY, ODD = (str(Path(__file__).with_name(name)) for name in ("mcp_library.py", "mcp_odd.py"))


async def test_a_projects_server_brings_prompts_resources_and_instructions(launch, model, world):
    world.write(".mcp.json", json.dumps({"mcpServers": {"Lib": {"command": "${PY}", "args": [LIBRARY]}}}))
    session = await (await launch(command=patient(), env={"PY": sys.executable})).new()
    assert (
        "no MCP servers" in (await session.prompt("/mcp")).text and ".mcp.json is ignored" in session.notices
    )
    await session.prompt("/trust")
    await until(lambda: "lib:review" in str(session.of("available_commands_update")))
    assert "`Lib`: ready, 1 tool, 1 prompt, 1 resource" in (await session.prompt("/mcp")).text
    model.script("One.", "Two.")
    await session.prompt('/lib:review "Moby Dick" its whales')
    assert model.last.prompts == ["Review Moby Dick for its whales."]
    await session.prompt("What is on @lib:shelf://one? Ask @bob: he knows.")
    assert "Three atlases." in model.last.text and model.last.text.count("counted from one") == 1
    for wrong, complaint in (("/lib:review", "needs book"), ("See @lib:shelf://none", "shelf://none")):
        with pytest.raises(acp.RequestError) as refused:
            await session.prompt(wrong)
        assert complaint in f"{refused.value} {refused.value.data}"


async def test_many_odd_tools_stay_out_of_the_request_and_nothing_of_a_result_is_lost(launch, model):
    editor = await launch(answer=ALWAYS, command=patient())
    session = await editor.new(mcp_servers=[stdio("till", sys.executable, ODD)])
    refund = call("mcp_call", name="mcp__till__refund", arguments='{"cents": 250}')
    others = call("mcp_call", name="mcp__till__loose") + call("mcp_call", name="shell")
    assert await turn(session, call("mcp_search", query="pay customers"), refund, refund, others) == 2
    found, paid, _, refused, loose = model.last.all_results
    assert json.loads(found.split("\n")[0])["name"] == "mcp__till__refund"
    assert "mcp__till__refund" in str(editor.questions[0].options), "the grant is for that tool alone"
    assert all(part in paid for part in ("Paid.", "till://7] Receipt", "of its own", '{"cents":250}'))
    assert Path(re.search(r"saved in (.*)\]", paid)[1]).read_bytes() == b"RIFF"
    assert "Paid." in loose and "no MCP tool 'shell'" in refused
    assert len(json.dumps(model.last.body["tools"])) < 12_000
    assert "ready, 203 tools" in (await session.prompt("/mcp")).text


async def test_a_sign_in_is_kept_privately_renewed_and_masked(launch, model, world):
    async with serving(port := parts.free_port(), program=LIBRARY):
        world.configure(f'[mcp.lib]\nurl = "http://127.0.0.1:{port}/mcp"\n')
        session = await (await launch(answer=ALWAYS, command=patient())).new()
        assert "/mcp login lib" in (await session.prompt("/mcp")).text
        page = re.search("<(.*)>", (await session.prompt("/mcp login lib")).text)[1]
        assert page.startswith(f"http://127.0.0.1:{port}/authorize")
        (await asyncio.to_thread(build_opener(ProxyHandler({})).open, page)).close()
        await session.shows("Signed in to lib")
        saved = world.home / "mcp-sign-ins.json"
        [first] = re.findall('"access_token":"(.*?)"', saved.read_text())
        assert saved.stat().st_mode & 0o077 == 0
        await turn(session, call("mcp__lib__expire"), call("mcp__lib__expire"))
        assert [result[:6] for result in model.last.all_results] == ["Ended "] * 2
        [second] = re.findall('"access_token":"(.*?)"', saved.read_text())
        assert first != second and not any(token in model.last.text + world.log for token in (first, second))

        later = await (await launch(command=patient())).new()
        assert "ready" in (await later.prompt("/mcp")).text
        await later.prompt("/mcp logout lib")
        assert "/mcp login lib" in (await later.prompt("/mcp")).text


async def test_a_client_that_was_registered_by_hand_signs_in(launch, world):
    port, back = parts.free_port(), parts.free_port()
    async with serving(port, f"http://localhost:{back}/callback", program=LIBRARY):
        server = {
            "url": f"http://127.0.0.1:{port}/mcp",
            "oauth": {"clientId": "by-hand", "callbackPort": back},
        }
        world.write(".cursor/mcp.json", json.dumps({"mcpServers": {"lib": server}}))
        set_trust(world.home, str(world.root), True)
        session = await (await launch(command=patient())).new()
        page = re.search("<(.*)>", (await session.prompt("/mcp login lib")).text)[1]
        (await asyncio.to_thread(build_opener(ProxyHandler({})).open, page)).close()
        await session.shows("Signed in to lib")
        assert "client_id=by-hand" in page and "ready" in (await session.prompt("/mcp")).text


async def test_an_sse_server_works_and_restarts(launch, model, world):
    async with serving(port := parts.free_port(), "sse"):
        world.configure(f'[mcp.old]\nurl = "http://127.0.0.1:{port}/sse"\ntransport = "sse"\n')
        session = await (await launch(command=patient())).new()
        await session.prompt("/mcp restart old")
        await turn(session, call("mcp__old__add", a=1, b=2))
        assert model.last.results == ["The sum is 3"]
        assert "`mcp__old__add`" in (await session.prompt("/mcp old")).text
        await session.editor.quit()


def test_each_file_is_trusted_by_itself_and_earlier_trust_holds(world):
    home, root, own = world.home, str(world.root), '[mcp.own]\ncommand = "own"\n'
    world.configure("[mcp.off]\nenabled = false\n")
    world.write(".baton/config.toml", own)
    world.write(home / "trusted.json", json.dumps({root: digest(own)}))
    world.write(".mcp.json", '{"mcpServers": {"off": {"command": "x"}, "odd": 3, "a": {"command": "a"}}}')
    world.write(".env.mcp", "export LEVEL='high'\n")
    world.write(
        ".vscode/mcp.json",
        """{ // For the team
          "servers": {
            "web": {"type": "sse", "url": "http://127.0.0.1:${NO_SUCH_PORT:-9}//a,}", /* old */ },
            "db": {"command": "${workspaceFolder}/db", "env": {"PORT": 5}, "envFile": ".env.mcp"},
            "ask": {"command": "x", "args": ["${input:key}"]},
          },
        }""",
    )
    assert list(load_settings(home, root).mcp) == ["off", "own"] and len(workspace_notes(home, root)) == 2
    set_trust(home, root, True)
    servers = load_settings(home, root).mcp
    assert servers.keys() == {"off", "own", "a", "web", "db"} and not servers["off"].enabled
    assert (servers["web"].url, servers["web"].transport) == ("http://127.0.0.1:9//a,}", "sse")
    assert (servers["db"].command, servers["db"].env) == (f"{root}/db", {"LEVEL": "high", "PORT": "5"})
    assert [note.split()[3] for note in workspace_notes(home, root)] == ["odd", "ask"]
    world.write(".mcp.json", '{"mcpServers": {"a": {"command": "changed"}}}')
    assert load_settings(home, root).mcp.keys() == {"off", "own", "web", "db"}
    set_trust(home, root, False)
    assert list(load_settings(home, root).mcp) == ["off"]


@pytest.mark.parametrize(
    ("entry", "server"),
    [
        ({"serverUrl": "http://h"}, McpServer(url="http://h")),
        ({"type": "streamableHttp", "httpUrl": "http://h"}, McpServer(url="http://h")),
        ({"url": "http://h/sse"}, McpServer(url="http://h/sse", transport="sse")),
        ({"url": "http://h", "transport": "sse"}, McpServer(url="http://h", transport="sse")),
        ({"command": "x", "enabled": False}, McpServer(enabled=False)),
        ({"command": "x${env:NOT_SET}", "args": ["${input:port}"]}, McpServer("x", ("5",))),
        ({"command": "${NOT_SET:-${workspaceFolder}/bin}/x"}, McpServer("/root/bin/x")),
    ],
)
def test_servers_as_other_agents_write_them(entry, server):
    inputs = {"inputs": [{"id": "port", "default": 5}, {"id": "key"}]}
    for table in ({"a": entry}, {"mcpServers": {}, "servers": {"a": entry}}):
        assert servers_in("f", json.dumps(table | inputs), "/root", str) == ({"a": server}, [])


def test_structured_data_that_only_wraps_the_text_is_not_sent_twice(tmp_path):
    blocks, secrets = [SimpleNamespace(type="text", text="a file")], Secrets(tmp_path, (), ())
    assert output_of(blocks, tmp_path, secrets, {"content": "a file"}).text == "a file"
    assert "size" in output_of(blocks, tmp_path, secrets, {"content": "a file", "size": 6}).text
