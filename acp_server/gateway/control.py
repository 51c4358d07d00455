"""One gateway to a home: its lock, and starting and stopping it from another process."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from acp_server.agent.door.locks import Lock, is_held, try_lock
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.resident import address

START_SECONDS = 60
STOP_SECONDS = 30
_POLL_SECONDS = 0.02


class StartFailed(Exception):
    """The gateway did not start. The message is its own error block."""


def _lock_path(home: Path) -> Path:
    return home / "gateway.lock"


def claim(home: Path) -> Lock:
    for _ in range(10):  # others hold the lock for a moment when they look whether it is free
        if lock := try_lock(_lock_path(home)):
            os.ftruncate(lock.descriptor, 0)
            os.write(lock.descriptor, f"{os.getpid()}\n".encode())
            return lock
        time.sleep(_POLL_SECONDS)
    reason = f"process {running_pid(home)} serves {home}"
    raise BatonError("A gateway is already running", reason, "use that one, or run `baton gateway stop`")


def running_pid(home: Path) -> int | None:
    """The gateway's process id. It comes from the lock, so a hung gateway has one and a dead one does not."""
    while is_held(path := _lock_path(home)):
        with suppress(OSError, ValueError):
            pid = int(path.read_text())
            time.sleep(_POLL_SECONDS)  # the holder may have been another who only looked
            if is_held(path) and int(path.read_text()) == pid:
                return pid
        time.sleep(_POLL_SECONDS)
    return None


def greeting(home: Path) -> address.Greeting | None:
    try:
        connection, said = address.connect(address.socket_path(home))
    except OSError:
        return None
    connection.close()
    return said


def start(home: Path) -> address.Greeting:
    """Returns once every platform has had its first try."""
    command = [sys.executable, "-P", "-m", "acp_server", "gateway", "run", "--home", str(home)]
    with tempfile.TemporaryFile() as errors:
        nothing = subprocess.DEVNULL
        child = subprocess.Popen(
            command,
            stdin=nothing,
            stdout=nothing,
            stderr=errors,
            cwd=private_folder(home),
            start_new_session=True,
        )
        deadline = time.monotonic() + START_SECONDS
        while True:
            said, late = greeting(home), time.monotonic() > deadline
            if said and (late or all(platform["state"] != "connecting" for platform in said["platforms"])):
                return said
            if child.poll() is not None and not said and (late or running_pid(home) is None):
                errors.seek(0)
                raise StartFailed("".join(errors.read().decode(errors="replace").rpartition("✗")[1:]))
            if late:
                child.terminate()
                reason = f"it did not answer within {START_SECONDS} s"
                raise BatonError("The gateway did not start", reason, "run `baton gateway run` to watch it")
            time.sleep(_POLL_SECONDS)


def stop(home: Path) -> bool:
    """Whether there was one to stop."""
    if (pid := running_pid(home)) is None:
        return False
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while running_pid(home) == pid:
        if time.monotonic() > deadline:
            reason = f"process {pid} is still there after {STOP_SECONDS} s"
            raise BatonError("The gateway did not stop", reason, f"run `kill -9 {pid}`; sessions are kept")
    return True
