"""A turn outlives its window if another follows it or the user says so. Otherwise it says why it stopped."""

from tests.support.acp import ALLOW, HOLD
from tests.support.model import Gate, say, stall
from tests.support.steps import shell, write
from tests.support.tasks import has, rows
from tests.support.world import is_running, until


async def begun(session):
    await until(lambda: session.editor.questions, "the command's approval")
    await session.stores("begun\\n")


async def followed(launch, world, session):
    follower = await (await launch()).load(session.id)
    await until(lambda: list(world.home.glob("followers/*")), "a follower")
    return follower


async def test_a_follower_goes_on_and_the_command_does_not_run_again(launch, world, model):
    session = await (editor := await launch()).new()
    model.script(shell("echo $$ >> runs; echo begun; sleep 600"), write("c.py"), "All done.")
    session.start("Go.")
    await begun(session)
    follower = await followed(launch, world, session)
    await editor.quit()
    await follower.shows("All done.")
    (pid,) = world.read("runs").split()
    assert world.read("c.py") == "new\n" and not is_running(int(pid))
    assert "it may have had effects" in model.last.text and "cut off" not in follower.shown


async def test_a_turn_that_the_user_stopped_is_not_passed_on(launch, world, model):
    session = await (editor := await launch()).new()
    model.script(shell("trap '' TERM; echo begun; sleep 600"))
    session.start("Go.")
    await begun(session)
    follower = await followed(launch, world, session)
    await session.cancel()
    await editor.quit()
    await follower.shows("Stopped")
    assert len(model.requests) == 1


async def test_with_nobody_following_the_transcript_says_why_it_stopped(launch, model):
    session = await (editor := await launch()).new()
    model.script(say("Half") + stall())
    session.start("Go.")
    await session.shows("Half")
    await editor.quit()
    shown = (await (await launch()).load(session.id)).shown
    assert "its window was closed" in shown and "Stopped" not in shown


async def test_a_turn_moves_to_the_background_once_its_command_is_over(launch, world, model):
    session = await (editor := await launch(answer=ALLOW)).new()
    command = "echo run >> runs; echo begun; until test -e go; do sleep 0.02; done; echo finished"
    model.script(shell(command), (gate := Gate()) + write("c.py"), "Done.")
    prompt = session.start("Go.")
    await begun(session)
    assert "in the background" in (await session.prompt("/background")).text
    world.write("go", "")
    await prompt
    await editor.quit()
    gate.open()
    await until(lambda: has(world, session.id, "turn_ended"))
    assert rows(world)[session.id]["state"] == "ready" and not world.exists("c.py")
    assert world.read("runs") == "run\n" and "begun\nfinished" in model.last.text


async def test_a_question_moves_with_its_turn(launch, world, model):
    session = await (editor := await launch(answer=HOLD)).new()
    model.script(write("c.py"), "Done.")
    session.start("Go.")
    await editor.question()
    assert "result" in await editor.request("_baton/task", sessionId=session.id, action="continue")
    await editor.quit()
    row = rows(world)[session.id]
    assert row["state"] == "waiting"
    await world.arun("approvals", "accept", row["approvalId"])
    await until(lambda: has(world, session.id, "turn_ended"))
    assert world.read("c.py") == "new\n" and rows(world)[session.id]["detail"] == "Done."


async def test_a_killed_turn_is_not_blamed_on_the_next_prompt(launch, world, model):
    session = await (editor := await launch()).new()
    model.script(say("Half") + stall(), "Again.")
    session.start("Go.")
    await session.shows("Half")
    await editor.kill()
    await world.arun("chat", "--session", session.id, "Once more")
    assert "its process ended" in (await (await launch()).load(session.id)).shown
