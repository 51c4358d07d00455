"""Telling other processes that the store changed, and knowing which of them are alive.

Each process that writes holds a lock on a file of its own in one folder, and rings by writing to it.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from acp_server.concurrency import Signal
from acp_server.store.locks import Lock, is_held, try_lock

log = logging.getLogger(__name__)
STEP_MS = 8  # how often the watcher looks; each look costs idle CPU, and 8 keeps that under 0.5 % of a core
UNPROMPTED_MS = 2000  # catches what was never rung: a writer killed after its commit, a network drive


class _Stop:
    """A stop event for watchfiles, whose first check of it is the only sign that watching has begun."""

    def __init__(self, event: threading.Event, on_first_check: Callable[[], object]) -> None:
        self._event, self._on_first_check, self._checked = event, on_first_check, False

    def is_set(self) -> bool:
        if not self._checked:
            self._checked = True
            self._on_first_check()
        return self._event.is_set()


class Doorbell:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process = f"{os.getpid()}-{os.urandom(4).hex()}"
        self.rung = Signal()  # another process may have written
        self.written = Signal()  # any process, this one included, may have written
        self._presence: Lock | None = None
        self._joining = threading.Lock()
        self._stop = threading.Event()
        self._watcher: threading.Thread | None = None

    def join(self) -> Lock:
        """Mark this process as alive. Call it before the process's name goes into the store."""
        with self._joining:
            while self._presence is None:
                self._presence = try_lock(self.folder / self.process)
            return self._presence

    def ring(self) -> None:
        try:
            # Opened anew each time, because macOS reports a write only when its file is closed.
            with open(self.join().path, "r+b", buffering=0) as file:
                file.seek(1)  # on Windows the lock keeps other handles off the first byte
                file.write(b".")
        except OSError as error:  # the commit stands, and followers look unprompted too
            log.warning("cannot ring the doorbell: %s", error)

    def is_alive(self, process: str) -> bool:
        return process == self.process or (
            process.replace("-", "").isalnum() and is_held(self.folder / process)
        )

    def listen(self) -> None:
        if self._watcher is None:
            loop = asyncio.get_running_loop()
            self._watcher = threading.Thread(target=self._watch, args=(loop,), name="doorbell", daemon=True)
            self._watcher.start()

    def close(self) -> None:
        self._stop.set()
        if self._watcher:
            self._watcher.join()
        if self._presence:
            self._presence.release()
            self._presence = None

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        self.join()
        for path in self.folder.iterdir():
            self.is_alive(path.name)
        # Loading it parses Python, which can fail once if another thread does so too (CPython gh-106905).
        with suppress(SystemError):
            import watchfiles  # noqa: F401
        try:
            self._relay_rings(loop, polling=False)
        except (OSError, RuntimeError) as error:
            log.warning("polling for other processes, as the system refused a file watch: %s", error)
            self._relay_rings(loop, polling=True)

    def _relay_rings(self, loop: asyncio.AbstractEventLoop, *, polling: bool) -> None:
        from watchfiles import watch

        own, woken = str(self.folder / self.process), time.monotonic()
        for changes in watch(
            self.folder,
            watch_filter=None,
            debounce=1,
            step=STEP_MS,
            # What was rung before the watch began is never reported, so followers look once it has.
            stop_event=_Stop(self._stop, on_first_check=lambda: loop.call_soon_threadsafe(self._wake)),
            rust_timeout=UNPROMPTED_MS,
            yield_on_timeout=True,
            force_polling=polling,
            poll_delay_ms=100,
            recursive=False,
        ):
            overdue = not changes or time.monotonic() - woken > UNPROMPTED_MS / 1000
            if overdue or any(path != own for _, path in changes):
                woken = time.monotonic()
                loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self.rung.fire()
        self.written.fire()
