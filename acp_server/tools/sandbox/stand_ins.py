"""Files that a sandboxed command sees in place of real ones, so that hiding a secret does not break its tools."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.text import digest
from acp_server.tools.sandbox.layout import Layout
from acp_server.workspace.programs import without_credentials
from acp_server.workspace.roots import is_within
from acp_server.workspace.secrets import shapes

Confine = Callable[[Sequence[str], str], list[str]]  # a command and its folder, to the same in the sandbox
_NPM_LOGIN = r"(?i)^\s*[#;]|^[^=]*(?:_auth|token|passw|secret|username|email|otp|key|cert)[^=]*=|^[^=]*$"
# Prints a copy of the index in which the given paths count as unchanged, or nothing if none is tracked.
_MARK_UNCHANGED = """
index=$1; shift
git() { command git --literal-pathspecs -c core.fsmonitor=false -c core.splitIndex=false "$@"; }
[ -n "$(git ls-files -- "$@")" ] || exit 0
export GIT_INDEX_FILE="$(mktemp)" && cp -p "$index" "$GIT_INDEX_FILE" || exit
git ls-files -z -- "$@" | git update-index -z --assume-unchanged --stdin && cat "$GIT_INDEX_FILE"
status=$?; rm -f "$GIT_INDEX_FILE"; exit $status
"""


def with_stand_ins(layout: Layout, folder: Path, confine: Confine) -> Layout:
    """Add stand-in files to a layout. They are kept in `folder`, which the sandbox must not be able to write."""
    rules, stand_ins = dict(layout.rules), {}
    for path in [path for path, access in layout.rules if access == "none" and Path(path).name == ".npmrc"]:
        with suppress(BatonError, OSError):
            lines = [line for line in read_optional(Path(path)).splitlines() if line.strip()]
            kept = [line for line in lines if not (re.search(_NPM_LOGIN, line) or any(shapes.spans(line)))]
            if kept == lines:
                rules[path] = "read"
            else:
                write_private(copy := folder / f"npmrc-{_name(path)}", "".join(f"{line}\n" for line in kept))
                stand_ins[path] = str(copy)
    hidden = [path for path, access in rules.items() if access == "none" and is_within(path, layout.roots)]
    for top, paths in _by_checkout(hidden):
        # Without the copy, git reports the files that it cannot read.
        with suppress(BatonError, OSError, subprocess.SubprocessError):
            index = _index_of(top)
            if (copy := _marked_index(index, top, paths, folder, confine)).stat().st_size:
                stand_ins[index] = str(copy)
    return Layout(sorted(rules.items()), layout.roots, tuple(stand_ins.items()))


def _by_checkout(paths: Sequence[str]) -> Iterator[tuple[Path, list[str]]]:
    tops = {path: next((p for p in Path(path).parents if (p / ".git").exists()), None) for path in paths}
    for top in filter(None, set(tops.values())):
        yield top, [os.path.relpath(path, top) for path in paths if tops[path] == top]


def _index_of(top: Path) -> str:
    git = top / ".git"
    if git.is_file():  # a worktree or a submodule
        git = top / read_optional(git).removeprefix("gitdir:").strip()
    return os.path.realpath(git / "index")


def _marked_index(index: str, top: Path, paths: Sequence[str], folder: Path, confine: Confine) -> Path:
    """Git runs in the sandbox here too, as writing an index can run the repository's filters."""
    status = os.stat(index)
    copy = folder / f"index-{_name(index)}-{_name((status.st_ctime_ns, status.st_ino, paths))}"
    if not copy.exists():
        command = confine(["/bin/sh", "-c", _MARK_UNCHANGED, "sh", index, *paths], str(top))
        environment = without_credentials(os.environ)
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
        for older in private_folder(folder).glob(f"index-{_name(index)}-*"):
            older.unlink()
        (partial := copy.with_suffix(".part")).write_bytes(done.stdout)
        # Git compares the index's time with those of the files.
        os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        partial.replace(copy)
    return copy


def _name(value: object) -> str:
    return digest(ascii(value))[:12]
