"""The terminal on a real pty: time to its prompt, beside `hermes sessions list`, and the cost of streaming."""

import fcntl
import json
import os
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import sessions
from tests.support.model import ScriptedModel, say
from tests.support.world import BATON, PATIENCE, World

_RUNS = 5
_PROMPT = "❯"
_CHUNKS = ("Some **bold** ", "and `code` ", "in a sentence.\n", "```python\n", "x = f(1)  # one\n", "```\n")


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def drain(self) -> None:
        while select.select([self._descriptor], [], [], 0)[0]:
            os.read(self._descriptor, 1 << 16)

    def seconds_to(self, wanted: str, typed: str = "") -> float:
        start, seen = time.perf_counter(), b""
        os.write(self._descriptor, typed.encode())
        while wanted.encode() not in seen:
            assert select.select([self._descriptor], [], [], PATIENCE)[0], f"no {wanted!r} after {seen!r}"
            seen = seen[-200:] + os.read(self._descriptor, 1 << 16)
        return time.perf_counter() - start


@contextmanager
def terminal(words: list[str], env: dict[str, str], cwd: Path) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = env | {"TERM": "xterm-256color"}
    process = subprocess.Popen([BATON, *words], env=env, cwd=cwd, start_new_session=True, **ends)
    os.close(theirs)
    try:
        yield Terminal(ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def _to_prompt(words: list[str], env: dict[str, str], cwd: Path) -> float:
    start = time.perf_counter()
    with terminal(words, env, cwd) as screen:
        screen.seconds_to(_PROMPT)
        return time.perf_counter() - start


def _starts(world: World) -> dict[str, float]:
    hermes, hermes_env = sessions.hermes_list(world.user)
    starts = {"terminal to its prompt, new session, ms": ([], world.env, world.root)}
    for scale in (1, 10):
        env = world.environment({"BATON_HOME": sessions.store(scale)})
        for label, project in ((f"{sessions.LONGEST_TURNS} turns", 0), ("a short session", 1)):
            name = f"baton -c to its prompt, {label}, {sessions.SESSIONS * scale:,} sessions, ms"
            starts[name] = (["-c"], env, sessions.workspace(project))
    rounds = []
    for _ in range(_RUNS + 1):  # in turns, so that a busy moment costs all alike; the first warms the caches
        start = time.perf_counter()
        subprocess.run(hermes, env=hermes_env, check=True, capture_output=True)
        rounds.append({"hermes sessions list, beside the terminal, ms": time.perf_counter() - start})
        rounds[-1] |= {label: _to_prompt(*how) for label, how in starts.items()}
    return {label: statistics.median(one[label] for one in rounds[1:]) for label in rounds[0]}


def _streaming(world: World) -> dict[str, float]:
    figures = {}
    for count in (2_000, 20_000):
        with terminal([], world.env, world.root) as screen:
            screen.seconds_to(_PROMPT)
            world.model.script(say(*_CHUNKS, "Warm"), say(*_CHUNKS * (count // len(_CHUNKS)), "Finished\n"))
            screen.seconds_to("Warm", "Begin\r")
            figures[f"terminal shows {count:,} deltas of Markdown, ms"] = screen.seconds_to(
                "Finished", "Go\r"
            )
    return figures


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        world = World(folder, model)
        world.configure("[providers.openai]\ncontext_window = 1000000\n")
        return {
            label: round(1000 * seconds, 1) for label, seconds in (_starts(world) | _streaming(world)).items()
        }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
