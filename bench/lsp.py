"""`baton lsp`: how soon another process's proposal is shown, and what typing and idling cost."""

import asyncio
import statistics
import sys
import tempfile
import time

from bench.agent import cpu_seconds
from tests.lsp.agent import Agent, Turn, edits
from tests.lsp.editor import Editor, File
from tests.support.model import ScriptedModel
from tests.support.world import World

LINES, HUNKS = 10_000, 50
_PROPOSALS, _KEYSTROKES, _IDLE_SECONDS = 15, 200, 10
_TEXT = "".join(f"line {number}\n" for number in range(LINES))


async def _proposal(
    world: World, agent: Agent, editor: Editor, file: File, lines: range
) -> tuple[float, Turn]:
    """From the time that the agent stored it to the arrival of its diagnostics."""
    arrived = asyncio.get_running_loop().create_future()

    def notice(message: dict) -> None:
        if editor.diagnostics.get(file.uri) and not arrived.done():
            arrived.set_result(time.time())

    editor.on_message = notice
    turn = await agent.begin(edits(file.path.name, *lines))
    shown = await asyncio.wait_for(arrived, 30)
    editor.on_message = None
    ((stored,),) = world.sql("SELECT at FROM events WHERE session = ? AND kind = 'proposed'", turn.session)
    return (shown - stored) * 1000, turn


async def _reject(file: File, line: int, turn: Turn) -> None:
    await file.choose(line, "Reject all")
    await turn.told()
    await file.marked()


async def _typing(editor: Editor, file: File, text: str, whole: bool = False) -> float:
    """The server's CPU time for a keystroke, with all that it does when the typing pauses."""
    await file.server_copy()
    await asyncio.sleep(0.3)
    before = cpu_seconds(editor.process.pid)
    for number in range(_KEYSTROKES):
        file.splice(*((0, 1, "") if number % 2 else (0, 0, text)), send=False)
        file.flush(whole=whole)
        await asyncio.sleep(0.2 if number % 20 == 19 else 0.01)
    return (cpu_seconds(editor.process.pid) - before) * 1000 / _KEYSTROKES


async def _idle(editor: Editor) -> float:
    await asyncio.sleep(0.5)
    before = cpu_seconds(editor.process.pid)
    await asyncio.sleep(_IDLE_SECONDS)
    return (cpu_seconds(editor.process.pid) - before) / _IDLE_SECONDS * 100


async def _measure(world: World) -> dict[str, float]:
    world.write("small.py", _TEXT[: _TEXT.index("line 200\n")])
    world.write("large.py", _TEXT)
    began = time.perf_counter()
    editor = await Editor(world, checked=False).start()
    figures = {"start, to the reply to initialize, ms": (time.perf_counter() - began) * 1000}
    agent = await Agent(world).start()
    try:
        small, large = editor.open("small.py"), editor.open("large.py")
        delays = []
        for _ in range(_PROPOSALS):
            delay, turn = await _proposal(world, agent, editor, small, range(5, 6))
            delays.append(delay)
            await _reject(small, 5, turn)
        figures["another process's first proposal on screen, ms"] = delays[0]
        figures["another process's proposal on screen, ms"] = statistics.median(delays)

        size = f"{HUNKS} hunks in {LINES:,} lines"
        delay, turn = await _proposal(world, agent, editor, large, range(100, LINES, LINES // HUNKS))
        figures[f"proposal on screen, {size}, ms"] = delay
        if sys.platform == "linux":
            figures[f"keystroke, {size}, ms of CPU"] = await _typing(editor, large, "x")
            figures[f"keystroke that moves every hunk, {size}, ms of CPU"] = await _typing(
                editor, large, "\n"
            )
            figures[f"keystroke sent as the whole text, as by Neovim, {size}, ms of CPU"] = await _typing(
                editor, large, "\n", whole=True
            )
        times = []
        for _ in range(100):
            began = time.perf_counter()
            assert await large.actions(5100)
            times.append((time.perf_counter() - began) * 1000)
        figures[f"code-action request, {size}, ms"] = statistics.median(times)
        action, began = await large.action(5100, "Accept hunk"), time.perf_counter()
        await editor.run(action)
        figures[f"accept a hunk for another process, {size}, ms"] = (time.perf_counter() - began) * 1000
        await _reject(large, 100, turn)
        if sys.platform == "linux":
            figures["keystroke with nothing waiting, ms of CPU"] = await _typing(editor, large, "x")
            figures["idle, % of a core"] = await _idle(editor)
        return figures
    finally:
        await asyncio.gather(agent.close(), editor.close())


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        return asyncio.run(_measure(World(folder, model)))


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{figure:9.2f}  {name}")
