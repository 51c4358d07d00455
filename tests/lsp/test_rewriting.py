"""Editing, redoing and settling hunks, and replying, with standard LSP alone."""

import sys
from pathlib import Path

from pygls.uris import to_fs_path

from tests.lsp.agent import TEXT, changed, edits
from tests.support.model import call
from tests.support.world import until


async def opened(editor, file, line, title):
    """The file that the action has the editor open."""
    before = len(editor.sent("window/showDocument"))
    await file.choose(line, title)
    await until(lambda: editor.sent("window/showDocument")[before:])
    return Path(to_fs_path(editor.sent("window/showDocument")[-1]["uri"]))


async def test_hunks_are_edited_redone_and_settled(lsp, agent, model):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1, 4, 7, 10))
    scratch = await opened(editor, file, 1, "Edit hunk")
    assert scratch.read_text() == "LINE 1\n"
    scratch.write_text("one\n")
    await file.marked(4, 7, 10)
    await until(lambda: not scratch.exists())

    model.script(call("redo_hunk", text="four\n"), marker="Spell it")
    (await opened(editor, file, 4, "Comment on hunk")).write_text("Spell it\n")
    await file.choose(4, "Accept hunk: → four")

    file.type("line 7", "my 7")
    stale = await file.action(7, "Take Baton's")
    assert "<<<<<<< mine\nmy 7\n=======\nLINE 7\n" in await file.hover(7)
    file.type("my 7", "my own 7")
    await editor.run(stale)
    await editor.says("those lines have changed again")
    await file.choose(7, "Take Baton's")

    file.type("line 10", "my 10")
    scratch = await opened(editor, file, 10, "Edit hunk")
    scratch.write_text(scratch.read_text())
    await editor.says("The conflict is not settled")
    scratch.write_text("MY 10\n")
    assert "-LINE 1\n+one" in await turn.told()
    wanted = changed(TEXT, 7).replace("line 1\n", "one\n").replace("line 4", "four")
    assert file.text == wanted.replace("line 10", "MY 10")


async def test_a_question_is_answered_in_the_users_own_words(lsp, agent):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(call("ask_user", question="Which currency?"))
    (await opened(editor, file, 0, "Reply in your own words")).write_text("Swiss francs\n")
    assert "Swiss francs" in await turn.told()


async def test_applied_changes_are_kept_or_reverted(lsp, agent):
    editor = await lsp()
    file = editor.open("a.py")
    turn = await agent.propose(edits("a.py", 1, 9))
    await file.choose(1, "Accept all")
    await turn.told()
    await editor.call("workspace/executeCommand", command="baton.changes")
    assert (await file.marked(1, 9))[0]["message"].startswith("Applied (+1 -1): → LINE 1")
    await file.choose(1, "Revert hunk")
    await file.choose(9, "Keep hunk")
    await editor.says("Reverted 1 of 2 changes")
    assert file.text == changed(TEXT, 9)


async def test_the_same_from_any_shell(world, agent, model):
    world.write("a.py", TEXT)
    turn = await agent.propose(edits("a.py", 1, 9))
    assert "Which hunk?" in (await world.arun("approvals", "edit", turn.approval)).stderr
    model.script(call("redo_hunk", text="nine\n"), marker="Spell it")
    assert (
        "redone" in (await world.arun("approvals", "comment", turn.approval, "--hunk", 2, "Spell it")).stdout
    )
    script = world.write(world.folder / "my editor.py", "import sys; open(sys.argv[1], 'w').write('one\\n')")
    await world.arun(
        "approvals", "edit", turn.approval, "--hunk", 1, env={"EDITOR": f'"{sys.executable}" "{script}"'}
    )
    await world.arun("approvals", "accept", turn.approval)
    await turn.told()
    assert world.read("a.py") == TEXT.replace("line 1\n", "one\n").replace("line 9", "nine")
    shown = (await world.arun("approvals", "changes", turn.session)).stdout
    assert "-line 9\n+nine" in shown
    await world.arun("approvals", "reject", shown.split()[0], "--hunk", 2)
    assert world.read("a.py") == TEXT.replace("line 1\n", "one\n")
