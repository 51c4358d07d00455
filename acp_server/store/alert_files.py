"""Alerts for the user, as files that name a session. Whoever removes one is the one to show it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from acp_server.home import private_folder
from acp_server.text import digest

_KEPT_SECONDS = 60


def _tidied(home: Path) -> Path:
    folder = private_folder(home / "alerts")
    for old in folder.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
    return folder


def add(home: Path, session: str, reason: str) -> None:
    folder = _tidied(home)
    unfinished = folder / f".{os.urandom(6).hex()}.{reason}"
    unfinished.write_text(session, encoding="utf-8")
    unfinished.rename(folder / unfinished.name[1:])


def waiting(home: Path) -> set[str]:
    with suppress(OSError):
        return {name for name in os.listdir(home / "alerts") if not name.startswith(".")}
    return set()


def read(home: Path, name: str) -> tuple[str, str]:
    """An alert's session and its reason. Raises OSError once it is taken."""
    return (home / "alerts" / name).read_text(encoding="utf-8"), name.partition(".")[2]


def take(home: Path, name: str) -> bool:
    with suppress(OSError):
        (home / "alerts" / name).unlink()
        return True
    return False


def is_first_to_tell(home: Path, approval: str) -> bool:
    """Of the processes that learn of an approval at about the same time, one gets True."""
    try:
        (_tidied(home) / f".told-{digest(approval)[:16]}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
