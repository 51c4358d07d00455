"""Running a command where it can write only in the workspace, and reach neither the network nor Baton."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.tools.sandbox import linux, macos
from acp_server.tools.sandbox.layout import Layout, lay_out
from acp_server.tools.sandbox.layout import self_running as self_running
from acp_server.tools.sandbox.stand_ins import with_stand_ins

_SCRATCH_PREFIX = "baton-scratch-"
_SCRATCH_NOTE = "scratch-folder"


@cache
def available() -> bool:
    try:
        trial = _confined(["/bin/sh", "-c", ":"], "/", Layout())
        return (
            subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).returncode == 0
        )
    except (BatonError, OSError, subprocess.SubprocessError):
        return False


def wrap(
    argv: Sequence[str], cwd: str, writable: Sequence[str], home: Path, scratch: Path, own: Path | None = None
) -> list[str]:
    """Looks through `writable` for guarded files, which in a large tree is work for a thread.

    `own` is the session's folder in the home, for files that stand in for hidden ones.
    """
    temporary = os.path.realpath(private_folder(scratch))
    layout = lay_out([os.path.realpath(root) for root in writable], os.path.realpath(home), temporary)
    # These tools fail outright when their usual cache is read-only.
    caches = [f"{name}={temporary}/{name.lower()}" for name in ("GOCACHE", "UV_CACHE_DIR")]
    start = ["/usr/bin/env", f"TMPDIR={temporary}", *caches]

    def confine(command: Sequence[str], folder: str) -> list[str]:
        return _confined([*start, *command], os.path.realpath(folder), layout)

    layout = with_stand_ins(layout, (own or home / "run") / "stand-ins", confine)
    return confine(argv, cwd)


def scratch_for(session_folder: Path) -> Path:
    """The session's temporary folder, which is outside the home so that the sandbox can write there."""
    if not (scratch := _scratch(session_folder)):
        # A name that nobody can guess, so that no other user can have it ready.
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
        write_private(session_folder / _SCRATCH_NOTE, str(scratch))
    return scratch


def forget_scratch(session_folder: Path) -> None:
    """To be called before the session's own folder is removed."""
    if scratch := _scratch(session_folder):
        shutil.rmtree(scratch, ignore_errors=True)
    (session_folder / _SCRATCH_NOTE).unlink(missing_ok=True)


def _scratch(session_folder: Path) -> Path | None:
    """Nothing if the system has cleared it away, even if someone else has since taken its name."""
    scratch = Path(read_optional(session_folder / _SCRATCH_NOTE))
    with suppress(OSError):
        found = scratch.lstat()
        ours = found.st_uid == session_folder.stat().st_uid and stat.S_ISDIR(found.st_mode)
        if ours and scratch.name.startswith(_SCRATCH_PREFIX):
            return scratch
    return None


def _confined(argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
    if sys.platform == "darwin":
        return macos.confined(argv, cwd, layout)
    if sys.platform == "linux":
        return linux.confined(argv, cwd, layout)
    raise BatonError("There is no sandbox on this system")
