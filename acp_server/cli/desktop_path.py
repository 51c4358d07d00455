"""An editor that was started from the desktop has a short PATH. This adds the one that the user's shell has.

A shell can take seconds to start, so nothing waits for it: its last answer is kept in the home.
"""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from acp_server.concurrency import Tasks
from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError

_SAVED = "shell-path"
_FIRST_SECONDS, _LATER_SECONDS = 0.3, 5.0  # before the shell is asked, so that it does not slow the start
_TIMEOUT_SECONDS = 15
_SYSTEM = frozenset(("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"))
# Used until the shell has answered.
_USUAL = ("~/.local/bin", "~/.cargo/bin", "/opt/homebrew/bin", "/usr/local/bin")


def extend_path(home: Path, tasks: Tasks) -> None:
    shell = os.environ.get("SHELL", "")
    if os.name == "nt" or not os.path.isabs(shell) or os.environ.get("TERM", "") not in ("", "dumb", "linux"):
        return  # a terminal has passed the user's PATH on already
    inherited, saved = os.get_exec_path(), ""
    with suppress(BatonError):
        saved = read_optional(home / _SAVED)
    if saved:
        _use(inherited, saved.split(os.pathsep))
    else:
        _use(inherited, [*inherited, *filter(os.path.isdir, map(os.path.expanduser, _USUAL))])

    async def refresh() -> None:
        await asyncio.sleep(_LATER_SECONDS if saved else _FIRST_SECONDS)
        with suppress(OSError, UnicodeError):
            if (found := await _path_of(shell, inherited)) and found != saved:
                _use(inherited, found.split(os.pathsep))
                write_private(home / _SAVED, found)

    tasks.start(refresh())


def _use(inherited: list[str], of_shell: Iterable[str]) -> None:
    """Merge the shell's PATH in.

    What the editor put before the system's folders, such as a virtual environment, stays first.
    """
    chosen = next((number for number, folder in enumerate(inherited) if folder in _SYSTEM), len(inherited))
    folders = (*inherited[:chosen], *filter(os.path.isabs, of_shell), *inherited[chosen:])
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))


async def _path_of(shell: str, inherited: list[str]) -> str:
    """Ask the user's shell for its PATH.

    The answer is cached for all projects, so it gets neither this folder nor this PATH.
    """
    import subprocess
    import tempfile

    from acp_server.workspace.programs import without_credentials

    system = os.pathsep.join(folder for folder in inherited if folder in _SYSTEM) or os.defpath
    with tempfile.TemporaryFile() as output:  # a pipe would stay open in whatever a profile leaves running
        process = subprocess.Popen(
            [shell, "-i", "-l", "-c", "echo; /usr/bin/env"],
            cwd=os.path.expanduser("~"),
            env=without_credentials(os.environ) | {"PATH": system},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(process.wait, _TIMEOUT_SECONDS)
        finally:
            process.kill()
            process.wait()
        output.seek(0)
        paths = [line.removeprefix(b"PATH=") for line in output if line.startswith(b"PATH=")]
    return os.fsdecode(paths[-1]).rstrip("\n") if paths else ""
