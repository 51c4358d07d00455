"""OS file locks, which die with their process. A lock's file exists only while it is in use."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from acp_server.home import private_folder
from acp_server.text import digest

_FOLDER_SECONDS = 1.0  # a holder that takes longer is suspended, or is some other program
_REMOVAL_TRIES = 100


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self.descriptor = path, descriptor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        if sys.platform == "win32":
            from filelock import unlock_descriptor

            unlock_descriptor(self.descriptor)  # closing alone frees it only in Windows' own time
            os.close(self.descriptor)
            with suppress(OSError):  # Windows removes no open file, so the next holder's stays
                self.path.unlink()
        else:
            with suppress(OSError):
                self.path.unlink()
            os.close(self.descriptor)


def _lock(descriptor: int) -> bool:
    if sys.platform == "win32":
        from filelock import lock_descriptor

        return lock_descriptor(descriptor, blocking=False)
    import fcntl  # what filelock calls here, without the time that filelock takes to load

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: Path) -> int:
    for _ in range(_REMOVAL_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):  # its last holder is removing it
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        time.sleep(0.005)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def try_lock(path: Path) -> Lock | None:
    private_folder(path.parent)
    while True:
        descriptor = _open(path)
        if not _lock(descriptor):
            os.close(descriptor)
            return None
        # The last holder may have removed the file between our opening and locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return Lock(path, descriptor)
        os.close(descriptor)


def is_held(path: Path) -> bool:
    """Whether a live process holds the lock. It also removes the file of a holder that died."""
    if not os.path.exists(path):
        return False
    if lock := try_lock(path):
        lock.release()
    return lock is None


@contextmanager
def folder_to_ourselves(folder: str) -> Iterator[None]:
    """Keeps other Baton processes out for the instant between looking at a file and replacing it."""
    with ExitStack() as stack:
        with suppress(OSError):  # some network drives cannot lock a folder
            deadline = time.monotonic() + _FOLDER_SECONDS
            while not _lock_folder(folder, stack) and time.monotonic() < deadline:
                time.sleep(0.001)
        yield


def _lock_folder(folder: str, until: ExitStack) -> bool:
    if sys.platform == "win32":  # which locks only files
        import tempfile

        lock = try_lock(Path(tempfile.gettempdir(), f"baton-{digest(ascii(os.path.normcase(folder)))}.lock"))
        return lock is not None and bool(until.enter_context(lock))
    with ExitStack() as opened:
        opened.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        if locked := _lock(descriptor):
            until.enter_context(opened.pop_all())
    return locked


def turn_lock_path(home: Path, session: str) -> Path:
    return home / "turns" / digest(session)  # an imported id may be no valid file name
