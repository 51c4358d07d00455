import os
import shutil

import acp
import pytest

from tests.support.acp import ALLOW, HOLD
from tests.support.model import Gate, call
from tests.support.world import until

BODY = "".join(f"line {n}\n" for n in range(12))


def edit(old, new, path="a.txt"):
    return call("edit_file", path=path, old_text=old, new_text=new)


def tree(root):
    def content(path):
        return (
            os.readlink(path)
            if path.is_symlink()
            else (path.is_file() and path.read_bytes(), path.stat().st_mode)
        )

    return {str(path): content(path) for path in root.rglob("*") if ".git" not in path.parts}


@pytest.mark.parametrize("git", [True, False])
async def test_undo_and_redo_cover_edits_and_commands_exactly(editor, model, world, git):
    world.write("a.txt", "\ufeff" + BODY.replace("\n", "\r\n"))
    world.write("gone.txt", b"caf\xe9\r\n").chmod(0o755)
    world.write("old.txt", "moved\n")
    world.write("image.bin", b"\0\1\2")
    world.commit()
    world.write("staged.txt", "staged\n")
    world.git("add", "staged.txt")
    if not git:
        shutil.rmtree(world.root / ".git")
    before, repository = tree(world.root), tree_of_git(world)
    session = await editor.new()
    model.script(
        edit("line 3", "three") + call("write_file", path="deep/new.txt", content="new\n"),
        call("delete_file", path="gone.txt") + call("move_file", path="old.txt", to="renamed.txt"),
        call("shell", command="printf '\\0x' > image.bin; ln -s a.txt link; chmod +x a.txt; rm staged.txt"),
        "Done.",
    )
    await session.prompt("Change things.")
    after = tree(world.root)
    assert "+three" in (await session.prompt("/diff")).text
    assert "Conflict" not in (await session.prompt("/undo")).text
    assert tree(world.root) == before
    assert "Nothing to undo" in (await session.prompt("/undo")).text
    assert "Conflict" not in (await session.prompt("/redo")).text
    assert tree(world.root) == after and tree_of_git(world) == repository


def tree_of_git(world):
    return {path: path.read_bytes() for path in (world.root / ".git").rglob("*") if path.is_file()}


async def test_undo_keeps_later_work_and_names_the_conflict(editor, model, world):
    world.write("a.txt", BODY)
    session = await editor.new()
    model.script(
        edit("line 2\n", "two\n") + edit("line 9", "nine"), call("shell", command="echo x > b.txt"), "Done."
    )
    await session.prompt("Change.")
    world.write("a.txt", "mine\n" + world.read("a.txt").replace("nine", "nine, mine"))
    world.write("b.txt", "x\nmine\n")
    said = (await session.prompt("/undo")).text
    assert "Conflict in a.txt" in said and "Conflict in b.txt" in said
    assert world.read("a.txt") == "mine\n" + BODY.replace("line 9", "nine, mine")
    assert world.read("b.txt") == "x\nmine\n"
    model.script("Noted.")
    await session.prompt("Next.")
    assert "/undo" in model.last.news


async def test_what_the_user_saves_between_two_commands_is_not_undone(editor, model, world):
    session = await editor.new()
    model.script(
        call("shell", command="touch one"), (gate := Gate()) + call("shell", command="touch two"), "Done."
    )
    running = session.start("Go.")
    await until(lambda: gate.reached and world.sql("SELECT 1 FROM events WHERE kind = 'checkpointed'"))
    world.write("mine.txt", "mine\n")
    gate.open()
    await running
    await session.prompt("/undo")
    assert [path.name for path in world.root.iterdir() if path.is_file()] == ["mine.txt"]


async def test_undo_goes_through_an_unsaved_buffer(launch, model, world):
    path = str(world.write("a.txt", BODY))
    editor = await launch(buffers={path: BODY}, saves=False)
    session = await editor.new()
    model.script(edit("line 5", "five"), "Done.")
    await session.prompt("Change.")
    editor.buffers[path] = "typed\n" + editor.buffers[path]
    await session.prompt("/undo")
    assert editor.buffers[path] == "typed\n" + BODY and world.read("a.txt") == BODY


async def test_undo_is_refused_during_a_turn(launch, model, world):
    editor = await launch(answer=HOLD)
    session = await editor.new()
    model.script(call("shell", command="touch a"), "Done.")
    running = session.start("Go.")
    question = await editor.question()
    with pytest.raises(acp.RequestError, match="a turn is running"):
        await session.prompt("/undo")
    question.answer(ALLOW)
    assert (await running).stop == "end_turn"


async def test_rewind_forgets_later_turns_and_their_changes(launch, model, world):
    world.write("a.txt", BODY)
    session = await (await launch()).new()
    for number in (1, 2, 3):
        model.script(edit(f"line {number}\n", f"turn {number}\n"), f"Answer {number}.")
        await session.prompt(f"Prompt {number}.")
    assert "2. Prompt 2." in (await session.prompt("/rewind")).text
    await session.prompt("/rewind 2")
    assert world.read("a.txt") == BODY.replace("line 1\n", "turn 1\n")
    model.script("Fine.")
    await (await (await launch()).load(session.id)).prompt("Instead.")
    assert "Answer 1." in model.last.text and "Prompt 2." not in model.last.text
    with pytest.raises(acp.RequestError, match="No prompt 9"):
        await session.prompt("/rewind 9")


async def test_a_fork_shares_the_past_and_not_the_future(launch, model, world):
    editor = await launch()
    session = await editor.new()
    world.write("a.txt", BODY)
    model.script(call("read_file", path="a.txt"), "Shared.", "In the fork.", "In the original.")
    await session.prompt("First.")
    await session.prompt("/fork other way")
    await session.prompt("Second.")
    assert "Shared." in model.last.text
    await (await (await launch()).load(session.id)).prompt("Third.")
    assert "Shared." in model.last.text and "In the fork." not in model.last.text
    assert "other way" in [listed.title for listed in await editor.sessions()]


async def test_undo_after_a_kill_leaves_the_turn_before_alone(launch, model, world):
    first = await launch()
    session = await first.new()
    model.script(call("write_file", path="a.txt", content="kept\n"), "Done.")
    await session.prompt("Write.")
    model.script(call("shell", command="touch began; while kill -0 $PPID; do sleep 0.05; done"))
    session.start("Run.")
    await until(lambda: world.exists("began"))
    await first.kill()
    assert "interrupted" in (await (await (await launch()).load(session.id)).prompt("/undo")).text
    assert world.read("a.txt") == "kept\n"


async def test_a_deleted_file_that_git_ignores_comes_back_with_its_bom_and_line_ends(editor, model, world):
    world.write(".gitignore", "notes.txt\n")
    world.write("notes.txt", "\ufeffone\r\ntwo")
    session = await editor.new()
    model.script(call("delete_file", path="notes.txt"), "Done.")
    await session.prompt("Delete.")
    await session.prompt("/undo")
    assert world.read("notes.txt") == "\ufeffone\r\ntwo"


async def test_a_turn_that_only_made_caches_is_passed_over_aloud(editor, model, world):
    session = await editor.new()
    model.script(call("write_file", path="a.txt", content="new\n"), "Done.")
    await session.prompt("Write.")
    model.script(call("shell", command="mkdir __pycache__; touch __pycache__/a.pyc"), "Done.")
    await session.prompt("Test.")
    said = (await session.prompt("/undo")).text
    assert said.startswith("Undid the changes to a.txt.") and "from an earlier turn" in said
