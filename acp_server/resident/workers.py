"""The resident process for background tasks: the home's gateway, or a worker that is started on demand.

A worker is a gateway with no chat platforms, which ends when it is idle. There is one for each set of model
variables and keys, so that a task never runs with another shell's account.
"""

import socket
import sys
from contextlib import suppress
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.resident import address

_START_SECONDS = 60
_STARTS = 5  # one fails while another worker is starting or ending in its place


def folder_for(home: Path, fingerprint: str) -> Path:
    return home / "workers" / fingerprint[:12]


def folders(home: Path) -> list[Path]:
    return sorted(path.parent for path in home.glob("workers/*/gateway.lock"))


def connect(home: Path) -> socket.socket:
    if sys.platform == "win32":
        reason = "they run in the gateway, which needs a Unix socket"
        raise BatonError("Background tasks do not run on Windows", reason, "use WSL, or keep the window open")
    complaint = ""
    for tries_left in range(_STARTS, -1, -1):
        for folder in (home, *folders(home)):
            if connection := address.connect_if_alike(folder):
                return connection
        if tries_left:
            complaint = _start(home)
    reason = " ".join(complaint.split()) or "it ended at once"
    raise BatonError("The background process did not start", reason, "run `baton doctor`")


def _start(home: Path) -> str:
    """Start a worker, and return what it wrote to stderr, which it closes once it listens."""
    import subprocess

    command = [sys.executable, "-P", "-m", "acp_server", "gateway", "run", "--worker", "--home", str(home)]
    with suppress(subprocess.TimeoutExpired):
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=private_folder(home),
            start_new_session=True,
            timeout=_START_SECONDS,
        ).stderr.decode(errors="replace")
    reason = f"it did not answer within {_START_SECONDS} s"
    raise BatonError("The background process did not start", reason, "run `baton doctor`")
