"""A model that goes round in circles is warned, and then stopped."""

import json

import pytest

from tests.support.steps import edit, read, turn, write


@pytest.mark.parametrize(
    "cycle", [[edit("m.py", "absent", "x")], [read("m.py"), edit("m.py", "absent", "x")]]
)
def test_a_loop_is_warned_of_and_then_fails_the_script(model, world, cycle):
    world.write("m.py", "x = 1\n")
    model.script(*cycle * 5)
    done = world.run("chat", "--yes", "Go")
    assert (done.returncode, done.stdout) == (1, "") and "Stopped a loop" in done.stderr
    assert "repeating the same calls" in json.dumps(model.last.body)


async def test_an_editor_is_told_of_a_loop_and_the_next_prompt_starts_afresh(model, editor):
    session = await editor.new()
    model.script(*[read("absent")] * 5)
    stopped = await session.prompt("Go")
    assert stopped.stop == "max_turn_requests" and "Stopped a loop" in stopped.shown
    model.script(*[read("absent")] * 4, "Gone.")
    assert (await session.prompt("Again")).text == "Gone."


async def test_a_check_that_keeps_failing_between_different_edits_is_no_loop(model, world, editor):
    steps = [step for n in range(6) for step in (write("try.txt", f"{n}\n"), read("absent"))]
    await turn(await editor.new(), *steps)
    assert len(model.last.all_results) == 12
