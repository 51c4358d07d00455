"""protocol/ is current, and describes what Baton really sends and stores."""

import json
import re
import socket
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import acp_server
from acp_server.resident.address import short_address, socket_path
from protocol import generate
from tests.lsp.agent import TEXT, edits
from tests.protocol.contract import FOLDER, complaints, message_complaints, schema
from tests.support.model import call, think
from tests.support.world import PATIENCE, until, wait_until

MANUAL = FOLDER.parent / "docs" / "protocol.md"


def test_the_files_are_current():
    assert set(generate.files()) == set(FOLDER.glob("*.schema.json"))
    for path, text in generate.files().items():
        Draft202012Validator.check_schema(json.loads(text))
        assert path.read_text(encoding="utf-8") == text, "run `python -m protocol.generate`"


def test_every_method_in_the_source_is_in_a_schema():
    source = "".join(
        path.read_text(encoding="utf-8") for path in Path(acp_server.__file__).parent.rglob("*.py")
    )
    assert set(re.findall(r'"(_?baton/\w+)"', source)) == {
        *schema("acp")["x-methods"],
        *schema("lsp")["x-methods"],
    }


def test_the_manual_names_every_method_extra_and_event():
    acp, events = schema("acp"), schema("events")
    names = [*acp["x-methods"], *schema("lsp")["x-methods"], *events["discriminator"]["mapping"]]
    names += [
        name for key, shape in acp["$defs"].items() if key.endswith("Extras") for name in shape["properties"]
    ]
    manual = MANUAL.read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("params", [{}, {"uri": 1}, {"uri": "file:///a", "more": True}])
def test_a_wrong_message_is_caught(params):
    assert message_complaints("baton/save", "params", params)


async def test_a_panels_traffic_and_the_stored_events(lsp, world, model):
    """The editor checks each message that it gets."""
    editor = await lsp(options={"panel": True})
    session, root = await editor.new_session(), str(world.root)
    await editor.call("acp/_baton/sessions")
    model.script(
        think("Hm.") + call("read_file", path="a.py"),
        edits("a.py", 1) + call("write_file", path="b.py", content="new\n"),
        call("shell", command="echo made | tee made"),
        "Done.",
    )
    turn = editor.prompt(session, "Work", unattended={"approve": True, "reason": "a test"})
    assert (await turn)["_meta"]["baton"]["text"] == "Done."
    assert (await editor.call("acp/_baton/find", name="latest", cwd=root))["sessionId"] == session
    await editor.call("acp/_baton/pin", sessionId=session, pinned=True)
    await editor.call("acp/_baton/unqueue", sessionId=session, promptId="none")
    assert (await editor.call("acp/_baton/sessions", query="Work"))["sessions"][0]["pinned"]
    assert "a.py" in (await editor.call("acp/_baton/files", cwd=root, query="a"))["paths"]
    await editor.call("acp/session/load", sessionId=session, cwd=root)
    assert (await editor.prompt(session, "/new"))["_meta"]["baton"]["switchTo"]
    for method in ("status", "alive", "sessions_changed"):
        await until(lambda method=method: editor.sent(f"acp/_baton/{method}"), method)

    updates = [params["update"] for params in editor.sent("acp/session/update")]
    contents = [part for update in updates if "toolCallId" in update for part in update.get("content", ())]
    extras = [part["_meta"]["baton"] for part in contents if "_meta" in part]
    assert extras and not any(complaints("acp", one, "DiffExtras") for one in extras)

    events = [json.loads(body) for (body,) in world.sql("SELECT body FROM events")]
    assert {"started", "replied", "proposed", "begun", "finished", "turn_ended"} <= {
        e["type"] for e in events
    }
    assert [complaint for event in events for complaint in complaints("events", event)] == []


def test_the_output_of_chat(world, model):
    world.write("a.py", TEXT)
    model.script(edits("a.py", 1), "I may not.")
    report = json.loads(world.run("chat", "--json", "Work").stdout)
    assert report["approvals"] and complaints("chat", report) == []


def test_the_gateways_greeting(world):
    world.start("gateway", "run")
    with short_address(socket_path(world.home)) as address, socket.socket(socket.AF_UNIX) as connection:
        wait_until(lambda: connection.connect_ex(address) == 0, "the gateway")
        connection.settimeout(PATIENCE)
        with connection.makefile("rb") as lines:
            hello = json.loads(lines.readline())
    assert message_complaints(f"acp/{hello['method']}", "params", hello["params"]) == []
