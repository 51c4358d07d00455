"""The gateway's socket, as both of its ends see it. Clients import this alone, so it stays light."""

import json
import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypedDict

from acp_server import __version__
from acp_server.text import digest

GREETING = "_baton/gateway"  # the notification that starts every connection
ANSWER_SECONDS = 10
_LONGEST_ADDRESS = 100  # bytes; the kernel's limit is 104 on macOS and 108 on Linux
_LONGEST_GREETING = 2**16


class PlatformState(TypedDict):
    name: str
    state: Literal["connecting", "connected", "failed"]
    summary: str  # these three say what failed
    reason: str
    next: str


class Greeting(TypedDict):
    pid: int
    version: str
    variables: list[str]  # those that a turn reads from its process, not from its caller
    fingerprint: str
    platforms: list[PlatformState]


def socket_path(home: Path) -> Path:
    return home / "gateway.sock"


def fingerprint(variables: Iterable[str]) -> str:
    """Equal in two processes that would give a prompt the same model, key, network and file modes."""
    return digest(json.dumps([__version__, _UMASK, *(os.environ.get(name, "") for name in variables)]))


def _read_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


_UMASK = _read_umask()  # once, since reading it changes it for a moment


def unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError(0, "Python has no Unix sockets on Windows")
    return socket.socket(socket.AF_UNIX)


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name for `bind` and `connect`. A path that is too long for them is reached through a link."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="baton-", dir="/tmp") as folder:  # $TMPDIR may be long too
        os.symlink(path.absolute().parent, link := os.path.join(folder, "home"))
        yield os.path.join(link, path.name)


def connect(path: Path) -> tuple[socket.socket, Greeting]:
    """Raises OSError unless a gateway answers there."""
    connection = unix_socket()
    try:
        connection.settimeout(ANSWER_SECONDS)
        with short_address(path) as address:
            connection.connect(address)
        with connection.makefile("rb") as lines:  # it says no more until it is asked
            return connection, _greeting(lines.readline(_LONGEST_GREETING))
    except BaseException:
        connection.close()
        raise


def connect_if_alike(folder: Path) -> socket.socket | None:
    """The gateway in this folder, unless it would run a turn otherwise than this process would."""
    with suppress(OSError):
        connection, greeting = connect(socket_path(folder))
        if fingerprint(greeting["variables"]) == greeting["fingerprint"]:
            return connection
        connection.close()
    return None


def _greeting(line: bytes) -> Greeting:
    try:
        message = json.loads(line)
    except ValueError:
        message = None
    if not isinstance(message, dict) or message.get("method") != GREETING:
        raise ConnectionError(0, "what listens there is no gateway, or it is stopping")
    greeting: Greeting = message["params"]
    return greeting
