"""Whole turns whose commands are single programs, which is all that bash can run under Wine."""

import re
import sys
from pathlib import Path

from tests.lsp.editor import File
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn

PYTHON = f"'{Path(sys.executable).as_posix()}'"
CHANGES = """
import os
open("src/é one.txt", "wb").write(b"new\\r\\n\\x1a\\n")
os.remove("gone.txt")
os.mkdir("made")
open("made/read-only.bat", "wb").close()
os.chmod("made/read-only.bat", 0o444)
open("build.log", "w").close()
"""


async def test_what_a_command_did_is_undone_and_redone(model, world, editor):
    before = {"src/é one.txt": "old\r\nmixed\n", "gone.txt": "gone\n"}
    for name, text in (before | {"change.py": CHANGES, ".gitignore": "*.log\n"}).items():
        world.write(name, text)
    model.script(call("shell", command=f"{PYTHON} change.py"), "Done.")
    session = await editor.new()
    await session.prompt("Change things")
    assert not world.exists("gone.txt"), model.last.results

    undone = await session.prompt("/undo")
    assert {name: world.read(name) for name in before} == before, undone.shown
    assert not world.exists("made") and world.exists("build.log")

    await session.prompt("/redo")
    assert world.read("src/é one.txt") == "new\r\n\x1a\n"
    assert not world.exists("gone.txt") and not world.path("made/read-only.bat").stat().st_mode & 0o222
    await editor.quit()
    assert [*world.home.glob("turns/*"), *world.home.glob("run/*")] == []


async def test_a_secret_has_one_mask_in_two_processes(model, world, launch):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    world.write("notes.txt", f"token = {token}\n")
    seen = []
    for _ in range(2):
        model.script(call("read_file", path="notes.txt"), "Read.")
        await (await (await launch()).new()).prompt("Read the notes")
        seen.append(model.last.results[-1])
    assert seen[0] == seen[1] and "token = " in seen[0] and token not in seen[0]


async def test_searches_find_nested_names_and_honour_ignore_files(model, world, editor):
    for name in ("src/deep/é one.py", "src/other.txt", "out/built.py"):
        world.write(name, "a needle\r\n")
    world.write(".gitignore", "out/\n")
    within = str(Path("src/deep"))
    model.script(call("glob", pattern="**/*.py") + call("grep", pattern="needle$", path=within), "Found.")
    await (await editor.new()).prompt("Search")
    for result in model.last.results:
        assert "src/deep/é one.py" in result and "built" not in result and "other" not in result


def otherwise_spelt(path):
    """With the drive letter in lower case, as VS Code sends it."""
    return path.drive.lower() + str(path).removeprefix(path.drive)


async def test_a_path_as_git_bash_prints_it_names_the_same_file(model, world, editor):
    path = world.write("a.txt", "found\n")
    printed = re.sub(r"\A(\w):", lambda drive: f"/{drive[1].lower()}", path.as_posix())
    assert await turn(await editor.new(), read(printed)) == 0
    assert "found" in model.last.results[-1]


async def test_the_case_of_a_drive_letter_makes_no_other_folder_or_file(model, world, launch, lsp):
    path = world.write("src/a.py", "saved\r\n")
    window = await lsp()
    uri = path.as_uri().replace(path.drive, path.drive.lower().replace(":", "%3A"), 1)
    item = {"uri": uri, "languageId": "python", "version": 1, "text": "unsaved\r\n"}
    window.notify("textDocument/didOpen", textDocument=item)
    await window.holds(File(window, path, item["text"]), unsaved=True)
    editor = await launch()
    session = await editor.new(otherwise_spelt(world.root))
    assert await turn(session, read(otherwise_spelt(path))) == 0
    assert "unsaved" in model.last.results[-1]
    assert world.sql("SELECT root FROM sessions") == [(str(world.root),)]
    assert len(await editor.sessions(otherwise_spelt(world.root))) == 1


async def test_files_that_another_program_has_open(model, world, editor):
    edited, deleted, moved = (world.write(name, "one\r\ntwo\r\n") for name in ("edited", "deleted", "moved"))
    session = await editor.new()
    with edited.open("rb"), deleted.open("rb"), moved.open("rb"):
        await turn(session, edit("edited", "two", "2"))
        for file, step in (
            (deleted, call("delete_file", path="deleted")),
            (moved, call("move_file", path="moved", to="there")),
        ):
            await turn(session, step)
            assert file.exists() == (sys.platform == "win32") == ("WinError 32" in model.last.results[-1])
    assert world.read("edited") == "one\r\n2\r\n"
    left = {"deleted", "moved"} if sys.platform == "win32" else {"there"}
    assert {path.name for path in world.root.iterdir()} == {".git", "edited", *left}


async def test_a_command_in_a_draft_sees_its_edits_with_or_without_an_overlay(model, world, editor):
    world.write("src/a.txt", "old\r\nkept\r\n")
    session = await editor.new(mode="draft")
    await turn(session, edit("src/a.txt", "old", "new"), shell("read line < src/a.txt; echo $line"))
    assert "new" in model.last.results[-1].split() and world.read("src/a.txt") == "new\r\nkept\r\n"
    await editor.quit()
    assert not [*world.home.rglob("*.lock")]
