"""Every tool sees the draft: what it adds, changes and deletes, and the ignored files that its commands left."""

import pytest

from tests.support.acp import REJECT
from tests.support.drafts import BODY, FIRST, LAST, READ, told
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write


async def result(session, step):
    await turn(session, step)
    return session.editor.world.model.last.results[0]


async def rows(session, tool, **arguments):
    text = await result(session, call(tool, **arguments))
    return [row for row in text.splitlines() if not row.startswith("[Skipped")]


@pytest.mark.parametrize("overlay", [True, False])
async def test_new_changed_and_deleted_files(launch, world, no_overlay, overlay):
    world.write("old/gone.py", "last = 0\n")
    session = await (await launch(answer=REJECT, env=None if overlay else no_overlay)).new(mode="draft")
    guide = write("new/AGENTS.md", "Use tabs.\n")
    await turn(session, READ + read("old/gone.py"), LAST + write("new/deep/fresh.py", "last = 3\n") + guide)
    await turn(session, call("delete_file", path="old/gone.py"))
    assert await rows(session, "glob", pattern="*.py") == ["a.py", "b.py", "new/deep/fresh.py"]
    assert await rows(session, "glob", pattern="deep/*", path="new") == ["new/deep/fresh.py"]
    assert await rows(session, "grep", pattern="last") == ["a.py:20:last = 2", "new/deep/fresh.py:1:last = 3"]
    for path in ("new", "new/deep", "new/deep/fresh.py"):
        assert await rows(session, "grep", pattern="last", path=path) == ["new/deep/fresh.py:1:last = 3"]
    assert await rows(session, "grep", pattern="last", glob="deep/*.py", path="new") != ["No matches."]
    assert "does not exist" in await result(session, call("grep", pattern="last", path="old/gone.py"))
    assert await rows(session, "read_file", path="new") == ["AGENTS.md", "deep/"]
    assert await rows(session, "read_file", path="old") == ["(no entries)"]
    assert "did you mean new/deep/fresh.py?" in await result(session, read("fresh.py"))
    assert "did you mean" not in await result(session, read("gone.py"))
    assert "did you mean" not in await result(session, read("old/gone.py"))


async def test_nested_instructions_are_the_drafts(session, world):
    world.write("pkg/AGENTS.md", "Use tabs.\n")
    world.write("pkg/CLAUDE.md", "Use spaces.\n")
    world.write("pkg/m.py", "m = 1\n")
    heard = await told(session, shell("rm pkg/AGENTS.md"), read("pkg/m.py"))
    assert "Use spaces." in heard and "Use tabs." not in heard
    assert "Use both." in await told(
        session, shell("mkdir new; echo Use both. > new/AGENTS.md; touch new/n.py"), read("new/n.py")
    )


async def test_ignored_files_that_a_command_wrote(session, world):
    for name in ("kept", "changed", "deleted"):
        world.write(f"build/{name}.txt", f"word {name}\n")
    script = "rm build/deleted.txt; echo word again > build/changed.txt; mkdir -p build/sub __pycache__"
    await turn(session, shell(f"{script}; echo word made > build/sub/made.txt; echo word > __pycache__/x"))
    assert "__pycache__/, build/" in await result(session, call("grep", pattern="word"))
    names = ["build/changed.txt", "build/kept.txt", "build/sub/made.txt"]
    assert await rows(session, "glob", pattern="*.txt") == ["No files match."]
    assert await rows(session, "glob", pattern="*.txt", include_ignored=True) == names
    assert await rows(session, "glob", pattern="*", path="build/sub") == names[2:]
    found = [f"{name}:1:word {word}" for name, word in zip(names, ("again", "kept", "made"), strict=True)]
    assert await rows(session, "grep", pattern="word ", include_ignored=True) == found
    assert await rows(session, "grep", pattern="word", path="build") == found
    assert await rows(session, "grep", pattern="word", path="build/sub/made.txt") == found[2:]
    assert await rows(session, "read_file", path="build") == ["changed.txt", "kept.txt", "sub/"]
    assert "__pycache__/" in await rows(session, "read_file", path=".")


async def test_hundreds_of_drafted_files_are_searched_at_once(launch, world):
    real, programs = world.execute("sh", "-c", "command -v rg").stdout.strip(), world.folder / "counting"
    world.write(programs / "rg", f'#!/bin/sh\necho >> {programs}/runs\nexec {real} "$@"\n').chmod(0o755)
    editor = await launch(answer=REJECT, env={"PATH": f"{programs}:{world.env['PATH']}"})
    session = await editor.new(mode="draft")
    await turn(session, shell("mkdir many; for n in $(seq 400); do echo value_$n > many/$n.py; done"))
    assert await rows(session, "grep", pattern="value_39[89]") == [
        f"many/{n}.py:1:value_{n}" for n in (398, 399)
    ]
    assert len(world.read(programs / "runs")) < 10


async def test_old_matches_in_drafted_files_do_not_crowd_out_the_rest(session, world):
    for name in "acdefghi":
        world.write(f"{name}.txt", "old_name\n" * (1 if name == "i" else 400))
    await turn(session, shell("sed -i s/old_name/new_name/ [a-h].txt"))
    assert await rows(session, "grep", pattern="old_name") == ["i.txt:1:old_name"]


async def test_a_drafted_secret_is_not_searched(session, world):
    world.write("make.sh", "echo PASSWORD=$((6 * 7))hunter > .env")
    await turn(session, shell("sh make.sh"))
    found = await result(session, call("grep", pattern="2hunter"))
    assert "42hunter" not in found and "secrets: .env" in found


async def test_the_model_hears_of_unread_changes_only_where_there_are_some(launch, world):
    world.write("a.py", BODY.replace("\n", "\r\n"))
    session = await (await launch()).new(mode="draft")
    await told(session, READ, FIRST)  # and it is accepted
    assert "not read" not in await told(session, READ, LAST)
    world.write("a.py", world.path("a.py").read_bytes().replace(b"step_1", b"typed"))
    assert "not read, left as they are (at line 8)" in await told(
        session, edit("a.py", "last = 2", "last = 3")
    )
