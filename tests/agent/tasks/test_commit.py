"""/commit takes the session's accepted changes, and nothing of the user's."""

import pytest

from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write


@pytest.fixture
async def session(editor):
    return await editor.new()


async def refusal(session, text):
    reply = await session.editor.request(
        "session/prompt", sessionId=session.id, prompt=[{"type": "text", "text": text}]
    )
    return str(reply["error"])


async def test_the_users_changes_stay_out_and_stay_staged_even_in_the_same_file(session, world):
    world.write(".git/info/exclude", "local.txt\n")
    world.write("a.py", staged := BODY.replace("step_1", "staged"))
    world.write("mine.py", "mine\n")
    world.git("add", "a.py", "mine.py")
    world.write("a.py", staged.replace("step_2", "unstaged"))
    hook = "#!/bin/sh\ngit diff --cached --name-only --no-renames > ../seen\n"
    world.write(".git/hooks/pre-commit", hook).chmod(0o755)
    moving = call("move_file", path="b.py", to="deep/[b].py")
    await turn(session, READ, FIRST, moving, write("local.txt"), write("run.sh"), shell("chmod +x run.sh"))
    await turn(session, LAST)
    await session.prompt("/undo")
    offer = (await session.prompt("/commit")).text
    assert "b.py (deleted)" in offer and "local.txt is ignored" in offer and "mine.py" not in offer
    files = world.read("a.py")
    await session.prompt("/commit Raise $(the) first\n\nAnd move b.")
    assert world.git("log", "-1", "--format=%B").strip() == "Raise $(the) first\n\nAnd move b."
    assert world.read(world.folder / "seen").split() == ["a.py", "b.py", "deep/[b].py", "run.sh"]
    assert world.git("show", "HEAD:a.py") == BODY.replace("first = 1", "first = 2")
    assert world.git("show", ":a.py") == staged.replace("first = 1", "first = 2")
    assert world.git("ls-tree", "HEAD", "run.sh").startswith("100755")
    assert world.read("a.py") == files and world.git("status", "-s") == "MM a.py\nA  mine.py\n"
    assert "no accepted change" in (await session.prompt("/commit Again")).text
    await turn(session, READ, edit("a.py", "first = 2", "first = 3"))
    await session.prompt("/commit Raise it again")
    assert world.git("show", "HEAD:a.py") == BODY.replace("first = 1", "first = 3")


async def test_a_refusing_hook_or_entangled_lines_leave_everything_as_it_was(session, world):
    world.write(".git/hooks/commit-msg", "#!/bin/sh\necho too vague; exit 1\n").chmod(0o755)
    await turn(session, READ, FIRST)
    before = world.git("rev-parse", "HEAD"), world.git("ls-files", "-s")
    assert "too vague" in await refusal(session, "/commit Stuff")
    world.write("b.py", "other = 5\n")
    await turn(session, read("b.py"), edit("b.py", "5", "6"))
    assert "b.py builds on changes of yours" in await refusal(session, "/commit Stuff")
    assert (world.git("rev-parse", "HEAD"), world.git("ls-files", "-s")) == before


async def test_line_ends_follow_git_and_what_the_user_took_back_stays_out(session, world):
    world.git("config", "core.autocrlf", "true")
    world.write("a.py", BODY.replace("\n", "\r\n"))
    await session.set_mode("draft")
    await turn(session, READ, FIRST, LAST)
    world.write("a.py", BOTH.replace("first = 2", "first = 1").replace("\n", "\r\n"))
    await session.prompt("/commit Raise the last")
    assert world.git("show", "HEAD:a.py") == BODY.replace("last = 1", "last = 2")
    assert world.git("diff", "HEAD") == ""


async def test_a_users_own_command_of_that_name_still_runs(session, world, model):
    world.write(".claude/commands/commit.md", "Commit in our house style.")
    model.script("Done.")
    await session.prompt("/commit")
    assert "house style" in model.last.text


async def test_filters_links_and_odd_names_are_committed_as_git_add_would(session, world):
    world.git("config", "filter.shout.clean", "tr a-z A-Z")
    world.git("config", "filter.shout.smudge", "tr A-Z a-z")
    world.write(".gitattributes", "/deep/*.up filter=shout\n")
    names = ["deep/saved.up", "deep/mixed.up", '"quoted', "two\nlines"]
    for name in names:
        world.write(name, BODY)
    world.path("link").symlink_to("a.py")
    world.commit()
    world.write("deep/mixed.up", BODY.replace("step_1", "mine"))
    await turn(session, shell("sed -i 's/first = 1/first = 2/' deep/* \\\"* two*; ln -sf b.py link"))
    await session.prompt("/commit Raise them")
    raised = BODY.replace("first = 1", "first = 2")
    assert [world.git("show", f"HEAD:{name}") for name in names] == [raised.upper()] * 2 + [raised] * 2
    assert world.git("show", "HEAD:link") == "b.py"
    assert world.git("status", "-s") == " M deep/mixed.up\n"
