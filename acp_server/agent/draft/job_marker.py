"""Noticing that a process was killed while a background command could still write to its overlay.

The process holds a lock on a file for that long. A file that nobody holds is a killed process's.
"""

import os
from pathlib import Path

from acp_server.store.locks import Lock, try_lock
from acp_server.text import digest


class JobMarker:
    def __init__(self, home: Path, session: str) -> None:
        self._folder, self._name = home / "jobs", digest(session)[:16]
        self._lock: Lock | None = None

    def set(self) -> None:
        while self._lock is None:
            self._lock = try_lock(self._folder / f"{self._name}.{os.urandom(4).hex()}")

    def clear(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def take_abandoned(self) -> bool:
        """Whether a killed process left one. Each is reported once."""
        left = [lock for path in self._folder.glob(f"{self._name}.*") if (lock := try_lock(path))]
        for lock in left:
            lock.release()
        return bool(left)
