"""Which session each terminal had last, so that two panes each go on with their own."""

import json
import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from acp_server.config import write_private
from acp_server.text import digest

FOLDER = "terminal-sessions"
KEPT_SECONDS = 30 * 86400
LARGEST = 4096  # bytes
_PANE_VARIABLES = (
    *("TMUX", "TMUX_PANE", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "KITTY_PID", "KITTY_WINDOW_ID"),
    *("WEZTERM_UNIX_SOCKET", "WEZTERM_PANE", "WT_SESSION"),
)


class _Crumb(msgspec.Struct):
    session: str
    opened: int  # tells this terminal from an earlier one of the same name


def _tty() -> tuple[str, int]:
    if sys.platform != "win32":
        for descriptor in range(3):
            with suppress(OSError):
                name = os.ttyname(descriptor)
                # Linux makes the device anew for each terminal; elsewhere only its first process is new.
                return name, os.stat(name).st_ctime_ns if sys.platform == "linux" else os.getsid(0)
    return "", 0


def _path(home: Path) -> Path | None:
    """A pane's variables are inherited by terminals started from it, so its tty counts too."""
    names = [_tty()[0], *(os.environ.get(name, "") for name in _PANE_VARIABLES)]
    return home / FOLDER / digest(json.dumps(names)) if any(names) else None


def last_session(home: Path) -> str | None:
    """This terminal's last session. A breadcrumb that is old or damaged is passed over."""
    with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        if (path := _path(home)) and time.time() - path.stat().st_mtime < KEPT_SECONDS:
            crumb = _read(path)
            return crumb.session if crumb.opened == _tty()[1] else None
    return None


def save(home: Path, session: str) -> None:
    """Record the session as this terminal's last. A failure is ignored."""
    if path := _path(home):
        with suppress(OSError):
            write_private(path, msgspec.json.encode(_Crumb(session, _tty()[1])).decode())
            for other in path.parent.iterdir():
                if time.time() - other.stat().st_mtime > KEPT_SECONDS:
                    other.unlink()


def drop(home: Path, sessions: Collection[str]) -> None:
    """Remove every breadcrumb that points to one of these sessions."""
    for path in (home / FOLDER).glob("*"):
        with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
            if _read(path).session in sessions:
                path.unlink()


def _read(path: Path) -> _Crumb:
    return msgspec.json.decode(path.read_bytes() if path.stat().st_size < LARGEST else b"", type=_Crumb)
