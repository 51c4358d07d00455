"""Running a command where it can write only in the workspace, and reach neither the network nor Baton."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.tools.sandbox import linux, macos
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.tools.sandbox.layout import Layout, lay_out
from acp_server.tools.sandbox.layout import Sharing as Sharing
from acp_server.tools.sandbox.stand_ins import with_stand_ins

_SCRATCH_PREFIX = "baton-scratch-"
_SCRATCH_NOTE = "scratch-folder"
_CACHES = ("GOCACHE", "UV_CACHE_DIR", "npm_config_cache")  # these tools fail when theirs is read-only
# Without the network these would try again and again, npm for over a minute.
_NO_RETRIES = (
    "npm_config_fetch_retries",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "CARGO_NET_RETRY",
    "YARN_HTTP_RETRY",
)


@cache
def available() -> bool:
    try:
        trial = _confined(["/bin/sh", "-c", ":"], "/", Layout(), Sharing())
        return (
            subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).returncode == 0
        )
    except (BatonError, OSError, subprocess.SubprocessError):
        return False


class Sandbox(Struct, frozen=True, dict=True):
    """The sandbox of one command. Looking for guarded files in a large tree blocks, so use it in a thread."""

    guarded: GuardedFiles
    writable: Sequence[str]
    roots: Sequence[str]  # where secrets are looked for, writable or not
    home: Path
    scratch: Path
    own: Path  # the session's folder in the home, with its logs and the files that stand in for hidden ones
    place: Sharing = Sharing()

    @cached_property
    def layout(self) -> Layout:
        writable, roots = ([os.path.realpath(root) for root in some] for some in (self.writable, self.roots))
        found = [*self.guarded.in_roots(roots), *self.guarded.secrets_of_user()]
        folders = (os.path.realpath(private_folder(one)) for one in (self.home, self.scratch, self.own))
        layout, offline = lay_out(writable, found, *folders), self.place._replace(network=False)
        return with_stand_ins(
            layout, self.own / "stand-ins", lambda argv, cwd: self._wrap(argv, cwd, layout, offline)
        )

    def wrap(self, argv: Sequence[str], cwd: str) -> list[str]:
        return self._wrap(argv, cwd, self.layout, self.place)

    def _wrap(self, argv: Sequence[str], cwd: str, layout: Layout, place: Sharing) -> list[str]:
        temporary = os.path.realpath(self.scratch)
        settings = [f"TMPDIR={temporary}", *(f"{name}={temporary}/{name.lower()}" for name in _CACHES)]
        if not place.network:
            settings += (f"{name}=0" for name in _NO_RETRIES)
        return _confined(["/usr/bin/env", *settings, *argv], os.path.realpath(cwd), layout, place)


def scratch_for(session_folder: Path) -> Path:
    """The session's temporary folder, which is outside the home so that the sandbox can write there."""
    if not (scratch := _scratch(session_folder)):
        # A name that nobody can guess, so that no other user can have it ready.
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
        write_private(session_folder / _SCRATCH_NOTE, str(scratch))
    return scratch


def forget_scratch(session_folder: Path) -> None:
    """Remove the session's temporary folder. Call it before the session's own folder is removed."""
    if scratch := _scratch(session_folder):
        shutil.rmtree(scratch, ignore_errors=True)
    (session_folder / _SCRATCH_NOTE).unlink(missing_ok=True)


def _scratch(session_folder: Path) -> Path | None:
    """The session's temporary folder; None if the system has cleared it away, even if someone else now has its name."""
    scratch = Path(read_optional(session_folder / _SCRATCH_NOTE))
    with suppress(OSError):
        found = scratch.lstat()
        ours = found.st_uid == session_folder.stat().st_uid and stat.S_ISDIR(found.st_mode)
        if ours and scratch.name.startswith(_SCRATCH_PREFIX):
            return scratch
    return None


def _confined(argv: Sequence[str], cwd: str, layout: Layout, place: Sharing) -> list[str]:
    if sys.platform == "darwin":
        return macos.confined(argv, layout, network=place.network)
    if sys.platform == "linux":
        return linux.confined(argv, cwd, layout, place)
    raise BatonError("There is no sandbox on this system")
