"""What an undo leaves behind, in an editor's buffers and on the disk."""

import sys

import pytest

from tests.support.acp import ALLOW
from tests.support.drafts import BODY, FIRST, READ, tree
from tests.support.steps import edit, read, shell, turn, write


async def test_a_command_waits_for_an_undo_that_is_not_saved(launch, model, world):
    path = str(world.write("a.py", BODY))
    editor = await launch(buffers={path: BODY}, saves=False)
    session = await editor.new(mode="accept-edits")
    await turn(session, READ, FIRST)
    world.write(path, editor.buffers[path])
    await session.prompt("/undo")
    await turn(session, shell("head -1 a.py"))
    assert "Save a.py first?" in str(editor.questions[-1].call)
    assert "first = 1" in model.last.news and "the user changed it" not in model.last.text


async def test_a_command_still_waits_for_an_earlier_edit_after_an_undo(launch, model, world):
    world.write("b.py", "old\n")
    editor = await launch(answer=ALLOW, buffers={str(world.write("a.py", BODY)): BODY}, saves=False)
    session = await editor.new(mode="accept-edits")
    await turn(session, READ, FIRST)
    await turn(session, read("b.py"), edit("b.py", "old", "new"))
    await session.prompt("/undo")
    await turn(session, shell("head -1 a.py"))
    assert "first = 2" in model.last.news


async def test_a_file_that_was_never_saved_is_named_with_the_way_out(launch, world):
    session = await (await launch(buffers={}, saves=False)).new()
    await turn(session, write("only.py"))
    said = (await session.prompt("/undo")).text
    assert "close it without saving" in said and "branch" not in said


async def test_a_new_package_goes_with_its_bytecode_and_comes_back(editor, world):
    world.write(".gitignore", "__pycache__/\n")
    session, before = await editor.new(), tree(world.root)
    await turn(session, write("pkg/sub/m.py", "a = 1\n"), shell(f"{sys.executable} -c 'import pkg.sub.m'"))
    after = tree(world.root)
    assert world.exists("pkg/sub/__pycache__")
    await session.prompt("/undo")
    assert tree(world.root) == before
    await session.prompt("/redo")
    assert tree(world.root) == after


@pytest.mark.parametrize(
    "command", ["mv -t . ~/only.md", "cd ~ && mv only.md ../project/", "cp ~/only.md . && rm ~/only.md"]
)
async def test_a_file_brought_in_from_outside_stays(editor, world, command):
    world.write(world.user / "only.md", "the only copy\n")
    session = await editor.new()
    await turn(session, shell(command))
    assert "all that is left of" in (await session.prompt("/undo")).text
    assert world.read("only.md") == "the only copy\n"


async def test_the_names_that_the_sandbox_reserves_are_no_changes(editor, world):
    session = await editor.new(mode="auto")
    await turn(session, shell("touch made"))
    await turn(session, shell("sh -c true"))
    said = (await session.prompt("/undo")).text
    assert "Cannot restore" not in said and not world.exists("made")


async def test_an_empty_folder_of_such_a_name_counts_once_it_is_filled(editor, world):
    world.path(".vscode").mkdir()
    session = await editor.new()
    await turn(session, shell("touch made"))
    await turn(session, shell("echo {} > .vscode/a.json"))
    await turn(session, shell("echo [] > .vscode/a.json"))
    await session.prompt("/undo")
    assert world.read(".vscode/a.json") == "{}\n"
    await session.prompt("/undo")
    assert not world.exists(".vscode/a.json") and world.exists("made")
