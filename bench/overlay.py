"""A draft's overlay and the sandbox alone, in a small and a large repository, beside a git worktree."""

import asyncio
import os
import subprocess
import time
from statistics import median

from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.workspace.draft.overlay import Overlay
from bench.agent import Figures, in_fresh_worlds, ms_since
from tests.support.world import World


def fill(world: World, files: int) -> None:
    """With 10 KB of ignored files for each tracked one."""
    for number in range(files):
        world.write(f"src/part{number % 50}/group{number // 1000}/module_{number}.py", "value = 1\n")
    for number in range(files // 100):
        world.write(f"node_modules/package{number}/index.js", "x" * 2**20)
    world.write(".gitignore", "node_modules/\n")
    world.git("config", "gc.auto", "0")
    world.commit()


def _ms(argv: list[str], cwd: str) -> float:
    start = time.perf_counter()
    subprocess.run(argv, cwd=cwd, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return ms_since(start)


async def _repository(world: World, files: int) -> Figures:
    fill(world, files)
    root, guarded = os.path.realpath(world.root), GuardedFiles()
    start = time.perf_counter()
    guarded.in_roots([root])
    figures = {"first search for guarded files, while the model thinks, ms": ms_since(start)}
    overlays, ready = [Overlay(world.home, f"session {n}", root) for n in range(8)], []
    for overlay in overlays:
        start = time.perf_counter()
        await overlay.show({})
        ready.append(ms_since(start))
    figures["a draft is ready, with up to eight open, ms"] = median(ready)

    async def command(overlay: Overlay, line: str) -> float:
        start = time.perf_counter()
        await overlay.show({})
        place = launch.Sharing(overlay.mount.namespace, overlay.mount.view)
        box = launch.Sandbox(
            guarded, [root], [root], world.home, world.folder / "tmp", world.home / "logs", place
        )
        _ms(box.wrap(["bash", "-c", line], root), root)
        await overlay.written()
        return ms_since(start)

    figures["`true` outside, ms"] = median(_ms(["bash", "-c", "true"], root) for _ in range(9))
    for name, line in {
        "`true`": "true",
        "a command that makes a file": "echo > src/part0/new$RANDOM",
    }.items():
        figures[f"{name} in a draft, ms"] = median([await command(overlays[0], line) for _ in range(9)])
    for overlay in overlays:
        await overlay.close()
    worktree = ["git", "worktree", "add", "-q", str(world.folder / "worktree")]
    figures["`git worktree add`, before any install, ms"] = await asyncio.to_thread(_ms, worktree, root)
    return {f"{files:,} files: {name}": figure for name, figure in figures.items()}


def measure() -> Figures:
    return in_fresh_worlds(lambda world: _repository(world, 500), lambda world: _repository(world, 50_000))
