"""A first look at a folder: its branch, its top level and its changed files."""

import os
import re
import subprocess
from contextlib import suppress
from itertools import islice

from acp_server.text import printable, shorten, well_formed
from acp_server.workspace import programs

_MOST_CHARACTERS = 300  # of each list
_MOST_ENTRIES = 2000
_SMALL_INDEX = 200_000  # bytes, which is about 2,000 files
_TIMEOUT_SECONDS = 5


def git_folder(workspace: str) -> str:
    """Empty outside a repository. In a worktree or a submodule, `.git` is a file that names the folder."""
    marker = os.path.join(workspace, ".git")
    if os.path.isdir(marker):
        return marker
    named = _first_line(marker)
    return os.path.join(workspace, named.removeprefix("gitdir: ")) if named.startswith("gitdir: ") else ""


def branch(git: str) -> str:
    """Read without git, which takes milliseconds to start. A reftable repository has a placeholder here."""
    found = re.fullmatch(r"ref: refs/heads/(?!\.invalid)(.+)", _first_line(os.path.join(git, "HEAD")))
    return _listed([found[1]]) if found else ""


def is_small(git: str) -> bool:
    try:
        return os.path.getsize(os.path.join(git, "index")) < _SMALL_INDEX
    except OSError:
        return True


def top_level(folder: str) -> str:
    """Folders first, and nothing hidden."""
    try:
        with os.scandir(folder) as found:
            entries = [(not e.is_dir(), e.name) for e in islice(found, _MOST_ENTRIES) if e.name[0] != "."]
    except OSError:
        return ""
    return _listed([name if is_file else f"{name}/" for is_file, name in sorted(entries)])


def changes(folder: str, workspace: str) -> str:
    """As `git status --short` has them; empty if there are none, or git cannot say."""
    if not (program := programs.find("git", [workspace])):
        return ""
    inherited = programs.without_credentials(os.environ)
    env = {name: value for name, value in inherited.items() if not name.startswith("GIT_")}
    env |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}

    def git(*words: str) -> str:
        command = [program, "-C", folder, f"--work-tree={workspace}", *words]
        return os.fsdecode(
            subprocess.check_output(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT_SECONDS,
            )
        )

    try:
        # `git status` would run the file monitor and the filters that the settings name, a submodule's too.
        keys = git("config", "--list", "--name-only", "-z").split("\0")
        emptied = ["core.fsmonitor", *(key for key in keys if key.startswith("filter."))]
        env["GIT_CONFIG_COUNT"] = str(len(emptied))
        for number, key in enumerate(emptied):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
        options = ("--short", "--no-branch", "--no-renames", "--ignore-submodules=all")
        status = git("-c", "color.status=never", "-c", "core.quotePath=false", "status", *options, "--", ".")
    except (OSError, subprocess.SubprocessError):
        return ""
    return _listed(status.splitlines())


def _listed(names: list[str]) -> str:
    shown, room = [], _MOST_CHARACTERS
    for name in names:
        # So that no file name can close the tag around the note.
        shown.append(printable(shorten(well_formed(name), 80)).replace("<", "\\x3c"))
        if (room := room - len(shown[-1].encode()) - 2) < 0:
            break
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _first_line(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    return ""
