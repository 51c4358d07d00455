"""/commit in repositories as people have them."""

import pytest

from tests.agent.tasks.test_commit import refusal
from tests.support.acp import REJECT
from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ, answer
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write

RAISED = BODY.replace("first = 1", "first = 2")
FORMAT = "sed -i.bak 's/first=2/first = 2/' a.py; rm a.py.bak"


@pytest.fixture
async def session(editor):
    return await editor.new()


def hook(world, name, script):
    world.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def committed(world, **place):
    return world.git("show", "--format=", "--name-status", "-M", **place).split()


async def test_only_the_accepted_hunks_of_a_draft_go_in_and_the_rest_later(launch, world):
    session = await (await launch(answer=REJECT)).new(mode="draft")
    await turn(session, READ, FIRST, LAST, shell("rm b.py; printf '\\0\\1' > 'é x.bin'"))
    answer(world, "accept", 1)
    assert "the draft is not accepted yet" in (await session.prompt("/commit One")).text
    assert world.git("show", "HEAD:a.py") == RAISED and committed(world) == ["M", "a.py"]
    answer(world, "accept")
    await session.prompt("/commit The rest")
    assert world.git("show", "HEAD:a.py") == BOTH and world.git("status", "-s") == ""


async def test_a_hook_that_reformats_and_fails_is_got_past_by_trying_again(session, world):
    hook(
        world,
        "pre-commit",
        f"grep -q 'first=2' a.py || exit 0; {FORMAT}; exit 1",
    )
    await turn(session, READ, edit("a.py", "first = 1", "first=2"))
    world.write("a.py", world.read("a.py").replace("step_2", "mine"))
    await refusal(session, "/commit Raise")
    await session.prompt("/commit Raise")
    assert world.git("show", "HEAD:a.py") == RAISED and world.git("status", "-s") == " M a.py\n"


async def test_a_hook_that_formats_and_stages_does_not_bring_in_the_users_lines(session, world):
    hook(world, "pre-commit", f"{FORMAT}; git add -A")
    hook(world, "commit-msg", 'printf "\\nChecked-by: hook\\n" >> "$1"')
    await turn(session, READ, edit("a.py", "first = 1", "first=2"))
    world.write("a.py", world.read("a.py").replace("step_2", "mine"))
    world.write("b.py", "mine\n")
    world.write("new.py", "mine\n")
    said = (await session.prompt("/commit #12 Raise")).text
    assert world.git("log", "-1", "--format=%B").split() == ["#12", "Raise", "Checked-by:", "hook"]
    assert world.git("show", "HEAD:a.py") == RAISED and "amended" in said
    assert world.git("status", "-s") == " M a.py\n M b.py\n?? new.py\n"
    assert world.read("a.py") == RAISED.replace("step_2", "mine")


async def test_the_first_commit_of_a_repository_from_a_subfolder(editor, world):
    top = world.folder / "fresh"
    world.write(top / "mine.py", "mine\n")
    world.write(top / "pkg/keep.py", "keep\n")
    world.git("init", "-q", cwd=top)
    world.git("add", "mine.py", cwd=top)
    session = await editor.new(cwd=top / "pkg")
    await turn(session, write("c.py"))
    await session.prompt("/commit Begin")
    assert committed(world, cwd=top) == ["A", "pkg/c.py"]
    assert world.git("status", "-s", cwd=top) == "A  mine.py\n?? pkg/keep.py\n"


async def test_a_merge_is_left_alone(session, world):
    world.git("checkout", "-qb", "other")
    world.write("b.py", "other = 2\n")
    world.commit()
    world.git("checkout", "-q", "main")
    await turn(session, READ, FIRST)
    world.git("merge", "--no-ff", "--no-commit", "other")
    assert "a merge is under way" in await refusal(session, "/commit Raise")
    world.git("commit", "-qm", "Merge")
    await session.prompt("/commit Raise")
    assert committed(world) == ["M", "a.py"]


@pytest.mark.parametrize("move", [call("move_file", path="a.py", to="z.py"), shell("mv a.py z.py")])
async def test_a_renamed_file_leaves_the_users_lines_behind(session, world, move):
    world.write("a.py", BODY.replace("step_2", "mine"))
    await turn(session, move, read("z.py"), edit("z.py", "first = 1", "first = 2"))
    await session.prompt("/commit Rename")
    assert world.git("show", "HEAD:z.py") == RAISED and "mine" in world.read("z.py")
    assert world.git("ls-tree", "--name-only", "HEAD").split() == ["b.py", "z.py"]


async def test_a_rename_in_a_draft_leaves_the_users_lines_behind(session, world):
    world.write("a.py", BODY.replace("step_2", "mine"))
    await session.set_mode("draft")
    await turn(
        session,
        call("move_file", path="a.py", to="z.py"),
        read("z.py"),
        edit("z.py", "first = 1", "first = 2"),
    )
    await session.prompt("/commit Rename")
    assert world.git("show", "HEAD:z.py") == RAISED and "mine" in world.read("z.py")


async def test_two_sessions_in_one_file_commit_apart(editor, world):
    one, two = await editor.new(), await editor.new()
    await turn(one, READ, FIRST)
    await turn(two, READ, LAST, read("b.py"), call("delete_file", path="b.py"))
    await two.prompt("/commit Last")
    assert world.git("show", "HEAD:a.py") == BODY.replace("last = 1", "last = 2")
    await one.prompt("/commit First")
    assert world.git("show", "HEAD:a.py") == BOTH and world.git("status", "-s") == ""


async def test_a_commit_that_the_user_undid_can_be_made_again(session, world):
    await turn(session, READ, FIRST)
    await session.prompt("/commit Riase")
    world.git("reset", "-q", "HEAD~")
    await session.prompt("/commit Raise")
    assert world.git("show", "HEAD:a.py") == RAISED


async def test_a_file_of_the_users_that_git_does_not_have_is_not_committed_for_one_edit(session, world):
    world.write("notes.py", BODY)
    await turn(session, read("notes.py"), edit("notes.py", "first = 1", "first = 2"))
    assert "notes.py builds on changes of yours" in await refusal(session, "/commit Raise")


async def test_the_flags_in_the_users_index_stay(session, world):
    world.git("update-index", "--skip-worktree", "b.py")
    world.write("later.py", "later\n")
    world.git("add", "-N", "later.py")
    await turn(session, READ, FIRST)
    await session.prompt("/commit Raise")
    assert committed(world) == ["M", "a.py"] and world.git("status", "-s") == " A later.py\n"
    assert world.git("ls-files", "-t", "b.py") == "S b.py\n"


async def test_what_a_hook_generates_or_formats_in_the_index_alone_goes_in(session, world):
    blob = "$(git show :a.py | sed 's/t=2/t = 2/' | git hash-object -w --stdin)"
    staging = f"git update-index --cacheinfo 100644,{blob},a.py"
    hook(world, "pre-commit", f"{staging}; echo made > made.txt; git add made.txt")
    await turn(session, READ, edit("a.py", "first = 1", "first=2"))
    world.write("a.py", world.read("a.py").replace("step_2", "mine"))
    assert "amended" not in (await session.prompt("/commit Raise")).text
    assert world.git("show", "HEAD:a.py") == RAISED and committed(world) == ["M", "a.py", "A", "made.txt"]


@pytest.mark.parametrize("how", ["--all", "--intent-to-add"])
async def test_what_was_staged_on_the_way_does_not_stay_staged_to_undo_the_commit(session, world, how):
    await turn(session, READ, edit("a.py", "first = 1", "first = 2"), write("c.py", "one\n"))
    world.git("add", how, ".")
    await turn(session, edit("a.py", "first = 2", "first = 3"), edit("c.py", "one", "two"))
    await session.prompt("/commit Raise")
    assert world.git("show", "HEAD:c.py") == "two\n" and world.git("status", "-s") == ""


async def test_a_line_that_is_only_in_the_index_stays_there(session, world):
    world.write("a.py", mine := BODY.replace("first = 1", "first = 9"))
    world.git("add", "a.py")
    world.write("a.py", BODY)
    await turn(session, READ, FIRST)
    await session.prompt("/commit Raise")
    assert world.git("show", "HEAD:a.py") == RAISED and world.git("show", ":a.py") == mine
