"""Noticing changes on disk to a few files, such as those that have hunks waiting."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress

log = logging.getLogger(__name__)
Stamp = tuple[int, int, int] | None
_START_SECONDS = 0.05  # loading the watcher must not hold up the proposal that it is for
_UNPROMPTED_MS = 1000  # catches what no watch reports: a folder that was replaced, a network drive


def stamp(path: str) -> Stamp:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


async def watch(stamps: Mapping[str, Stamp], changed: Callable[[str], None]) -> None:
    """Watch the files until cancelled. `changed` reads a file again, and renews its entry in `stamps`."""

    def look() -> None:
        for path in [path for path, known in stamps.items() if stamp(path) != known]:
            changed(path)

    await asyncio.sleep(_START_SECONDS)
    from watchfiles import awatch

    look()
    try:
        async for _ in awatch(
            *{os.path.dirname(path) for path in stamps},
            watch_filter=lambda _, path: path in stamps,
            recursive=False,
            debounce=100,
            step=20,
            rust_timeout=_UNPROMPTED_MS,
            yield_on_timeout=True,
        ):
            look()
    except (OSError, RuntimeError) as error:
        log.info("polling files, as they cannot be watched: %s", error)
    while True:
        await asyncio.sleep(_UNPROMPTED_MS / 1000)
        look()
