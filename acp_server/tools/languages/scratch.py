"""A server's temporary folder. A lock in the home says that it is in use, so a killed Baton's can be told."""

import os
import shutil
import tempfile
from pathlib import Path

from acp_server.store.locks import Lock, try_lock

_PREFIX = "baton-language-"


class ServerScratch:
    def __init__(self, home: Path) -> None:
        self._locks, lock = home / "language-locks", None
        while lock is None:
            lock = try_lock(self._locks / f"{_PREFIX}{os.urandom(8).hex()}")
        self._lock, self.path = lock, _folder_of(lock)
        self.path.mkdir(0o700)

    def remove(self) -> None:
        _remove(self._lock)

    def remove_abandoned(self) -> None:
        for path in self._locks.glob(f"{_PREFIX}*"):
            if lock := try_lock(path):
                _remove(lock)


def _folder_of(lock: Lock) -> Path:
    return Path(tempfile.gettempdir()).resolve() / lock.path.name


def _remove(lock: Lock) -> None:
    with lock:
        shutil.rmtree(_folder_of(lock), ignore_errors=True)
