"""`baton sessions` on a store the size of a real user's and on ten times that, beside `hermes sessions list`.

`store(scale)` builds such a home once and keeps it in the cache. `python -m bench.sessions --build` only builds.
"""

import asyncio
import base64
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from filelock import FileLock

from acp_server import events as ev
from acp_server.messages import Reply, Text, ToolCall, ToolResult, Usage
from acp_server.store import log, schema, search
from acp_server.store.database import Store
from acp_server.store.gateway import routes
from acp_server.text import digest
from tests.support import parts
from tests.support.world import BATON

SESSIONS, MESSAGES, BYTES = 700, 26_000, 365 * 10**6
LONGEST_TURNS = 500  # of the latest session, titled "the long one"
_FOLDER = parts.CACHE / "stores"
_SOURCES = ("cli", "acp", "acp", "cli", "oneshot", "telegram")
_COMMON = "the a to of and in fix test file error function should parser cache retry timeout 测试 登录"
_OUTPUT_BYTES = 37_600  # of a tool, on average; it is what makes a store large
_RUNS = 7


def store(scale: int = 1) -> Path:
    """A home with `scale` times 700 sessions, 26,000 messages and 365 MB. Copy it before changing it.

    Its sessions have no model of their own, and their roots are `workspace(0)` to `workspace(19)`.
    """
    home = _FOLDER / f"x{scale}"
    stamp = digest(
        schema.TABLES
        + schema.SEARCH_TABLES
        + routes.TABLES
        + Path(__file__).read_text().partition("\ndef _seconds")[0]
    )
    for number in range(20):
        workspace(number).mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if not (home / stamp).exists():
            shutil.rmtree(home, ignore_errors=True)
            asyncio.run(_build(home, scale))
            (home / stamp).touch()
    return home


def workspace(number: int) -> Path:
    return _FOLDER / f"project-{number}"


async def _build(home: Path, scale: int) -> None:
    dice, opened, total = random.Random(scale), Store(home), SESSIONS * scale
    words = _COMMON.split() + [
        "".join(dice.choices("etaoinshrdlucmfw", k=dice.randint(3, 10))) for _ in range(30_000)
    ]
    odds = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    noise = base64.b64encode(dice.randbytes(2 * _OUTPUT_BYTES)).decode()

    def text(length: int) -> str:
        return " ".join(dice.choices(words, cum_weights=odds, k=length))

    def turn(name: str) -> Iterator[ev.Event]:
        """Three messages."""
        reading = ToolCall(f"call_{name}", "read_file", '{"path": "app.py"}', "Read app.py", "read")
        yield ev.TurnStarted(ev.Prompt(name, (Text(text(30)),), "cli"))
        yield ev.Replied(Reply(text(15), calls=(reading,)), Usage(9000, 50))
        yield ev.ToolEnded(ToolResult(reading.id, noise[: dice.randrange(2 * _OUTPUT_BYTES)]))
        yield ev.Replied(Reply(text(120)), Usage(12_000, 200))
        yield ev.TurnEnded(name, "completed")

    short_turns = MESSAGES * scale // 3 - LONGEST_TURNS
    for number in range(total):
        at, last = time.time() - (total - number) * 365 * 86400 / total, number == total - 1
        name = time.strftime("%Y%m%d_%H%M%S_", time.localtime(at)) + f"{number:06x}"
        turns = LONGEST_TURNS if last else len(range(number, short_turns, total - 1))
        root = str(workspace(0 if last else number % 20))
        events: list[ev.Event] = [
            ev.Started("cli" if last else _SOURCES[number % len(_SOURCES)], root, root),
            ev.Instructed(noise[:8000]),
            ev.Titled("the long one" if last else text(5), "model"),
            *(event for index in range(turns) for event in turn(f"{number}_{index}")),
        ]
        await opened.write(log.append, name, events, at=at)
        if number % 10 == 0 or last:
            await search.catch_up(opened)
    await opened.close()


def _seconds(command: list[str], env: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def hermes_list(folder: Path) -> tuple[list[str], dict[str, str]]:
    """The command and its environment. Its store has only 30 small sessions, which favours it."""
    tools, env = parts.python_tool("hermes-agent"), {"HOME": str(folder), "PATH": os.environ["PATH"]}
    fill = (
        "from hermes_state import SessionDB\ndb = SessionDB()\nfor n in range(30):\n"
        "    db.create_session(f's{n}', 'cli'); db.append_message(f's{n}', 'user', 'hello')\ndb.close()"
    )
    subprocess.run([tools / "python", "-c", fill], env=env, check=True)
    return [str(tools / "hermes"), "sessions", "list"], env


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        commands = {"hermes sessions list, ms": hermes_list(Path(folder))}
        for scale in (1, 10):
            env = {"HOME": folder, "PATH": os.environ["PATH"], "BATON_HOME": str(store(scale))}
            for label, words in {
                "list": ["list"],
                "stats": ["stats"],
                "search, common words": ["search", "fix", "test"],
                "search, Chinese": ["search", "登录"],
                "search, no match": ["search", "the", "zyzzyva"],
            }.items():
                commands[f"sessions {label}, {SESSIONS * scale:,} sessions, ms"] = (
                    [BATON, "sessions", *words],
                    env,
                )
        # In turns, so that a busy moment costs them all alike. The first round warms the caches.
        rounds = [{label: _seconds(*run) for label, run in commands.items()} for _ in range(_RUNS + 1)][1:]
    return {label: round(1000 * statistics.median(r[label] for r in rounds), 1) for label in commands}


if __name__ == "__main__":
    figures = {scale: str(store(scale)) for scale in (1, 10)} if "--build" in sys.argv else measure()
    print(json.dumps(figures, indent=2))
