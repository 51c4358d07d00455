"""An edit starts from what the model read or its commands left, and what it is told is what happened."""

import pytest

from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.model import call

SOURCE = "import os\n\n\ndef a():\n    return 1\n\n\ndef c():\n    return 3\n"
ADD_B = ("def c", "def b():\n    return 2\n\n\ndef c")
READ = call("read_file", path="m.py")


def edit(old, new, path="m.py", **options):
    return call("edit_file", path=path, old_text=old, new_text=new, **options)


def write(content):
    return call("write_file", path="m.py", content=content)


def shell(command):
    return call("shell", command=command)


@pytest.fixture
def turn(model, world):
    """Runs a turn of these steps, and returns all that the model was told in it."""
    world.write("m.py", SOURCE)

    async def turn(session, *steps):
        first = len(model.requests)
        model.script(*steps, "Done.")
        await session.prompt("Go on")
        return "\n".join(request.news for request in model.requests[first:])

    return turn


async def test_edits_start_from_what_a_command_left_and_earlier_typing_stays(world, editor, turn):
    session = await editor.new()
    await turn(session, READ)
    world.write("m.py", SOURCE.replace("os", "sys"))
    broken = shell("sed s/return/broken/ m.py > new; mv new m.py")
    told = await turn(session, broken, write(SOURCE))
    assert world.read("m.py") == SOURCE.replace("os", "sys")
    assert "applied (2 hunks" in told and "not read, left as they are (at line 1)" in told

    await turn(session, shell("echo 'x = a()' >> m.py"), edit("a()", "first()", replace_all=True))
    await turn(session, shell("sed 's/3/3  # odd/' m.py > new; mv new m.py"), edit("return 3", "return 5"))
    expected = SOURCE.replace("os", "sys").replace("a()", "first()").replace("3", "5  # odd")
    assert world.read("m.py") == expected + "x = first()\n"


async def test_writing_over_what_changed_during_a_command_takes_a_question(world, launch, turn):
    editor = await launch(answer=lambda question: REJECT if question.diffs else ALLOW)
    session = await editor.new(mode="accept-edits")
    await turn(session, READ, shell("echo '# saved by anyone' >> m.py"), write(SOURCE))
    assert world.read("m.py") == SOURCE + "# saved by anyone\n"


async def test_a_write_that_only_lacks_the_users_typing_is_not_called_done(world, editor, turn):
    session = await editor.new()
    await turn(session, READ)
    world.write("m.py", SOURCE + "typed\n")
    told = await turn(session, write(SOURCE))
    assert world.read("m.py") == SOURCE + "typed\n"
    assert "Nothing was written" in told and "already" not in told


async def test_a_saved_insertion_is_neither_doubled_nor_brought_back(world, launch, turn):
    path = str(world.path("m.py"))
    editor = await launch(buffers={path: SOURCE}, saves=False)
    session = await editor.new()
    await turn(session, READ, edit(*ADD_B))
    world.write("m.py", editor.buffers[path])
    editor.buffers[path] = editor.buffers[path].replace("os", "sys")
    told = await turn(session, READ, edit("return 3", "return 4"))
    expected = SOURCE.replace(*ADD_B).replace("os", "sys")
    assert editor.buffers[path] == expected.replace("3", "4") and "undone" not in told

    world.write("m.py", editor.buffers[path])
    editor.buffers[path] = expected
    told = await turn(session, edit("return 1", "return 0"))
    assert editor.buffers[path] == expected.replace("1", "0")
    assert "undone at line 13\n-    return 4\n+    return 3" in told


async def test_a_hunk_undone_before_a_later_one_lands_is_named(model, world, launch, turn):
    editor = await launch(answer=HOLD)
    model.script(READ, edit(*ADD_B), edit("return 3", "return 4"), "Done.")
    running = (await editor.new()).start("Go")
    (await editor.question()).answer(ALLOW)
    second = await editor.question()
    world.write("m.py", SOURCE)
    second.answer(ALLOW)
    await running
    assert world.read("m.py") == SOURCE.replace("3", "4")
    assert "undone at line 8\n-def b():\n-    return 2\n" in model.last.news


async def test_a_change_to_a_secret_is_told_without_its_text(world, editor, turn):
    world.write(".env", "KEY=\n")
    session = await editor.new()
    await turn(session, call("read_file", path=".env"), edit("KEY=", "KEY=fill-in", ".env"))
    world.write(".env", "KEY=hunter2\n")
    told = await turn(session, shell("echo OTHER=swordfish >> .env"), edit("KEY=x", "", ".env"))
    assert "Changed at line 1" in told and "hunter2" not in told and "swordfish" not in told


async def test_an_edit_after_a_question_waits_for_the_answer(model, world, launch, turn):
    editor = await launch(answer=HOLD)
    question = call("ask_user", question="And c?", choices=["Yes", "No"])
    model.script(READ, edit("1", "10") + question + edit("3", "30"), "Done.")
    running = (await editor.new(mode="accept-edits")).start("Go")
    asked = await editor.question()
    assert world.read("m.py") == SOURCE.replace("1", "10")
    asked.answer(asked.options[0].option_id)
    await running
    assert world.read("m.py") == SOURCE.replace("1", "10").replace("3", "30")


async def test_every_file_of_a_wide_edit_is_looked_at_in_the_next_turn(world, editor, turn):
    names = [f"{number}.py" for number in range(20)]
    edits = [edit("1", "10", world.write(name, SOURCE).name) for name in names]
    session = await editor.new()
    await turn(session, sum(edits[1:], edits[0]))
    world.write(names[0], SOURCE)
    world.path(names[1]).unlink()
    told = await turn(session)
    assert "edit to 0.py" in told and "1.py, which you edited, no longer exists" in told
    assert "<note>" not in await turn(session)
