"""ACP inside LSP, and the messages that only panels use."""

import asyncio

import pytest

from tests.lsp.agent import TEXT, changed, edits
from tests.lsp.editor import VSCODE, Refused
from tests.support.model import Gate, call, fail
from tests.support.world import until

PANEL = {"panel": True, "codeLens": False}


async def waiting(editor, kind):
    def find():
        lists = editor.sent("baton/waiting")
        return next((one for one in lists[-1]["approvals"] if one["kind"] == kind), None) if lists else None

    return await until(find, f"an approval of the kind {kind}")


async def test_a_panel_gets_hunks_and_saves_a_buffer_with_no_other_changes(lsp, world, model):
    editor = await lsp(VSCODE, options=PANEL)
    assert "codeLensProvider" not in editor.served and "inlayHintProvider" in editor.served
    file, session = editor.open("a.py"), await editor.new_session()
    model.script(edits("a.py", 2, 7) + call("write_file", path="new.py", content="new\n"), "Done.")
    turn = editor.prompt(session, "Shout")
    approval = await waiting(editor, "edit")
    assert (approval["sessionId"], approval["root"]) == (session, str(world.root))
    hunks = editor.hunks[file.uri]["hunks"]
    assert [(hunk["line"], hunk["old"], hunk["new"]) for hunk in hunks] == [
        (2, ["line 2"], ["LINE 2"]),
        (7, ["line 7"], ["LINE 7"]),
    ]
    assert await editor.call("baton/preview", uri=file.uri) == {"before": TEXT, "after": changed(TEXT, 2, 7)}
    assert await editor.call("baton/preview", uri=world.path("new.py").as_uri()) == {
        "before": "",
        "after": "new\n",
    }

    await editor.call(
        "acp/_baton/answer", approvalId=approval["id"], option="accept", items=[hunks[0]["number"]]
    )
    assert world.read("a.py") == file.text == changed(TEXT, 2)
    file.splice(0, 0, "mine\n")
    await until(lambda: editor.hunks[file.uri]["version"] == file.version)
    assert [hunk["line"] for hunk in editor.hunks[file.uri]["hunks"]] == [8]
    await editor.call("acp/_baton/answer", approvalId=approval["id"], option="accept")
    assert (await turn)["stopReason"] == "end_turn"
    assert file.text == "mine\n" + changed(TEXT, 2, 7) and world.read("a.py") == changed(TEXT, 2)
    await until(lambda: editor.sent("baton/waiting")[-1] == {"approvals": []})
    assert editor.hunks[file.uri]["hunks"] == [] and editor.said == ""


async def test_a_command_offers_to_save_first(lsp, agent, world):
    editor = await lsp(options=PANEL)
    file = editor.open("a.py")
    file.type("line 0", "mine")
    await editor.holds(file, unsaved=True)
    turn = await agent.propose(edits("a.py", 2), call("shell", command="cp a.py copy.py"))
    await file.choose(2, "Accept hunk")
    while not world.exists("copy.py"):
        for action in await file.actions(0):
            if action["title"].startswith(("Allow: run", "Allow (Save and run)")):
                await editor.run(action)
        await asyncio.sleep(0.02)
        assert not turn.reply.done() or world.exists("copy.py")
    await turn.told()
    assert world.read("copy.py") == file.text == changed(TEXT, 2).replace("line 0", "mine")


async def test_the_model_hears_of_errors_that_its_edit_caused(lsp, agent):
    editor = await lsp(options=PANEL)
    file = editor.open("a.py")
    old = {"line": 9, "severity": 1, "message": "An old error", "source": "lint"}
    now = [
        old | {"line": 10},
        old | {"line": 2, "message": "A new error"},
        old | {"severity": 2, "message": "Meh"},
    ]
    editor.others = {"diagnostics": [old]}

    def report_late(message):
        if message.get("method") == "baton/diagnostics" and len(editor.sent("baton/diagnostics")) == 2:
            editor.others = {"diagnostics": now}

    editor.on_message = report_late
    turn = await agent.propose(edits("a.py", 2))
    await file.choose(2, "Accept hunk")
    told = await turn.told()
    assert "a.py:3: A new error (lint)" in told and "An old error" not in told and "Meh" not in told

    other = editor.open(editor.world.write("b.txt", TEXT))
    editor.others, asked = {"diagnostics": []}, len(editor.sent("baton/diagnostics"))
    turn = await agent.propose(edits("b.txt", 2))
    await other.choose(2, "Accept hunk")
    await turn.told()
    assert len(editor.sent("baton/diagnostics")) == asked + 2, (
        "nobody checks this file, so there is no waiting"
    )


async def test_the_editors_context_reaches_the_model_without_secrets(lsp, world, model):
    editor = await lsp(options=PANEL)
    file, session = editor.open("a.py"), await editor.new_session()
    file.type("line 11", "not saved yet")
    secret = world.write(".env", "KEY=hunter2\n").as_uri()
    (link := world.path("notes.txt")).symlink_to(".env")
    files = [
        world.write("100% é.txt", "x" * 200_000),
        world.write("blob", b"\0\xff"),
        world.path("gone"),
        link,
    ]
    model.script("Seen.")
    context = {
        "activeFile": file.uri,
        "openFiles": [file.uri, secret, "untitled:1"],
        "selections": [
            {"uri": file.uri, "startLine": 1, "endLine": 2, "text": "the selection"},
            {"uri": secret, "startLine": 0, "endLine": 0, "text": "KEY=hunter2"},
        ],
        "files": [file.uri, secret, *(path.as_uri() for path in files)],
        "diagnostics": [{"uri": file.uri, "line": 4, "severity": 1, "message": "Undefined", "source": None}],
    }
    await editor.prompt(session, "Look", editor=context)
    sent = "\n".join(message.text for message in model.last.messages)
    for part in ("a.py#L2-3", "the selection", "not saved yet", "a.py:5: Undefined", f"Active: {file.path}"):
        assert part in sent
    assert "100% é.txt" in sent and "other 100,000 characters" in sent and "is not text" in sent
    assert "hunter2" not in sent


async def test_acp_keeps_its_errors_its_json_and_its_order(lsp, world, model):
    editor = await lsp(options=PANEL)
    session = await editor.new_session()
    with pytest.raises(Refused) as refused:
        await editor.prompt("nothing", "Hello")
    assert (refused.value.code, refused.value.data["kind"]) == (-32002, "not_found")
    with pytest.raises(Refused, match="-32601"):
        await editor.call("acp/nothing")
    with pytest.raises(Refused, match="-32602"):
        await editor.prompt(session, "Hello", editor={"files": 3})
    model.script(fail(400, "on strike"), "Fine.")
    with pytest.raises(Refused, match=r"-32603.*on strike"):
        await editor.prompt(session, "Hello")
    block = {"type": "text", "text": "Hello", "annotations": {"jsonrpc": "2.0", "id": 1}}
    assert (await editor.call("acp/session/prompt", sessionId=session, prompt=[block]))[
        "stopReason"
    ] == "end_turn"
    model.otherwise = Gate()
    turn = editor.prompt(session, "Again", editor={"files": [world.path("a.py").as_uri()]})
    editor.notify("acp/session/cancel", sessionId=session)
    assert (await turn)["stopReason"] == "cancelled"


@pytest.mark.parametrize("politely", [True, False])
async def test_closing_parks_a_waiting_turn(lsp, world, model, politely):
    editor = await lsp(options=PANEL)
    model.script(edits("a.py", 2))
    editor.prompt(await editor.new_session(), "Shout")
    await waiting(editor, "edit")
    if politely:
        await editor.call("shutdown")
        editor.notify("exit")
    else:
        editor.process.stdin.close()
    assert await editor.exit_code() == 0
    assert world.sql("SELECT undecided FROM approvals") == [("[0]",)]


async def test_a_client_that_is_no_panel_is_asked_and_released_through_the_tunnel(lsp, model):
    editor = await lsp()
    editor.unanswered = {"acp/session/request_permission"}
    file = editor.open("a.py")
    await editor.call("acp/initialize", protocolVersion=1)
    session = (await editor.call("acp/session/new", cwd=str(editor.world.root)))["sessionId"]
    model.script(edits("a.py", 2), "Done.")
    turn = editor.prompt(session, "Shout")
    await until(lambda: editor.sent("acp/session/request_permission"))
    await file.choose(2, "Accept hunk")
    await turn
    (question,) = (m for m in editor.received if m.get("method") == "acp/session/request_permission")
    assert editor.sent("$/cancelRequest") == [{"id": question["id"]}]


async def test_the_list_keeps_an_old_pinned_session_and_search_finds_a_scripts(lsp, world, model):
    model.script("About wombats.", "Newer.", "Scripted koalas.")
    for words in (("--source", "cli", "Old"), ("--source", "cli", "New"), ("Script",)):
        await asyncio.to_thread(world.run, "chat", *words)
    editor = await lsp(VSCODE, options=PANEL)
    await editor.new_session()

    async def titles(**params):
        return [row["title"] for row in (await editor.call("acp/_baton/sessions", **params))["sessions"]]

    assert await titles(limit=1) == ["New"]
    old = await editor.call("acp/_baton/find", name="Old")
    await editor.call("acp/_baton/pin", sessionId=old["sessionId"], pinned=True)
    assert await titles(limit=1) == ["New", "Old"]
    assert await titles(query="koalas") == ["Script"]
