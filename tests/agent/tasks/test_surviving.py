"""A turn outlives its window if another follows it or the user says so. Otherwise it says why it stopped."""

import signal

import pytest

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


@pytest.mark.parametrize("end", ["quit", "SIGHUP", "SIGKILL"])
async def test_a_follower_goes_on_and_the_command_does_not_run_again(launch, world, model, end):
    session = await (editor := await launch()).new()
    model.script(shell("echo $$ >> runs; echo begun; sleep 600"), write("c.py"), "All done.")
    session.start("Go.")
    await begun(session)
    follower = await followed(launch, world, session)
    if end == "SIGHUP":
        editor.process.send_signal(signal.SIGHUP)
    else:
        await (editor.quit() if end == "quit" else editor.kill())
    await follower.shows("All done.")
    (pid,) = world.read("runs").split()
    await until(lambda: not is_running(int(pid)))
    assert world.read("c.py") == "new\n"
    assert "it may have had effects" in model.last.text and "cut off" not in follower.shown


async def test_a_turn_that_kills_each_process_stops_at_the_third(launch, world, model):
    session = await (await launch()).new()
    model.script((gate := Gate()) + shell("kill -9 $PPID"), *[shell("kill -9 $PPID")] * 2)
    session.start("Go.")
    await until(lambda: gate.reached)
    followers = [await (await launch()).load(session.id) for _ in range(3)]
    gate.open()
    await until(lambda: has(world, session.id, "turn_ended"))
    assert "3 processes in a row" in str(world.sql("SELECT body FROM events WHERE kind = 'turn_ended'"))

    def living():
        return [one for one in followers if is_running(one.editor.process.pid)]

    await until(lambda: len(living()) == 1, "the third process to be gone")
    (survivor,) = living()
    await survivor.shows("3 processes in a row ended")
    assert len(model.requests) == 3


async def test_opening_a_killed_turn_later_does_not_run_it(launch, world, model):
    session = await (editor := await launch()).new()
    model.script(say("Half") + stall())
    session.start("Go.")
    await session.shows("Half")
    await editor.kill()
    await (await (await launch()).load(session.id)).shows("its process ended")
    assert len(model.requests) == 1


async def test_a_kill_between_turns_does_not_silently_lose_a_jobs_writes(launch, world, model):
    session = await (editor := await launch(answer=HOLD)).new(mode="draft")
    model.script(shell("while true; do date +%N > stamp.txt; sleep 0.1; done", background=True), "Begun.")
    session.start("Go.")
    await editor.question()
    await until(lambda: has(world, session.id, "turn_ended"))
    await editor.kill()
    for _ in range(2):
        model.script("Nothing.")
        await world.arun("chat", "--mode", "draft", "--session", session.id, "More")
    lost = "may lack what a background command last wrote"
    assert (
        lost in (await world.arun("tasks", "review", session.id)).stdout and model.last.text.count(lost) == 1
    )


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
