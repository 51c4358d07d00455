"""Which sessions are on show in a window that has the focus. Each such window holds a lock that dies with it."""

from contextlib import suppress
from pathlib import Path

from acp_server.store.locks import Lock, is_held, try_lock
from acp_server.text import digest

_TRIES = 100  # another process holds a lock for an instant when it tests it


def _path(home: Path, session: str, process: str) -> Path:
    return home / "focus" / f"{digest(session)[:16]}.{process}"


def mark(home: Path, session: str, process: str) -> Lock | None:
    return next(filter(None, (try_lock(_path(home, session, process)) for _ in range(_TRIES))), None)


def gained_at(home: Path, session: str) -> float | None:
    """When the session last came into focus, in seconds since 1970. None if it is not in focus."""
    pattern, times = _path(home, session, "*"), []
    for path in filter(is_held, pattern.parent.glob(pattern.name)):
        with suppress(OSError):
            times.append(path.stat().st_mtime)
    return max(times, default=None)
