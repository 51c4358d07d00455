"""What commands need of Windows: Git's bash, and job objects to end a command with all that it started."""

import ctypes
import os
import struct
import subprocess
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from acp_server.workspace import programs

CREATE_SUSPENDED = 0x4


def find_bash() -> str | None:
    """The bash on PATH is usually WSL's, which sees other files, so Git's is found by its git."""
    if not (git := programs.find("git", [])):
        return None
    if bash := _bash_above(git, levels=3):  # cmd/git.exe, or mingw64/bin/git.exe
        return bash
    with suppress(OSError, subprocess.SubprocessError):  # such as Scoop's, which only starts the real one
        asked = subprocess.run(
            [git, "--exec-path"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
        return _bash_above(os.fsdecode(asked.stdout).strip(), levels=3)  # mingw64/libexec/git-core
    return None


def _bash_above(path: str, levels: int) -> str | None:
    folders = Path(path).parents[:levels] if os.path.isabs(path) else ()
    # The first is better, as it puts Git's other programs on PATH.
    places = (folder / name for name in ("bin/bash.exe", "usr/bin/bash.exe") for folder in folders)
    return next((str(place) for place in places if place.is_file()), None)


if sys.platform == "win32":
    _Handle = ctypes.c_void_p
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = _Handle
    # From <winnt.h>.
    _TERMINATE, _SET_QUOTA, _SUSPEND_RESUME = 0x1, 0x100, 0x800
    _EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
    _LIMITS = struct.Struct("qqINNINII6Q4N")  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION; the third is its flags

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    @contextmanager
    def _opened(process: int) -> Iterator[_Handle]:
        handle = _Handle(
            _checked(_kernel.OpenProcess(_TERMINATE | _SET_QUOTA | _SUSPEND_RESUME, False, process))
        )
        try:
            yield handle
        finally:
            _kernel.CloseHandle(handle)

    def resume_process(process: int) -> None:
        with _opened(process) as handle:
            if status := ctypes.WinDLL("ntdll").NtResumeProcess(handle):
                raise OSError(f"cannot resume the process (status {status})")

    class ProcessGroup:
        """A job object. Windows closes it when Baton ends, however that happens."""

        def __init__(self, *, ends_when_closed: bool) -> None:
            self._handle = _Handle(_checked(_kernel.CreateJobObjectW(None, None)))
            self.close = weakref.finalize(self, _kernel.CloseHandle, self._handle)
            if ends_when_closed:
                limits = _LIMITS.pack(0, 0, _KILL_ON_CLOSE, *[0] * 16)
                _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, limits, len(limits)))

        def add(self, process: int) -> None:
            with _opened(process) as handle:
                _checked(_kernel.AssignProcessToJobObject(self._handle, handle))

        def kill(self) -> None:
            if self.close.alive:
                _kernel.TerminateJobObject(self._handle, 1)
