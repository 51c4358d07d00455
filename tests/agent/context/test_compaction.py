import asyncio

import acp
import pytest

from tests.support.acp import ALLOW, ALWAYS, HOLD
from tests.support.model import Gate, call, fail, say, stop
from tests.support.world import until

SUMMARY = "notes from which"  # in the summariser's system prompt
FILLER = "filler " * 600


async def long_session(editor, model, turns=12):
    session = await editor.new()
    for number in range(turns):
        model.script(f"Answer {number}. {FILLER}")
        await session.prompt(f"Question {number}.")
    return session


def boundaries(world):
    return len(world.sql("SELECT 1 FROM events WHERE kind = 'compacted'"))


async def test_compress_leaves_under_a_third_and_survives_a_restart(launch, model, world):
    editor = await launch()
    session = await long_session(editor, model, 20)
    before = len(model.last.text)
    await session.prompt("/title my project")
    model.aside("THE SUMMARY", marker=SUMMARY)
    assert "my project #2" in (await session.prompt("/compress the parser")).text
    assert "the parser" in model.asides[-1].system and "Question 0." in model.asides[-1].text
    await editor.kill()

    again = await (await launch()).load(session.id)
    assert "Answer 0." in again.text
    model.script("Back.")
    await again.prompt("Go on.")
    assert "THE SUMMARY" in model.last.text and "Answer 19." in model.last.text
    assert "Answer 0." not in model.last.text and len(model.last.text) < before / 3
    assert str(world.root) in model.last.news


async def test_every_name_of_a_line_leads_to_its_newest(editor, model, world):
    session = await long_session(editor, model)
    await session.prompt("/title my project")
    await session.prompt("/compress")
    for _ in range(8):
        model.script(FILLER)
        await session.prompt("More.")
    await session.prompt("/compress")
    assert [(s.session_id, s.title) for s in await editor.sessions()] == [(session.id, "my project #3")]
    ids = [name for (name,) in world.sql("SELECT name FROM names WHERE is_id")]
    assert len(ids) == 3
    for name in (*ids, "my project", "my project #2"):
        assert (await editor.request("_baton/find", name=name))["result"]["title"] == "my project #3"


@pytest.mark.parametrize("step", [fail(400, "no"), say("  "), say("Half") + stop("output_limit")])
async def test_a_failed_summary_stores_no_boundary(editor, model, world, step):
    session = await long_session(editor, model, 6)
    model.aside(step, marker=SUMMARY)
    model.aside_otherwise = step
    with pytest.raises(acp.RequestError, match="summary failed"):
        await session.prompt("/compress")
    model.script("Fine.")
    await session.prompt("Go on.")
    assert boundaries(world) == 0 and "Answer 0." in model.last.text


async def test_an_interrupted_summary_stores_no_boundary(editor, model, world):
    session = await long_session(editor, model, 6)
    model.aside(say("Half") + (gate := Gate()), marker=SUMMARY)
    compressing = session.start("/compress")
    await until(lambda: gate.reached)
    await session.cancel()
    assert (await compressing).stop == "cancelled" and boundaries(world) == 0


async def test_a_refusal_for_length_is_recovered_from(editor, model, world):
    session = await long_session(editor, model)
    model.script(fail(400, "This model's maximum context length is 9000 tokens."), "It fits now.")
    turn = await session.prompt("One more.")
    assert turn.stop == "end_turn" and "It fits now." in turn.text
    assert boundaries(world) == 1 and "One more." in model.last.prompts[-1] + model.last.news


async def test_a_waiting_approval_the_plan_a_grant_and_a_follower_carry_over(launch, model, world):
    first = await launch(answer=ALWAYS)
    session = await long_session(first, model, 8)
    steps = [{"content": "Ship it", "status": "pending"}]
    model.script(call("update_plan", steps=steps) + call("shell", command="mkdir a"), "Made.")
    await session.prompt("Begin.")
    await first.question()
    first.answer = HOLD
    model.script(call("write_file", path="new.txt", content="hello\n"))
    session.start("Write.")
    await first.question()
    await first.kill()

    second, third = await launch(answer=HOLD), await launch(answer=HOLD)
    again, follower = await second.load(session.id), await third.load(session.id)
    await again.prompt("/compress")
    await second.kill()
    model.script(call("shell", command="mkdir b"), "All done.")
    (await third.question()).answer(ALLOW)
    await follower.shows("All done.")
    assert boundaries(world) == 1 and world.read("new.txt") == "hello\n" and world.exists("b")
    assert "Ship it" in model.last.text and len(third.questions) == 1


async def test_500_turns_in_a_small_window(launch, model, world):
    world.configure("[providers.openai]\ncontext_window = 12000\n")
    world.write("a.txt", "some text\n" * 20)
    session = await (await launch()).new()
    for number in range(500):
        reading = [call("read_file", path="a.txt") + call("read_file", path="a.txt")] * (number % 3 == 0)
        model.script(*reading, f"Answer {number}. " + "word " * 60)
        assert (await asyncio.wait_for(session.prompt(f"Question {number}."), 30)).stop == "end_turn"
        assert f"Question {number}." in model.last.text and len(model.last.text) < 12000 * 4
        del model.requests[:-1]
    assert boundaries(world) >= 5
    again = await (await launch()).load(session.id)
    typed, text = again.typed, again.text
    assert all(f"Question {n}." in typed and f"Answer {n}." in text for n in range(500))
