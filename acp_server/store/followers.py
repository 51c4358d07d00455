"""Who watches a turn that runs elsewhere, and could go on with it. Each holds a lock that dies with it."""

from pathlib import Path

from acp_server.store.locks import Lock, is_held, try_lock
from acp_server.text import digest


def _path(home: Path, session: str, name: str) -> Path:
    return home / "followers" / f"{digest(session)[:16]}.{name}"


def join(home: Path, session: str, name: str) -> Lock | None:
    """Register as a follower by taking a lock. None while another process is testing that lock."""
    return try_lock(_path(home, session, name))


def is_following(home: Path, session: str, name: str) -> bool:
    return name.isalnum() and is_held(_path(home, session, name))


def of(home: Path, session: str) -> list[str]:
    pattern = _path(home, session, "*")
    return sorted(path.suffix[1:] for path in pattern.parent.glob(pattern.name) if is_held(path))
