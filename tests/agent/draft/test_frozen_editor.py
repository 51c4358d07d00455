"""A hunk that waits for a frozen editor does not keep its turn from being cancelled."""

import asyncio

import pytest

from tests.support.acp import REJECT
from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ, offered
from tests.support.model import Gate, say
from tests.support.steps import shell, turn
from tests.support.world import until


@pytest.mark.parametrize("meanwhile", ["thinks", "has replied", "runs a command"])
async def test_cancel_ends_the_turn_and_the_hunks_stay_in_the_draft(launch, model, world, meanwhile):
    editor = await launch(answer=REJECT, buffers={str(world.path("a.py")): BODY})
    session, frozen, gate = await editor.new(mode="draft"), asyncio.Event(), Gate()
    await turn(session, READ, FIRST + LAST)

    async def freeze(*_):
        frozen.set()
        await asyncio.Future()

    editor.write_buffer, healthy = freeze, editor.write_buffer
    model.script(
        shell("echo $((6 * 7))x; sleep 600") if meanwhile == "runs a command" else gate + say("Over.")
    )
    running = session.start("More.")
    await until(lambda: gate.reached or "42x" in str(session.calls))
    world.start("approvals", "accept", offered(world)["id"])
    await editor.until(frozen.is_set, "the write")
    if meanwhile == "has replied":
        gate.open()
        await session.shows("Over.")
    await session.cancel()
    await running
    assert world.read("a.py") == BODY
    editor.write_buffer = healthy
    await session.prompt("/accept")
    assert world.read("a.py") == BOTH
