"""Nothing that an editor sends stops the server, or makes it edit by wrong positions."""

import pytest

from acp_server.acp.json_lines import LARGEST_MESSAGE
from tests.lsp.agent import TEXT, changed, edits
from tests.lsp.editor import Refused, at, capabilities
from tests.support.world import until


def unowned_errors(editor):
    return [m["error"]["code"] for m in editor.received if "error" in m and m["id"] is None]


async def test_malformed_frames_and_requests(lsp):
    editor = await lsp()
    file = editor.open("a.py")
    for body in (b"{", b"", b"\xff\xfe", b"[" * 100_000, b"[]", b'{"id": {}}', b"{}", b'{"method": 3}'):
        editor.write(body)
    editor.process.stdin.write(
        b"stray line\r\nContent-Length: many\r\n\r\nContent-Length: 2\r\n\r\n{too short}"
    )
    editor.write(b" " * (LARGEST_MESSAGE + 1))
    editor.send(id="unknown", result=None)
    editor.notify(
        "textDocument/didChange", textDocument={"uri": "file:///no", "version": 1}, contentChanges=[]
    )
    editor.notify("$/cancelRequest", id=999)
    editor.notify("made/up")
    for method, params, code in (
        ("made/up", {"not a name": 1}, -32601),
        ("baton/made-up", {}, -32601),
        ("textDocument/hover", {"position": at(-1)}, -32602),
        ("baton/preview", {"uri": "untitled:1"}, -32602),
        ("initialize", {"capabilities": {}}, -32600),
    ):
        with pytest.raises(Refused) as refused:
            await editor.call(method, **params)
        assert refused.value.code == code
    await editor.call("workspace/executeCommand", command="baton.answer", arguments=[7])
    await editor.call("workspace/executeCommand", command="other")
    assert editor.said.count("Invalid parameters") == 2
    assert unowned_errors(editor) == [-32700] * 4 + [-32600] * 2 + [-32700, -32600]
    assert await file.server_copy() == TEXT


async def test_the_order_of_starting_and_stopping(lsp):
    editor = await lsp(greet=False)
    with pytest.raises(Refused, match="-32002"):
        await editor.call("acp/initialize", protocolVersion=1)
    with pytest.raises(Refused, match="panel"):
        await editor.call("initialize", capabilities={}, initializationOptions={"baton": {"panel": "yes"}})
    await editor.call("initialize", capabilities={})
    editor.notify("exit")
    assert await editor.exit_code() == 1


async def test_binary_and_huge_files(lsp, agent, world):
    editor = await lsp()
    editor.open(world.write("blob.bin", b"\0\xff\xfe"), "\0\ufffd\ud83d")
    huge = editor.open(world.write("huge.txt", "x" * 5_000_000 + "\n" * 500_000))
    huge.splice(4_000_000, 4_000_000, "é")
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1))
    await file.choose(1, "Accept hunk")
    await turn.told()
    assert file.text == changed(TEXT, 1) and await huge.server_copy() == huge.text


async def test_a_document_whose_change_was_unreadable_is_not_edited(lsp, agent, world):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1))
    change = {"range": {"start": at(-5), "end": at(0)}, "text": "x"}
    editor.notify(
        "textDocument/didChange", textDocument={"uri": file.uri, "version": 1}, contentChanges=[change]
    )
    await until(lambda: "lost track" in editor.said)
    await file.choose(1, "Accept hunk")
    assert "NOT applied" in await turn.told()
    assert not editor.sent("workspace/applyEdit") and world.read("a.py") == TEXT


async def test_values_that_a_later_protocol_adds_to_its_enumerations(lsp):
    offers = capabilities("utf-16")
    offers["workspace"]["symbol"] = {"symbolKind": {"valueSet": [1, 99]}, "tagSupport": {"valueSet": [1, 2]}}
    offers["textDocument"]["hover"] = {"contentFormat": ["asciidoc", "markdown"]}
    file = (await lsp(offers=offers)).open("a.py")
    problem = {"range": {"start": at(0), "end": at(0)}, "message": "Odd", "severity": 0, "tags": [9]}
    assert await file.titles(0, diagnostics=[problem]) == ["Baton: fix “Odd”"]


async def test_no_progress_is_sent_on_a_token_that_the_editor_refused(lsp, model):
    editor = await lsp()
    editor.unanswered.add(create := "window/workDoneProgress/create")

    def refuse(message):
        if message.get("method") == create:
            editor.send(id=message["id"], error={"code": -32603, "message": "No"})

    editor.on_message = refuse
    model.script("Nothing to fix.")
    problem = {"range": {"start": at(0), "end": at(0)}, "message": "Odd"}
    await editor.open("a.py").choose(0, "Baton: fix", diagnostics=[problem])
    await editor.says("Nothing to fix.")
    assert editor.sent(create) and not editor.sent("$/progress")
