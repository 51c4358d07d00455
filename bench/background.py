"""Background tasks: how soon one starts, the memory of twenty, and how soon the list shows a change."""

import json
import tempfile
import time
from statistics import median

from tests.support.model import Gate, ScriptedModel, say
from tests.support.steps import write
from tests.support.tasks import worker_pids
from tests.support.world import World, wait_until

_AT_ONCE = 20


def _start(world: World, number: int, gate: Gate) -> tuple[str, float]:
    """The task's id, and the milliseconds that the whole command took. It edits a file, and then waits."""
    prompt = f"job {number}."
    world.model.script(write(f"file{number}.py"), gate + say("Done."), marker=prompt)
    began = time.perf_counter()
    done = world.run("chat", "--background", prompt)
    took = (time.perf_counter() - began) * 1000
    assert done.returncode == 0, done.stderr
    wait_until(lambda: gate.reached)
    return done.stdout.strip(), took


def _list_delays(world: World, gates: dict[str, Gate]) -> list[float]:
    """From the storing of each turn's end to the line of `baton tasks --watch` that shows it."""
    lines, delays = world.start("tasks", "--watch", "--json").stdout, []
    lines.readline()
    for name, gate in gates.items():
        gate.open()
        while not any(row["sessionId"] == name and row["endedAt"] for row in json.loads(lines.readline())):
            pass
        shown = time.time()
        ((stored,),) = world.sql("SELECT at FROM events WHERE session = ? AND kind = 'turn_ended'", name)
        delays.append((shown - stored) * 1000)
    return delays


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(key=None, check=False) as model:
        world, gates, times = World(folder, model), {}, []
        try:
            for number in range(_AT_ONCE):
                name, took = _start(world, number, gate := Gate())
                gates[name] = gate
                times.append(took)
            kilobytes = int(world.execute("ps", "-o", "rss=", "-p", *worker_pids(world)).stdout)
            return {
                "start a task and its process, ms": times[0],
                "start a task, process up, ms": median(times[1:]),
                f"{_AT_ONCE} tasks at once, MB": kilobytes / 1000,
                "a change shows in the list, ms": median(_list_delays(world, gates)),
            }
        finally:
            world.run("gateway", "stop")
            world.close()


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{name}: {figure:,.1f}")
