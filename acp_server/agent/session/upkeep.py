"""Work that can wait until turns have stopped coming: the search index, and clearing away old files."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from acp_server.agent.engine import Engine

IDLE_SECONDS = 2.0
KEPT_OUTPUT_DAYS = 7


def after_turn(engine: Engine, root: str) -> None:
    if engine.upkeep:
        engine.upkeep.cancel()
    engine.upkeep = engine.tasks.start(_when_idle(engine, root))


async def _when_idle(engine: Engine, root: str) -> None:
    await asyncio.sleep(IDLE_SECONDS)
    from acp_server.store.search import catch_up

    await catch_up(engine.store)
    if (engine.home / "checkpoints").exists():
        await engine.checkpoints(root).forget_old()
    if (engine.home / "drafts").exists():
        from acp_server.workspace.draft.layer import clear_old

        await asyncio.to_thread(clear_old, engine.home)
    if (engine.home / "output").exists():
        await asyncio.to_thread(_clear_old_output, engine.home / "output")


def _clear_old_output(folder: Path) -> None:
    for session_folder in folder.iterdir():
        with suppress(OSError):  # another process is clearing it too
            newest = max(path.stat().st_mtime for path in (session_folder, *session_folder.iterdir()))
            if time.time() - newest > KEPT_OUTPUT_DAYS * 86400:
                remove_output(session_folder)


def remove_output(session_folder: Path) -> None:
    import shutil

    from acp_server.tools.sandbox.launch import forget_scratch

    forget_scratch(session_folder)
    shutil.rmtree(session_folder, ignore_errors=True)
