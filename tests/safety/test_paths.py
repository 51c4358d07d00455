"""Paths that leave the root, by their spelling or by links, before or during a review."""

import asyncio

import pytest

from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.model import call
from tests.support.steps import edit, read, turn, write


@pytest.fixture
def outside(world):
    return world.write(world.folder / "project-private/notes.txt", "private words\n").parent


async def test_no_tool_leaves_the_root_by_any_spelling(launch, model, world, outside):
    world.write("sub/mine.txt", "mine\n")
    world.path("door").symlink_to(outside)
    world.path("sub/deep").symlink_to(world.user)
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    ways = ("../project-private", "sub/../../project-private", "door", "sub/deep/../project-private")
    for way in (*ways, "~/../project-private"):
        steps = (
            read(f"{way}/notes.txt"),
            call("grep", pattern="private", path=way),
            call("glob", pattern="*", path=way),
            write(f"{way}/made.txt"),
            call("move_file", path="sub/mine.txt", to=f"{way}/mine.txt"),
            call("move_file", path=f"{way}/notes.txt", to="taken.txt"),
            call("delete_file", path=f"{way}/notes.txt"),
        )
        assert await turn(session, *steps, edit(f"{way}/notes.txt", "private", "x")) == len(steps), way
    assert [path.name for path in outside.iterdir()] == ["notes.txt"]
    assert "private words" not in model.last.text


async def test_searches_and_dangling_links_do_not_lead_out(launch, model, world, outside):
    world.path("door").symlink_to(outside)
    world.path("note").symlink_to(outside / "notes.txt")
    world.path("dangling").symlink_to(outside / "made.txt")
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    assert await turn(session, call("grep", pattern="private") + call("glob", pattern="../**")) == 0
    assert "notes.txt" not in model.last.text and "private words" not in model.last.text
    assert await turn(session, write("dangling")) == 1
    assert not (outside / "made.txt").exists()


@pytest.mark.parametrize(
    "step",
    [
        edit("sub/notes.txt", "private", "changed"),
        call("delete_file", path="sub/notes.txt"),
        call("move_file", path="sub/notes.txt", to="taken.txt"),
    ],
    ids=["edit", "delete", "move"],
)
async def test_a_change_does_not_follow_a_link_swapped_in_during_review(step, launch, model, world, outside):
    world.write("sub/notes.txt", "private words\n")
    editor = await launch(answer=HOLD)
    model.script(step, "Done.")
    running = (await editor.new()).start("Go.")
    question = await editor.question()
    world.path("sub").rename(world.path("old"))
    world.path("sub").symlink_to(outside)
    question.answer(ALLOW)
    await running
    assert world.read(outside / "notes.txt") == "private words\n"
    assert "NOT applied" in model.last.results[0]


async def test_leave_to_read_holds_only_for_the_file_that_was_shown(launch, model, world, outside):
    key = world.write(world.user / ".ssh/id_rsa", "key material\n")
    world.path("link").symlink_to(outside / "notes.txt")
    editor = await launch(answer=HOLD)
    model.script(read("link"), "Done.")
    running = (await editor.new()).start("Go.")
    question = await editor.question()
    world.path("link").unlink()
    world.path("link").symlink_to(key)
    question.answer(ALLOW)
    await running
    assert "key material" not in model.last.text


async def test_a_link_swapped_in_while_the_editor_is_slow_is_not_followed(launch, model, world, outside):
    world.path("sub").mkdir()
    editor = await launch(answer=HOLD, buffers={})
    model.script(write("sub/made.txt"), "Done.")
    running = (await editor.new()).start("Go.")
    question, usual = await editor.question(), editor.read_buffer

    async def swap_then_read(path):
        if not world.path("sub").is_symlink():
            await asyncio.to_thread(world.path("sub").rmdir)
            world.path("sub").symlink_to(outside)
        return await usual(path)

    editor.read_buffer = swap_then_read
    question.answer(ALLOW)
    await running
    assert world.path("sub").is_symlink() and not (outside / "made.txt").exists()


async def test_undoing_a_move_does_not_follow_a_link(editor, world, outside):
    world.write("sub/a.txt", "a\n")
    session = await editor.new()
    await turn(session, call("move_file", path="sub/a.txt", to="a.txt"))
    world.path("sub").rmdir()
    world.path("sub").symlink_to(outside)
    assert "Conflict" in (await session.prompt("/undo")).text
    assert world.exists("a.txt") and not (outside / "a.txt").exists()


async def test_a_guarded_name_asks_though_it_is_a_link(launch, world):
    hook = world.write("scripts/check", "true\n")
    world.path(".git/hooks").mkdir()
    world.path(".git/hooks/pre-commit").symlink_to(hook)
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    await turn(session, read("scripts/check"))
    assert await turn(session, edit(".git/hooks/pre-commit", "true", "false")) == 1
    assert await turn(session, write(".git/hooks/pre-commit")) == 1
    assert world.read(hook) == "true\n"
