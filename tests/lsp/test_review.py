"""Another process's approvals, seen and answered with standard LSP alone."""

import asyncio
import sys

from pygls.uris import to_fs_path

from tests.lsp.agent import TEXT, changed, edits
from tests.lsp.editor import at
from tests.support.model import call
from tests.support.world import until


async def test_hunks_are_shown_and_decided_one_by_one(lsp, agent, world):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1, 5, 9), title="Shouting")
    first, *_ = await file.marked(1, 5, 9)
    assert (first["source"], first["severity"], first["range"]["end"]) == ("baton", 3, at(1, 6))
    assert "Shouting" in first["message"]
    assert "-line 5\n+LINE 5" in await file.hover(5) and await file.hover(4) is None
    lenses = await editor.call("textDocument/codeLens", **file.id)
    assert [lens["range"]["start"]["line"] for lens in lenses] == [1, 1, 5, 5, 9, 9]
    (hint,) = await editor.call("textDocument/inlayHint", **file.id, range={"start": at(0), "end": at(3)})
    assert hint["position"] == at(1, 6) and "LINE 1" in hint["label"]
    await until(
        lambda: editor.sent("workspace/codeLens/refresh") and editor.sent("workspace/inlayHint/refresh")
    )

    actions = await file.actions(5)
    assert [action["title"].partition(":")[0] for action in actions] == [
        *(f"{verb} {scope}" for scope in ("hunk", "file", "all") for verb in ("Accept", "Reject")),
        *("Edit hunk", "Comment on hunk"),
    ]
    assert all(
        action["kind"] == "quickfix" and action.keys() == {"title", "kind", "command"} for action in actions
    )
    assert await file.actions(4) == []
    for kind in ("source", "source.fixAll", "source.organizeImports"):
        assert await file.actions(0, at(12), only=[kind]) == []
    file.save()

    await file.choose(5, "Accept hunk")
    await file.marked(1, 9)
    assert file.text == changed(TEXT, 5) and len(editor.sent("workspace/applyEdit")) == 1
    await editor.run(lenses[1])
    await file.choose(9, "Accept file")
    told = await turn.told()
    assert file.text == changed(TEXT, 5, 9) and world.read("a.py") == TEXT
    assert "line 2: NOT applied" in told and "line 6: applied" in told
    await file.marked()
    assert editor.said == ""


async def test_a_stale_action_says_so_and_changes_nothing(lsp, agent, world):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1, 5))
    stale = await file.action(1, "Accept hunk")
    await file.choose(1, "Reject hunk")
    await editor.run(stale)
    assert "already answered" in editor.said and "rejected by helix" in editor.said
    await file.choose(5, "Reject all")
    await turn.told()
    await editor.run(stale)
    await editor.run(
        {"command": "baton.answer", "arguments": [{"approvalId": "nothing", "option": "accept"}]}
    )
    assert editor.said.count("already answered") == 2 and "No approval 'nothing'" in editor.said
    assert file.text == world.read("a.py") == TEXT


async def test_hunks_follow_typing_and_conflict_until_it_is_undone(lsp, agent):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 3, 8))
    await file.marked(3, 8)
    file.type("line 0\n", "one\ntwo\nline 0\n")
    await file.marked(5, 10)
    file.type("line 6\nline 7\n", "")
    await file.marked(5, 8)

    def conflicts():
        return [one["message"].startswith("Conflict") for one in editor.diagnostics[file.uri]]

    file.type("line 8", "line 8, mine")
    await until(lambda: conflicts() == [False, True])
    file.type("line 8, mine", "line 8")
    await until(lambda: conflicts() == [False, False])
    file.type("line 3", "line 3, mine")
    expected = changed(file.text, 8)
    await file.choose(5, "Accept all")
    assert file.text == expected and "1 of 2 not applied (conflict)" in editor.said
    assert "conflict" in await turn.told()


async def test_hunks_of_an_unopened_file_follow_the_disk(lsp, agent, world):
    name = "sub dir/né #1;.py" if sys.platform == "win32" else "sub dir/né #1?;.py"
    world.write(name, TEXT)
    editor = await lsp()
    other = editor.open("a.py")
    turn = await agent.propose(edits(name, 4))
    await editor.marked(name, 4)
    world.write(name, f"formatted\n{TEXT}")
    await editor.marked(name, 5)
    world.path(name).unlink()
    world.path("sub dir").rmdir()
    (gone,) = await editor.marked(name, 0)
    assert gone["message"].startswith("Conflict")
    world.write(name, f"checked\nout\n{TEXT}")
    await editor.marked(name, 6)
    file = editor.open(name, TEXT)
    await file.marked(4)
    file.close()
    await file.marked(6)
    await other.choose(0, f"Allow: edit {name}")
    await turn.told()
    assert world.read(name) == changed(f"checked\nout\n{TEXT}", 4)


async def test_new_moved_and_deleted_files_and_commands_are_offered_anywhere(lsp, agent, world):
    world.write("old.py", "old\n"), world.write("junk.py", "junk\n"), world.write("kept.py", "kept\n")
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(
        call("write_file", path="new.py", content="fresh\n")
        + call("move_file", path="old.py", to="moved.py")
        + call("delete_file", path="junk.py")
        + call("delete_file", path="kept.py"),
        call("shell", command="touch ran\ntouch too"),
    )
    await file.choose(7, "Baton: show in full")
    shown = (await until(lambda: editor.sent("window/showDocument")))[0]["uri"]
    assert "+fresh" in world.read(to_fs_path(shown))
    await file.choose(0, "Allow: create new.py")
    await file.choose(0, "Deny: delete kept.py")
    await file.choose(11, "Allow: all 2 changes in 2 files, 1 deleted, 1 moved")
    await file.choose(3, "Allow: run touch ran ⏎ touch too")
    await turn.told()
    names = {path.name for path in world.root.iterdir()}
    assert names == {".git", "a.py", "new.py", "moved.py", "kept.py", "ran", "too"}
    assert editor.said == "", "the agent's own surface was asking"


async def test_a_parked_approval_is_announced_once_and_never_modally(lsp, agent, world):
    turn = await agent.propose(call("shell", command="touch ran"))
    editor = await lsp()
    file = editor.open("a.py")
    await file.action(0, "Deny")
    await agent.kill()
    await editor.says("touch ran")
    await file.choose(0, "Allow: run")
    assert editor.said.count("touch ran") == 1 and f"baton --resume {turn.session}" in editor.said
    assert not editor.sent("window/showMessageRequest") and not world.exists("ran")


async def test_several_sessions_and_windows(lsp, agent):
    one, two = await asyncio.gather(lsp(), lsp())
    left, right = one.open("a.py"), two.open("a.py")
    first = await agent.propose(edits("a.py", 2), title="First")
    second = await agent.propose(edits("a.py", 7), title="Second")
    for file in (left, right):
        assert [one["message"].rpartition("[")[2] for one in await file.marked(2, 7)] == ["First]", "Second]"]
    action = await left.action(2, "Accept all")
    await asyncio.gather(one.run(action), two.run(action))
    await first.told()
    assert sorted([left.text, right.text]) == [changed(TEXT, 2), TEXT]
    assert (one.said + two.said).count("already answered") == 1
    unsaved, clean = (left, right) if left.text != TEXT else (right, left)
    await clean.choose(7, "Accept hunk")
    await second.told()
    assert (unsaved.text, clean.text) == (changed(TEXT, 2, 7), TEXT)


async def test_folders_come_and_go_and_may_be_links(lsp, agent, world):
    other, link = world.repository("other"), world.folder / "link"
    link.symlink_to(other)
    world.write(other / "b.py", TEXT)
    editor = await lsp()
    turn = await agent.propose(edits("b.py", 3), root=other)
    await agent.propose(edits("a.py", 1))
    await editor.marked("a.py", 1)
    assert editor.diagnostics.keys() == {world.path("a.py").as_uri()}
    added, removed = ([{"uri": folder.as_uri(), "name": ""}] for folder in (link, world.root))
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": added, "removed": removed})
    await editor.marked(link / "b.py", 3)
    await editor.marked("a.py")
    file = editor.open(link / "b.py")
    await file.choose(3, "Accept hunk")
    await turn.told()
    assert file.text == changed(TEXT, 3)


async def test_an_editor_with_no_capabilities_and_no_folder(lsp, agent):
    editor = await lsp(offers={}, folders=[])
    assert not {"codeLensProvider", "inlayHintProvider"} & editor.served.keys()
    turn = await agent.propose(edits("a.py", 1))
    file = editor.open("a.py")
    action = await file.action(1, "Accept hunk")
    assert action["command"] in editor.served["executeCommandProvider"]["commands"]
    assert "```" not in await file.hover(1)
    await editor.run(action)
    await turn.told()
    assert file.text == changed(TEXT, 1)
    assert {m["method"] for m in editor.received if "id" in m and "method" in m} == {"workspace/applyEdit"}
