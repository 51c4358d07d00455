"""What a provider's faults, a cancel or a kill leave in the session. The model server checks each request."""

import pytest
from acp import RequestError

from tests.support.acp import HOLD
from tests.support.model import call, drop, fail, raw, say, stall, stop, stream_error, think
from tests.support.world import until

DIALECTS = ["openai", "anthropic", "responses"]
WAIT = "touch began; while kill -0 $PPID; do sleep 0.05; done"


@pytest.fixture(params=DIALECTS)
def dialect(request, world):
    world.use(request.param)
    return request.param


async def test_a_call_whose_arguments_were_cut_off_never_runs(model, world, dialect, editor):
    model.script(call("shell", '{"command": "touch made') + stop("output_limit"))
    model.otherwise = "Sorry."
    session = await editor.new()
    await session.prompt("Go")
    await session.prompt("Go on")
    assert not world.exists("made") and not editor.questions
    assert session.calls[0]["status"] == "failed" and model.last.results[0]


@pytest.mark.parametrize("ending", ["cancel", "kill"])
async def test_every_call_has_a_result_after_a_cancel_or_a_kill(model, world, dialect, launch, ending):
    editor = await launch()
    model.script(
        call("glob", pattern="*") + call("shell", command=WAIT) + call("shell", command="touch late")
    )
    session = await editor.new()
    running = session.start("Go")
    await until(lambda: world.exists("began"))
    if ending == "cancel":
        await session.cancel()
        assert (await running).stop == "cancelled"
    else:
        await editor.kill()
        session = await (await launch(answer=HOLD)).load(session.id)
    model.script("Back.")
    assert (await session.prompt("Again")).stop == "end_turn"
    assert len(model.last.results) == 3 and not world.exists("late")
    assert [entry["status"] for entry in session.calls] == ["completed", "failed", "failed"]


async def test_a_cancel_in_the_middle_of_reasoning_leaves_a_valid_history(model, dialect, editor):
    model.script(think("Unsigned so far") + stall(), "Back.")
    session = await editor.new()
    running = session.start("Go")
    await until(lambda: session.thoughts)
    await session.cancel()
    await running
    assert (await session.prompt("Again")).text == "Back."


async def test_reasoning_goes_back_byte_for_byte_after_a_restart(model, world, dialect, launch):
    thought = " Spaces,\r\n\ttabs and é 日本 🎉 \n"
    model.script(think(thought[:9], thought[9:]) + call("shell", command="touch made"), "Done.")
    editor = await launch(answer=HOLD)
    session = await editor.new()
    session.start("Go")
    await editor.question()
    await editor.kill()
    await (await (await launch()).load(session.id)).shows("Done.")
    assert [text for message in model.last.messages for text, _ in message.thoughts] == [thought]


async def test_an_error_inside_a_200_stream_is_an_error(model, dialect, editor):
    model.script(say("Half") + stream_error("the prompt broke a rule"), "Back.")
    session = await editor.new()
    with pytest.raises(RequestError, match="the prompt broke a rule"):
        await session.prompt("Go")
    assert (await session.prompt("Again")).text == "Back."


async def test_a_retry_after_a_broken_stream_repeats_no_text(model, dialect, launch):
    model.script(say("One two ") + drop())
    model.otherwise = lambda request: "three." if "One two" in request.text else say("One two ", "three.")
    session = await (await launch()).new()
    assert (await session.prompt("Count")).text == "One two three."
    assert (await (await launch()).load(session.id)).text == "One two three."


async def test_an_empty_stream_fails_after_bounded_retries(model, world, launch):
    world.configure("[network]\nretries = 1\n")
    model.otherwise = raw("")
    with pytest.raises(RequestError):
        await (await (await launch()).new()).prompt("Go")
    assert len(model.requests) == 2


async def test_an_empty_reply_leaves_a_valid_history(model, world, dialect, launch):
    world.configure("[network]\nretries = 0\n")
    model.script(call("glob", pattern="*"), say())
    model.otherwise = "Back."
    session = await (await launch()).new()
    await session.editor.request(
        "session/prompt", sessionId=session.id, prompt=[{"type": "text", "text": "Go"}]
    )
    assert (await session.prompt("Again")).text == "Back."


async def test_a_short_rate_limit_is_announced_and_a_long_one_fails_at_once(model, editor):
    model.script(fail(429, "slow down", {"retry-after": "0"}), "Hello.")
    session = await editor.new()
    turn = await session.prompt("Hi")
    assert turn.text == "Hello." and "retry" in turn.notices.lower()
    model.script(fail(429, "quota", {"retry-after": "7200"}))
    with pytest.raises(RequestError, match="2 h"):
        await session.prompt("More")
    assert len(model.requests) == 3


async def test_cancel_ends_the_wait_for_a_retry(model, editor):
    model.script(fail(429, "slow down", {"retry-after": "50"}))
    session = await editor.new()
    running = session.start("Hi")
    await until(lambda: session.notices, "the announcement")
    await session.cancel()
    assert (await running).stop == "cancelled"
