"""An approval outlives the process that raised it, and is carried out once."""

import pytest

from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.model import call
from tests.support.world import until

WRITE = call("write_file", path="log", content="once\n")
APPEND = call("shell", command="echo once >> log")


async def park(model, launch, step, ending="kill"):
    editor = await launch(answer=HOLD)
    model.script(step)
    session = await editor.new()
    session.start("Do it")
    await editor.question()
    await getattr(editor, ending)()
    return session.id


@pytest.mark.parametrize("ending", ["kill", "quit"])
@pytest.mark.parametrize("step", [WRITE, APPEND], ids=["edit", "command"])
async def test_the_question_is_put_again_and_the_turn_goes_on(model, world, launch, ending, step):
    id = await park(model, launch, step, ending)
    editor = await launch(answer=HOLD)
    session = await editor.load(id)
    question = await editor.question()
    assert not world.exists("log")
    model.script("Carried on.")
    question.answer(ALLOW)
    await session.shows("Carried on.")
    assert world.read("log") == "once\n" and session.calls[0]["status"] == "completed"


async def test_a_rejection_after_a_restart_reaches_the_model(model, world, launch):
    id = await park(model, launch, APPEND)
    model.script("Understood.")
    session = await (await launch(answer=REJECT)).resume(id)
    await session.shows("Understood.")
    assert "reject" in model.last.results[0].lower() and not world.exists("log")


async def test_a_new_prompt_withdraws_it_even_if_the_editor_never_answers(model, world, launch):
    id = await park(model, launch, WRITE)
    editor = await launch(answer=HOLD)
    session = await editor.load(id)
    question = await editor.question()
    model.script("Something else, then.")
    assert (await session.prompt("Never mind")).text == "Something else, then."
    await until(lambda: question.withdrawn, "the withdrawal")
    assert not world.exists("log") and "reject" not in model.last.results[0].lower()


async def test_two_editors_that_both_accept_run_it_once(model, world, launch):
    id = await park(model, launch, APPEND)
    editors = [await launch(answer=HOLD), await launch(answer=HOLD)]
    sessions = [await editor.load(id) for editor in editors]
    questions = [await editor.question() for editor in editors]
    model.script("Carried on.")
    for question in questions:
        question.answer(ALLOW)
    for session in sessions:
        await session.shows("Carried on.")
    assert world.read("log") == "once\n" and len(model.requests) == 2


async def test_a_command_that_had_begun_is_not_run_again(model, world, launch):
    editor = await launch()
    model.script(
        call("shell", command="echo once >> log; while kill -0 $PPID; do sleep 0.05; done"), "Hello."
    )
    session = await editor.new()
    session.start("Do it")
    await until(lambda: world.exists("log") and world.read("log"))
    await editor.kill()
    editor = await launch()
    await (await editor.load(session.id)).prompt("Still there?")
    assert world.read("log") == "once\n" and not editor.questions
    assert "may have had effects" in model.last.results[0].lower()


async def test_an_editor_that_follows_takes_over_from_one_that_died(model, world, launch):
    first, second = await launch(answer=HOLD), await launch(answer=HOLD)
    model.script(APPEND, "Carried on.")
    session = await first.new()
    session.start("Do it")
    await first.question()
    follower = await second.load(session.id)
    question = await second.question()
    await first.kill()
    question.answer(ALLOW)
    await follower.shows("Carried on.")
    assert world.read("log") == "once\n"
