"""Two editors with one session open: both follow it, either acts, and turns never interleave."""

import asyncio

import pytest

from tests.support.acp import ALLOW, ALWAYS, HOLD, REJECT
from tests.support.model import Gate, call, say, stall
from tests.support.world import until


@pytest.fixture
async def pair(model, launch):
    first, second = await asyncio.gather(launch(answer=HOLD), launch(answer=HOLD))
    model.script("Hello.")
    here = await first.new()
    await here.prompt("Hi")
    return here, await second.resume(here.id)


async def test_each_follows_the_other_live_and_the_history_is_shared(model, pair):
    for speaker, follower, word in ((*pair, "one"), (*reversed(pair), "two")):
        gate = Gate()
        model.script(say(f"Half of {word},") + gate + say(f" rest of {word}."))
        running = speaker.start(f"Say {word}")
        await follower.shows(f"Half of {word},")
        assert follower.typed == f"Say {word}"
        gate.open()
        await running
        await follower.shows(f"Half of {word}, rest of {word}.")
    assert model.last.prompts == ["Hi", "Say one", "Say two"]
    assert [session.text.count("Half of") for session in pair] == [2, 2]


async def test_loading_mid_reply_shows_every_word_once(model, launch):
    first, second = await launch(), await launch()
    words, gate = [f"{n} " for n in range(200)], Gate()
    model.script(say(*words[:199], pause=0.003) + gate + say(words[199]))
    session = await first.new()
    running = session.start("Count")
    await session.shows("10 ")
    follower = await second.load(session.id)
    gate.open()
    await running
    await follower.shows("199 ")
    assert follower.text == "".join(words)


async def test_prompts_sent_at_once_become_whole_turns(model, pair):
    model.otherwise = lambda request: (
        call("glob", pattern="*") if request.messages[-1].role == "user" else f"Re: {request.prompts[-1]}"
    )
    prompts = [
        (session, f"prompt {side}{n}") for n in range(3) for side, session in zip("ab", pair, strict=True)
    ]
    turns = await asyncio.gather(*(session.prompt(text) for session, text in prompts))
    assert all(turn.text.count(f"Re: {text}") == 1 for turn, (_, text) in zip(turns, prompts, strict=True))
    roles = [message.role for message in model.last.messages]
    assert roles[-24:] == ["assistant", "user", "assistant", "tool"] * 6


async def test_either_can_cancel(model, pair):
    here, there = pair
    model.script(say("Working") + stall(), "Next.")
    running = here.start("Go")
    await there.shows("Working")
    await there.cancel()
    assert (await running).stop == "cancelled"
    assert (await there.prompt("Again")).stop == "end_turn"


async def test_either_can_answer_and_the_other_question_goes_away(model, world, pair):
    here, there = pair
    model.script(call("shell", command="touch made"), "Done.")
    running = here.start("Go")
    mine, theirs = await here.editor.question(), await there.editor.question()
    theirs.answer(ALLOW)
    assert (await running).calls[0]["status"] == "completed" and world.exists("made")
    await until(lambda: mine.withdrawn, "the withdrawal")


async def test_the_first_answer_wins_and_a_late_one_grants_nothing(model, world, pair):
    here, there = pair
    there.editor.heeds_withdrawals = False
    model.script(call("shell", command="touch made"), "Done.", call("shell", command="touch made"), "Done.")
    running = here.start("Go")
    mine, theirs = await here.editor.question(), await there.editor.question()
    mine.answer(REJECT)
    await running
    theirs.answer(ALWAYS)
    there.editor.answer = REJECT
    await there.prompt("Again")
    assert len(there.editor.questions) == 2 and not world.exists("made")


@pytest.mark.parametrize("leaving", ["close", "quit"])
async def test_a_follower_that_leaves_cancels_nothing(model, pair, leaving):
    here, there = pair
    gate = Gate()
    model.script(say("Working") + gate + say(" on."))
    running = here.start("Go")
    await there.shows("Working")
    await (there.close() if leaving == "close" else there.editor.quit())
    gate.open()
    turn = await running
    assert (turn.stop, turn.text) == ("end_turn", "Working on.")


async def test_a_prompt_queued_behind_a_process_that_dies_still_runs(model, pair):
    here, there = pair
    model.script(say("Working") + stall(), " on.", "Taken over.")
    here.start("Go")
    await there.shows("Working")
    queued = there.start("Next in line")
    await there.stores("Next in line")
    await here.editor.kill()
    assert (await queued).text.endswith("Taken over.")


async def test_mode_and_title_changes_reach_the_other(pair):
    here, there = pair
    await here.set_mode("plan")
    await here.editor.sdk.set_session_title(session_id=here.id, title="Renamed")
    await until(lambda: "plan" in [u["currentModeId"] for u in there.of("current_mode_update")], "the mode")
    await until(lambda: "Renamed" in [u.get("title") for u in there.of("session_info_update")], "the title")


async def test_processes_that_start_together_share_one_new_store(model, launch):
    model.otherwise = "Hello."

    async def work():
        session = await (await launch()).new()
        await session.prompt("Hi")
        return session

    sessions = await asyncio.gather(*(work() for _ in range(4)))
    assert {s.session_id for s in await sessions[0].editor.sessions()} == {s.id for s in sessions}
