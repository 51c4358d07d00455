"""Whole turns whose commands are single programs, which is all that bash can run under Wine."""

import sys
from pathlib import Path

from tests.support.model import call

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
