"""A wall clock that jumps. Order comes from the store's sequence, and waits from the monotonic clock."""

import pytest

from tests.cli.manage.seeding import DAY, ok
from tests.support.acp import ALLOW, HOLD, with_prelude
from tests.support.model import Gate, call, say


@pytest.fixture
def clock(world):
    """Setting the machine's clock would disturb everything else, so the server reads an offset from a file."""
    path = world.write(world.folder / "offset", "0")

    class Clock:
        command = with_prelude(
            f"import pathlib, time\nreal, offset = time.time, pathlib.Path({str(path)!r})\n"
            "time.time = lambda: real() + float(offset.read_text())"
        )

        def jump(self, days):
            world.write(path.with_suffix(".new"), str(days * DAY)).replace(path)

    return Clock()


@pytest.mark.parametrize("days", [-3650, 3650])
async def test_a_jump_ends_no_wait_and_reorders_nothing(world, model, launch, clock, days):
    editor = await launch(command=clock.command, answer=HOLD)
    session, gate = await editor.new(), Gate()
    model.script(say("One, ") + gate + call("shell", command="sleep 0.3; echo ran >> log"), "two.", " Three.")
    turn = session.start("First.")
    await session.shows("One")
    clock.jump(days)
    gate.open()
    question = await editor.question()
    clock.jump(-days)
    question.answer(ALLOW)
    assert (await turn).stop == "end_turn" and world.read("log") == "ran\n"
    await session.prompt("Second.")
    replayed = await (await launch()).load(session.id)
    assert (replayed.typed, replayed.text) == ("First.Second.", "One, two. Three.")
    assert session.id in ok(world.run("sessions", "list"))


@pytest.mark.parametrize("days", [(3650, 0), (0, -1)])
async def test_the_latest_session_is_the_one_used_last(world, model, launch, clock, days):
    model.otherwise, editor, sessions = "Fine.", await launch(command=clock.command), []
    for offset in days:
        clock.jump(offset)
        sessions.append(await editor.new())
        await sessions[-1].prompt("Hi")
    assert (await editor.request("_baton/find", name="latest"))["result"]["sessionId"] == sessions[-1].id
