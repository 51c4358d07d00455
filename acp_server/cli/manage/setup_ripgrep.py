"""Offering to install ripgrep, which searching needs."""

import os
import subprocess
import sys
from contextlib import suppress

from acp_server.cli.manage import setup_questions
from acp_server.workspace import programs

# The system's own come first, then conda-forge. Each with whether it needs root.
_INSTALLERS = (
    ("brew install ripgrep", False),
    ("apt-get install -y ripgrep", True),
    ("dnf install -y ripgrep", True),
    ("pacman -S --noconfirm ripgrep", True),
    ("zypper install -y ripgrep", True),
    ("apk add ripgrep", True),
    ("winget install --exact --id BurntSushi.ripgrep.MSVC", False),
    ("pixi global install --channel conda-forge ripgrep", False),
    *(
        (f"{name} install -y --override-channels -c conda-forge ripgrep", False)
        for name in ("mamba", "conda", "micromamba")
    ),
)


def _find(name: str) -> str | None:
    return programs.find(name, [os.getcwd()])


def _command() -> list[str]:
    for line, needs_root in _INSTALLERS:
        name, *arguments = line.split()
        as_root = [_find("sudo")] if needs_root and sys.platform != "win32" and os.getuid() else []
        if (program := _find(name)) and all(as_root):
            return [*filter(None, as_root), program, *arguments]
    return []


def offer(*, interactive: bool) -> None:
    """Offer to install ripgrep. Nothing is installed unless the user agrees."""
    if _find("rg"):
        return
    command = _command()
    if command and interactive:
        with suppress(KeyboardInterrupt, EOFError, OSError):
            if setup_questions.confirm(f"Searching needs ripgrep. Run `{' '.join(command)}`?"):
                failed = subprocess.call(command)
                if not failed:
                    print(
                        "✓ ripgrep is installed."
                        + ("" if _find("rg") else " Open a new terminal to have it on PATH.")
                    )
                    return
    how = " ".join(command) or "see https://github.com/BurntSushi/ripgrep#installation"
    print(f"Searching needs ripgrep, which is missing. To install it: {how}")
