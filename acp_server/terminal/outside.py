"""Handing the terminal to the user's editor or pager."""

import asyncio
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from prompt_toolkit.application import in_terminal

from acp_server.errors import BatonError

_OLD = (0, 0)  # a time that any save changes


async def edit(name: str, text: str) -> str | None:
    """Have the user edit a text. None unless they saved it and the editor exited without an error."""
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (chosen or sys.stdin.isatty()):
        raise BatonError("Cannot open an editor", "there is no terminal", "set $EDITOR", "usage")
    command = chosen or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="baton-") as folder:
        # A batch file, as VS Code's `code` is on Windows, would run what follows an & in its argument.
        path = Path(folder, re.sub(r"[^\w.-]", "_", name))
        path.write_text(text, encoding="utf-8", newline="")
        os.utime(path, _OLD)
        if await _run([*_words(command), str(path)], "EDITOR") or not path.stat().st_mtime:
            return None
        return path.read_text(encoding="utf-8")


async def page(text: str) -> bool:
    """Show a text in the user's pager. False if there is none."""
    command = os.environ.get("PAGER") or ("less" if shutil.which("less") else "")
    if words := _words(command):
        options = ["-R", "-+F", "+G"] if Path(words[0]).stem == "less" else []
        await _run([*words, *options], "PAGER", text.encode())
    return bool(words)


def _words(command: str) -> list[str]:
    if os.name != "nt":
        return shlex.split(command)
    words = [word.strip("\"'") for word in shlex.split(command, posix=False)]
    return [*map(_on_windows_path, words[:1]), *words[1:]]


def _on_windows_path(name: str) -> str:
    """Left to itself, Windows would look in the project's folder first, and only for an .exe."""
    endings = ("",) if os.path.splitext(name)[1] else (".exe", ".cmd", ".bat")
    folders = filter(os.path.isabs, os.get_exec_path())
    places = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next(filter(os.path.isfile, places), name)


async def _run(words: list[str], variable: str, given: bytes | None = None) -> int | None:
    async with in_terminal():
        try:
            stdin = None if given is None else asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(*words, stdin=stdin)
        except OSError as error:
            raise BatonError(f"Cannot start {words[0]}", error.strerror or "", f"set ${variable}") from error
        await process.communicate(given)
        return process.returncode
