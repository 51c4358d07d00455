"""Linux namespaces that several commands share. Each command enters them, and then its own sandbox."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from acp_server.errors import BatonError

# Never the user's PATH, which may lead into a folder that an earlier sandboxed command could write.
SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_PROGRAM = os.path.join(os.path.dirname(__file__), "namespace_process.py")


@cache
def system_program(name: str) -> str:
    if not (found := shutil.which(name, path=SYSTEM_PATH)):
        package = "bubblewrap" if name == "bwrap" else "util-linux"
        raise BatonError("There is no sandbox", f"{name} is not installed", f"install {package}")
    return found


class Namespace:
    """Has a private loopback. Given a root, an upper and a work folder, it has an overlay on that root too."""

    def __init__(self, overlay: Sequence[str] = (), lock: int | None = None) -> None:
        self._has_overlay = bool(overlay)
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", _PROGRAM, *overlay],
            bufsize=0,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C in a terminal is not for it
            pass_fds=() if lock is None else (lock,),
        )
        self._await_answer()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def path(self, inside: str) -> str:
        """How this process reaches what has that path in there."""
        return f"/proc/{self._process.pid}/root{inside}"

    def enter(self, *, loopback: bool = True) -> list[str]:
        """What to put before a command. Without the private loopback it has this computer's network."""
        kinds = ["--user", *(["--mount"] if self._has_overlay else []), *(["--net"] if loopback else [])]
        return [system_program("nsenter"), f"--target={self._process.pid}", "--preserve-credentials", *kinds]

    def refresh(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the missing answer tells
            self._process.stdin.write(b"\n")
        self._await_answer()

    def _await_answer(self) -> None:
        assert self._process.stdout
        if (answer := self._process.stdout.read(1)) != b"\n":
            said = (answer + self._process.communicate()[0]).decode(errors="replace").strip()
            reason = said.rpartition("\n")[2] or "its process was ended"
            raise BatonError("Cannot set up the sandbox", reason, "run `baton doctor`")

    def close(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        self._process.stdout.close()
        self._process.kill()
        self._process.wait()
