"""Which of the files that changed while a command ran were written by an editor or another session."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from acp_server import plans
from acp_server.agent.engine import Engine
from acp_server.errors import BatonError
from acp_server.store import activity, buffers

_SAVE_REPORT_SECONDS = 0.25  # an editor writes a file first, and tells us afterwards


async def written_by_others(
    engine: Engine, session: str, touched: Sequence[str], seq: int, at: float
) -> tuple[str, ...]:
    """Those of `touched` that others wrote since the time `at`. `seq` is any event from before it."""
    if not touched:
        return ()
    if not set(await engine.store.read(buffers.unsaved_paths)).isdisjoint(touched):
        await asyncio.sleep(_SAVE_REPORT_SECONDS)
    written = set(await engine.store.read(buffers.saved_since, at))
    items, commands = await engine.store.read(activity.of_others, session, seq, at)
    written.update(item.path for item in items if isinstance(item, plans.FileItem))
    moved = {path for item in items if isinstance(item, plans.Move) for path in (item.path, item.to)}
    written |= moved
    for command in commands:
        with suppress(BatonError):  # its checkpoints went with its folder
            theirs = await engine.checkpoints(command.root).touched(command.before, command.after)
            written |= set(theirs).difference(command.spared)
    # The folders that hold their files are theirs too, and so is all within a folder that they moved.
    written.update(str(folder) for path in written.copy() for folder in PurePath(path).parents)
    within = tuple(path + os.sep for path in moved)
    return tuple(path for path in touched if path in written or path.startswith(within))
