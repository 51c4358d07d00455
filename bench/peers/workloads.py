"""The work that every agent is given. Each workload checks that it was really done."""

import asyncio
import re
import sys
import time
from collections import deque
from contextlib import AbstractAsyncContextManager
from itertools import pairwise
from pathlib import Path
from statistics import median

from bench.agent import Agent, Figures, ms_since, started
from bench.peers import projects
from bench.peers.agents import Product
from bench.peers.bill import billed_tokens
from bench.peers.model import Exchange, PacedModel, Use, offers
from tests.support import parts

FIRST_TOKEN = "start to first token, ms"
FIRST_COMMAND = f"first command in {projects.FILES:,} files, ms"
LATER_COMMANDS = "each later command, ms"
HISTORY = "start to history shown, ms"
BILL = f"bill for {projects.TASKS} tasks, thousand tokens"
MEMORY = "memory, MB"
_STARTS, _TURNS, _COMMANDS = 3, 40, 7
_ANSWER = "The limit was too low, so I raised it, and the tests now pass.\n" * 12


class Desk:
    """One agent with a home of its own, a model, and the large repository that all agents use in turn."""

    def __init__(self, product: Product, model: PacedModel, folder: Path, large: Path) -> None:
        self.model, self.folder, self.large, self.home = model, folder, large, folder / "home"
        self._setup = product.setup(product.folder / "node_modules", model.origin)
        self.home.mkdir(parents=True)
        projects.write(self.home, self._setup.files)

    def start(self) -> AbstractAsyncContextManager[Agent]:
        basics = {
            "HOME": str(self.home),
            "PATH": parts.path_with_tools(),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        return started(
            self._setup.command, basics | self._setup.variables, self.home, asyncio.subprocess.DEVNULL
        )

    async def turn(self, agent: Agent, session: str, prompt: str, *uses: Use) -> list[Exchange]:
        self.model.script, self.model.exchanges = deque([*uses, _ANSWER]), []
        await agent.prompt(session, prompt)
        exchanges = self.model.exchanges
        assert len(exchanges) == len(uses) + 1, "the turn ended early"
        for use, after in zip(uses, exchanges[1:], strict=True):
            assert use.expected.encode() in after.request.data, f"the model was not shown {use.expected!r}"
        return exchanges


async def _answer_shown(agent: Agent) -> float:
    """When the next of the model's answers appeared, in ms from the start. An agent may say things of its own."""
    while True:
        at, text = await agent.texts.get()
        if _ANSWER[:20] in text:
            return (at - agent.started) * 1000


async def conversation(desk: Desk) -> Figures:
    """Starts and plain turns, with a model that answers at once."""
    root = projects.repository(desk.folder / "small", {"README.md": "# A small project\n"})
    starts, turns, loads = [], [], []
    for _ in range(1 + _STARTS):  # the first makes the home and fills caches
        async with desk.start() as agent:
            (first,) = await desk.turn(agent, await agent.open(root), "What does this project do?")
            starts.append(await _answer_shown(agent))
    async with desk.start() as agent:
        session = await agent.open(root)
        for number in range(_TURNS):
            start = time.perf_counter()
            await desk.turn(agent, session, f"Tell me about part {number}.")
            turns.append(ms_since(start))
        memory = agent.family_memory_mb()
    for _ in range(_STARTS):
        async with desk.start() as agent:
            await agent.open(root, session)
            loads.append([await _answer_shown(agent) for _ in range(_TURNS)][-1])
    return {
        FIRST_TOKEN: median(starts[1:]),
        HISTORY: median(loads),
        "a turn without tools, ms": median(turns[-10:]),
        MEMORY: memory,
        "first request, KB": len(first.request.data) / 1000,
    }


async def waiting(desk: Desk) -> Figures:
    """From a reply that calls a command to the request with its output, when each reply takes a second."""
    commands = [
        Use("run", {"command": f"printf 'built-%s' {n} | tee services/build.txt"}, f"built-{n}")
        for n in range(_COMMANDS)
    ]
    desk.model.thinking_seconds = 1
    try:
        async with desk.start() as agent:
            exchanges = await desk.turn(agent, await agent.open(desk.large), "Build it.", *commands)
    finally:
        desk.model.thinking_seconds = 0
        (desk.large / "services/build.txt").unlink(missing_ok=True)
    first, *later = ((after.request.at - before.replied_at) * 1000 for before, after in pairwise(exchanges))
    return {FIRST_COMMAND: first, LATER_COMMANDS: median(later)}


def _task(root: Path, number: int) -> list[Use]:
    limit, limits = f"LIMIT_{number}", str(root / "limits.py")
    test = {"command": f"LIMIT={limit} {sys.executable} -B -m unittest -v 2>&1"}
    reads = [
        Use("read", {"file": str(root / name)}, re.findall(r"(?:def|class) \w+", text)[-1])
        for name, text in list(projects.modules().items())[3 * number : 3 * number + 3]
    ]
    return [
        Use("run", test, "too low"),
        *reads,
        Use("read", {"file": limits}, f"{limit} = 10"),
        Use("edit", {"file": limits, "before": f"{limit} = 10", "after": f"{limit} = 100"}),
        Use("run", test),
    ]


async def spending(desk: Desk) -> Figures:
    """One session of tasks. In each the model runs the tests, reads four files, edits one and tests again."""
    root = projects.repository(desk.folder / "tested", projects.with_failing_tests())
    desk.model.asides.clear()
    async with desk.start() as agent:
        session = await agent.open(root)
        exchanges = await desk.turn(agent, session, "We will mend the limits one at a time.")
        if not offers(exchanges[0].request, "read"):
            return {}
        for number in range(projects.TASKS):
            prompt = f"Make the test of LIMIT_{number} pass."
            exchanges += await desk.turn(agent, session, prompt, *_task(root, number))
    assert (root / "limits.py").read_text().count("= 100\n") == projects.TASKS, "an edit was not made"
    tokens = billed_tokens(one.request for one in exchanges) + billed_tokens(desk.model.asides)
    return {BILL: tokens / 1000}
