"""Draft mode over ACP, beside `git worktree add` and an install, and with drafts that are large themselves.

A call's time runs from the request that the model answers with it to the next request.
"""

import asyncio
import shutil
import time
from itertools import pairwise
from statistics import median

from bench.agent import Agent, Figures, agent, in_fresh_worlds, ms_since
from bench.overlay import fill
from tests.support import parts
from tests.support.model import Step, call, say
from tests.support.world import World


def _nothing(times: int) -> list[Step]:
    """Each is different, or the turn would be stopped for repeating itself."""
    return [call("shell", command=f"true {number}") for number in range(times)]


async def _draft(one: Agent, world: World) -> str:
    session = await one.open(world.root)
    await one.peer.request("session/set_mode", {"sessionId": session, "modeId": "draft"})
    return session


async def _turn(world: World, one: Agent, session: str, *steps: Step, marker: str = "Go on.") -> list[float]:
    """Each step's time, and then the review's if there is one."""
    times: list[float] = []

    def timed(step: Step) -> object:
        def answer(_: object) -> Step:
            times.append(time.perf_counter())
            return step

        return answer

    one.on_question = lambda: times.append(time.perf_counter()) if len(times) > len(steps) else None
    world.model.script(*map(timed, (*steps, say("Done."))), marker=marker)
    await one.prompt(session, marker)
    return [(later - earlier) * 1000 for earlier, later in pairwise(times)]


def _timed(world: World, *command: object) -> float:
    start = time.perf_counter()
    assert world.execute(*command).returncode == 0
    return ms_since(start)


async def _repository(world: World, files: int) -> Figures:
    fill(world, files)
    write = call("shell", command="echo more >> src/part0/group0/module_0.py")
    async with agent(world) as one:
        outside = (await _turn(world, one, await one.open(world.root), *_nothing(12)))[3:]
        one.option = "keep"
        sessions = [await _draft(one, world) for _ in range(8)]
        for session in sessions:  # a first turn also asks git for the changed files, in every mode
            await _turn(world, one, session)
        turns = [await _turn(world, one, session, *_nothing(3), write) for session in sessions]
        later = median(times[step] for times in turns for step in (1, 2))
        figures = {
            "a command in `ask`, ms": median(outside),
            "a command in a draft, ms": later,
            "one that writes a file, ms": median(times[3] for times in turns),
            "a draft is ready (its first command, less a later one), ms": median(t[0] for t in turns[1:])
            - later,
            "the same for a process's first draft, ms": turns[0][0] - later,
            "from the model's last word to the review, ms": median(times[4] for times in turns),
        }
        start = time.perf_counter()
        await asyncio.gather(*(_turn(world, one, s, write, marker=f"Task {s}") for s in sessions))
        figures["eight drafts at once, a command and a review each, ms"] = ms_since(start)
    used = sum(path.lstat().st_size for path in (world.home / "drafts").rglob("*") if path.is_file())
    figures["a draft's files on disk, KB"] = used / 8 / 1024
    tree = world.folder / "worktree"
    figures["`git worktree add`, ms"] = _timed(world, "git", "worktree", "add", "-q", tree)
    figures["… and a mere copy of its ignored files, ms"] = _timed(world, "cp", "-a", "node_modules", tree)
    return {f"{files:,} files, {files // 100} MB ignored: {name}": figure for name, figure in figures.items()}


async def _install(world: World) -> Figures:
    for name in ("package.json", "package-lock.json"):
        shutil.copy(parts.vite_project() / name, world.root)
    world.commit()
    start = time.perf_counter()
    world.git("worktree", "add", "-q", world.folder / "worktree")
    parts.npm(world.folder / "worktree", "ci", "--prefer-offline")
    return {"An empty Vite project: `git worktree add` and `npm ci` from its cache, ms": ms_since(start)}


async def _large_draft(world: World, files: int, hunks: int) -> Figures:
    for number in range(files):
        body = "".join(
            f"def step_{n}():\n    return {number}\n\n\nold_{n} = None\n\n\n" for n in range(hunks)
        )
        world.write(f"src/part{number % 50}/module_{number}.py", body)
    world.commit()
    steps = {
        "the command that writes it": call("shell", command="sed -i s/^old_/new_/ src/*/*.py"),
        **dict(zip(("", "a later command"), _nothing(2), strict=True)),
        "read": call("read_file", path="src/part0/module_0.py"),
        "edit": call("edit_file", path="src/part0/module_0.py", old_text="new_0", new_text="newer_0"),
        "grep": call("grep", pattern="newer_"),
    }
    async with agent(world) as one:
        one.option = "keep"
        session = await _draft(one, world)
        await _turn(world, one, session, *_nothing(1), steps["grep"])
        figures = dict(
            zip([*steps, "review"], await _turn(world, one, session, *steps.values()), strict=True)
        )
        figures["/accept"] = await one.prompt(session, "/accept")
    assert len(world.git("status", "--porcelain").splitlines()) == files
    return {
        f"{files * hunks:,} hunks in {files:,} files: {name}, ms": ms for name, ms in figures.items() if name
    }


def measure() -> Figures:
    return in_fresh_worlds(
        lambda world: _repository(world, 500),
        lambda world: _repository(world, 50_000),
        _install,
        lambda world: _large_draft(world, 50, 6),
        lambda world: _large_draft(world, 5_000, 1),
    )
