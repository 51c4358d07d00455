"""Cancelling, queueing, steering and the ways that a turn ends."""

import asyncio

import pytest
from acp import RequestError

from tests.support.model import Gate, call, say, stall, stop, usage
from tests.support.world import until


@pytest.mark.parametrize("said", ["", "Partial"])
async def test_cancel_ends_a_stalled_reply_and_keeps_what_was_said(model, editor, said):
    gate = stall()
    model.script(say(said) + gate, "Back.")
    session = await editor.new()
    running = session.start("Go")
    await until(lambda: gate.reached and session.text == said)
    await session.cancel()
    assert (await running).stop == "cancelled"
    assert (await session.prompt("Again")).text == "Back."
    assert said in "".join(model.last.replies) and "Go" in model.last.prompts[0]


async def test_a_cancel_straight_after_its_prompt_is_not_lost(model, editor):
    model.otherwise = stall()
    session = await editor.new()
    running = session.start("Go")
    for _ in range(5):  # until the prompt is written, and no longer
        await asyncio.sleep(0)
    await session.cancel()
    assert (await running).stop == "cancelled"


async def test_a_cancel_with_nothing_running_does_not_touch_the_next_turn(model, editor):
    model.script("One.", "Two.")
    session = await editor.new()
    for _ in range(2):
        await session.cancel()
        assert (await session.prompt("Go")).stop == "end_turn"


async def test_cancelling_the_request_cancels_the_turn(model, editor):
    model.script(say("Working") + stall(), "Back.")
    session = await editor.new()
    running = session.start("Go")
    await session.shows("Working")
    running.cancel()  # the SDK sends $/cancel_request
    await asyncio.wait([running])
    assert (await session.prompt("Again")).text == "Back."


async def test_prompts_sent_mid_turn_wait_in_order(model, editor):
    gate = Gate()
    model.script(say("Looking.") + gate + call("glob", pattern="*"), "One.", "Two.", "Three.")
    session = await editor.new()
    turns = [session.start("first")]
    await session.shows("Looking.")
    turns += [session.start("second"), session.start("third")]
    await session.stores("third")
    gate.open()
    assert [turn.stop for turn in await asyncio.gather(*turns)] == ["end_turn"] * 3
    assert [request.prompts[-1] for request in model.requests] == ["first", "first", "second", "third"]


async def test_a_steer_joins_the_running_turn_at_its_next_step(model, world, editor):
    gate = Gate()
    model.script(say("Looking.") + gate + call("glob", pattern="*"), "Changed course.")
    session = await editor.new()
    running = session.start("first")
    await session.shows("Looking.")
    steering = session.start("use tabs", steer=True)
    await session.stores("use tabs")
    gate.open()
    assert [turn.stop for turn in await asyncio.gather(running, steering)] == ["end_turn"] * 2
    assert len(model.requests) == 2 and "use tabs" in model.last.messages[-1].text


async def test_a_steer_that_finds_no_further_step_is_still_answered(model, editor):
    gate = Gate()
    model.script(say("All done.") + gate, "Tabs it is.")
    session = await editor.new()
    running = session.start("first")
    await session.shows("All done.")
    steering = session.start("use tabs", steer=True)
    await session.stores("use tabs")
    gate.open()
    await running
    assert (await steering).text.endswith("Tabs it is.")


async def test_cancel_answers_queued_prompts_too(model, editor):
    model.script(say("Working") + stall())
    session = await editor.new()
    running = session.start("first")
    await session.shows("Working")
    queued = session.start("second")
    await session.stores("second")
    await session.cancel()
    assert [turn.stop for turn in await asyncio.gather(running, queued)] == ["cancelled"] * 2
    assert len(model.requests) == 1


async def test_the_step_limit_ends_the_turn_and_the_session_goes_on(model, world, launch):
    world.configure("[agent]\nmax_steps = 3\n")
    model.script(*(call("glob", pattern=f"*.{n}") for n in range(3)), "Carried on.")
    session = await (await launch()).new()
    assert (await session.prompt("Go")).stop == "max_turn_requests" and len(model.requests) == 3
    assert (await session.prompt("Go on")).text == "Carried on."


@pytest.mark.parametrize(("reason", "reported"), [("output_limit", "max_tokens"), ("refusal", "refusal")])
async def test_the_providers_reason_for_stopping_is_reported(model, editor, reason, reported):
    model.script(say("Half") + stop(reason))
    assert (await (await editor.new()).prompt("Go")).stop == reported


async def test_usage_is_reported(model, editor):
    model.script(say("Hello.") + usage(1200, 34))
    update = (await (await editor.new()).prompt("Hi")).of("usage_update")[-1]
    assert update["used"] == 1234 and update["size"] > 1234


async def test_one_process_runs_sessions_in_several_roots_at_once(model, world, editor):
    other, gate = world.repository("other"), Gate()
    model.script(gate + call("write_file", path="mark", content="a"), "A.", marker="alpha")
    model.script(call("write_file", path="mark", content="b"), "B.", marker="beta")
    running = (await editor.new()).start("alpha")
    assert (await (await editor.new(other)).prompt("beta")).text == "B."
    gate.open()
    assert (await running).text == "A."
    assert (world.read("mark"), world.read(other / "mark")) == ("a", "b")


async def test_loading_again_mid_turn_disturbs_nothing(model, editor):
    gate = Gate()
    model.script(say("Half,") + gate + say(" whole."))
    session = await editor.new()
    running = session.start("Go")
    await session.shows("Half,")
    session.updates.clear()
    await editor.load(session.id)
    gate.open()
    assert (await running).stop == "end_turn" and session.text == "Half, whole."


async def test_a_session_that_another_process_is_running_cannot_be_deleted(model, launch):
    model.script(say("Working") + stall())
    session = await (await launch()).new()
    session.start("Go")
    await session.shows("Working")
    other = await launch()
    with pytest.raises(RequestError, match="running"):
        await other.sdk.delete_session(session_id=session.id)
    assert len(await other.sessions()) == 1


async def test_a_refused_turn_is_left_out_of_later_requests(model, editor):
    model.script("Hello.", call("glob", pattern="*"), say("Half") + stop("refusal"), "Gladly.")
    session = await editor.new()
    for prompt in ("Hi", "Something odd", "Something else"):
        await session.prompt(prompt)
    assert model.last.prompts == ["Hi", "Something else"] and not model.last.all_results


async def test_links_reach_the_model_and_the_replay_unspoilt(model, world, launch):
    web, file = "https://git.example/api/a%2Fb?q=x%26y", "file:///C%23/my%20notes.md"
    model.script("Seen.")
    session = await (await launch()).new()
    await session.prompt(
        "Look", *({"type": "resource_link", "uri": uri, "name": "it"} for uri in (web, file))
    )
    assert web in str(model.last.body) and "/C#/my notes.md" in str(model.last.body)
    loaded = await (await launch()).load(session.id)
    links = [u["content"] for u in loaded.updates if u["sessionUpdate"] == "user_message_chunk"][1:]
    assert [link["uri"] for link in links] == [web, file] and links[1]["name"] == "my notes.md"
