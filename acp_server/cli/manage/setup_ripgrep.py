"""Offering to install ripgrep, which searching needs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from acp_server.cli.manage import setup_questions
from acp_server.workspace import programs

# Each with whether it needs root.
_INSTALLERS = (
    ("brew install ripgrep", False),
    ("apt-get install -y ripgrep", True),
    ("dnf install -y ripgrep", True),
    ("pacman -S --noconfirm ripgrep", True),
    ("zypper install -y ripgrep", True),
    ("apk add ripgrep", True),
    ("winget install --exact --id BurntSushi.ripgrep.MSVC", False),
    ("pixi global install --channel conda-forge ripgrep", False),
)


class _Way(NamedTuple):
    command: list[str]
    environment: Path | None = None  # conda's, which is on PATH only while it is activated


def _find(name: str) -> str | None:
    return programs.find(name, [os.getcwd()])


def _ways() -> Iterator[_Way]:
    """The system's own packages come first, then conda-forge."""
    for line, needs_root in _INSTALLERS:
        name, *arguments = line.split()
        as_root = [_find("sudo")] if needs_root and sys.platform != "win32" and os.getuid() else []
        if (program := _find(name)) and all(as_root):
            yield _Way([*filter(None, as_root), program, *arguments])
    if conda := _find("mamba") or _find("micromamba") or _find("conda"):
        folder = Path.home() / ".local/share/baton/ripgrep"
        channel = ("--override-channels", "-c", "conda-forge")
        yield _Way([conda, "create", "-y", "-p", str(folder), *channel, "ripgrep"], folder)


def _link(environment: Path) -> Path:
    """Put `rg` in the folder where uv and pipx put commands, and return that."""
    (folder := Path.home() / ".local/bin").mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":  # where a link needs a privilege
        for program in environment.glob("**/rg.exe"):
            shutil.copy(program, folder)
    elif not os.path.lexists(folder / "rg"):
        (folder / "rg").symlink_to(environment / "bin/rg")
    return folder


def _install(way: _Way) -> bool:
    if subprocess.call(way.command):
        return False
    advice = (
        f" Put {_link(way.environment)} on PATH." if way.environment else " Open a new terminal to use it."
    )
    print("✓ ripgrep is installed." + ("" if _find("rg") else advice))
    return True


def offer(*, interactive: bool) -> None:
    """Offer to install ripgrep, and another way if that fails. Nothing is installed unless the user agrees."""
    if _find("rg"):
        return
    ways = list(_ways())
    with suppress(KeyboardInterrupt, EOFError, OSError):
        for way in ways if interactive else ():
            then = ", and put `rg` in ~/.local/bin" if way.environment else ""
            if not setup_questions.confirm(f"Searching needs ripgrep. Run `{' '.join(way.command)}`{then}?"):
                break
            if _install(way):
                return
    how = next((" ".join(way.command) for way in ways if not way.environment), None)
    how = how or "see https://github.com/BurntSushi/ripgrep#installation"
    print(f"Searching needs ripgrep, which is missing. To install it: {how}")
