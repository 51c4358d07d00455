"""A review of 300 hunks in 50 files: how soon it opens in the terminal and over LSP, and what a key then costs."""

import asyncio
import statistics
import tempfile
import time

from bench.terminal import terminal
from tests.lsp.agent import Agent
from tests.lsp.editor import Editor
from tests.support.model import ScriptedModel, Step, call
from tests.support.world import World, until

FILES, HUNKS_A_FILE, _LINES, _RUNS = 50, 6, 300, 3
_SIZE = f"{FILES * HUNKS_A_FILE} hunks in {FILES} files"
_NAMES = [f"module_{number}.py" for number in range(FILES)]
_CHANGED = range(20, _LINES, _LINES // HUNKS_A_FILE)


def _line(number: int, function: str = "compute") -> str:
    return f"    value_{number} = {function}(items, {number})\n"


def _proposal(world: World) -> Step:
    old = "".join(map(_line, range(1, _LINES)))
    new = "".join(_line(n, "measure" if n in _CHANGED else "compute") for n in range(1, _LINES))
    for name in _NAMES:
        world.write(name, f"def main(items):\n{old}")
    calls = [call("edit_file", path=name, old_text=old, new_text=new) for name in _NAMES]
    return sum(calls[1:], calls[0])


def _since_proposed(world: World, shown: float) -> float:
    ((stored,),) = world.sql("SELECT max(at) FROM events WHERE kind = 'proposed'")
    return shown - stored


def _terminal(world: World) -> dict[str, float]:
    with terminal([], world.env, world.root) as screen:
        screen.seconds_to("❯")
        # The model takes its time, as a dialog waits for the keys to rest.
        world.model.script(lambda _: time.sleep(1) or _proposal(world))
        screen.seconds_to("hunk by hunk", "Rename\r")
        opened = _since_proposed(world, time.time())
        screen.seconds_to("reject", "\x1b[A\r")
        keys = []
        for _ in range(20):
            time.sleep(0.1)
            screen.drain()
            keys.append(screen.seconds_to("\x1b[?2026l", "y"))  # the end of the next frame
    return {
        f"terminal opens {_SIZE}, ms": opened,
        "terminal, a key to the next hunk, ms": statistics.median(keys),
    }


async def _lsp(world: World) -> dict[str, float]:
    proposal = _proposal(world)
    editor, agent = await Editor(world, checked=False).start(), await Agent(world).start()
    arrivals = []
    try:
        file = editor.open(_NAMES[0])
        await editor.holds(file, False)

        def notice(_: object) -> None:
            if sum(map(len, editor.diagnostics.values())) == FILES * HUNKS_A_FILE:
                arrivals.append(time.time())

        editor.on_message = notice
        await agent.begin(proposal)
        await until(lambda: arrivals)
        editor.on_message, began = None, time.perf_counter()
        action = await file.action(_CHANGED[0], "Accept hunk")
        offered = time.perf_counter()
        await editor.run(action)
        return {
            f"LSP shows {_SIZE}, ms": _since_proposed(world, arrivals[0]),
            "LSP, its code actions, ms": offered - began,
            "LSP, accepting one of its hunks, ms": time.perf_counter() - offered,
        }
    finally:
        await agent.close()
        await editor.close()


def measure() -> dict[str, float]:
    rounds = []
    for _ in range(_RUNS):
        figures: dict[str, float] = {}
        for surface in (_terminal, lambda world: asyncio.run(_lsp(world))):
            with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
                world = World(folder, model)
                world.configure("[providers.openai]\ncontext_window = 1000000\n")
                figures |= surface(world)
        rounds.append(figures)
    return {label: 1000 * statistics.median(one[label] for one in rounds) for label in rounds[0]}
