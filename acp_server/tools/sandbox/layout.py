"""What a sandbox opens, freezes and hides, whichever system enforces it."""

import os
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath
from typing import Literal, NamedTuple

from acp_server.errors import BatonError
from acp_server.workspace.secrets.guard import is_secret, may_be_guarded, runs_by_itself

MAX_ROOT_FOLDERS = 30_000  # searched for guarded files, the shallowest first
MAX_HOME_FOLDERS = 2_000
HOME_DEPTH = 2  # reaches ~/.config/gh/hosts.yml and ~/code/other/.env
MAX_GUARDED = 1_000

# Other people's files, many of them, whose certificates and test keys must stay readable.
_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
_IN_FROZEN_FOLDERS = ("config.toml", "mcp.json", ".env", "credentials.json", ".credentials.json", "auth.json")

Access = Literal["write", "read", "none"]


class Layout(NamedTuple):
    """All else is read-only."""

    rules: Sequence[tuple[str, Access]] = ()  # by real path, outer ones first; the innermost holds
    roots: Sequence[str] = ()
    stand_ins: Sequence[tuple[str, str]] = ()  # a path, and the file seen there where the system can do that


class _Listing(NamedTuple):
    guarded: tuple[tuple[str, Access], ...]
    folders: tuple[str, ...]


def lay_out(roots: Sequence[str], home: str, scratch: str) -> Layout:
    user = os.path.realpath(os.path.expanduser("~"))
    found = [rule for root in roots for rule in _search(root, MAX_ROOT_FOLDERS, MAX_ROOT_FOLDERS)]
    for top, depth in ((user, HOME_DEPTH), (os.path.join(user, ".local", "share"), 1)):
        found += [rule for rule in _search(top, depth, MAX_HOME_FOLDERS) if rule[1] == "none"]
    if len(found) > MAX_GUARDED:
        reason = f"it would have to guard more than {MAX_GUARDED:,} secret or self-running files"
        raise BatonError("Cannot set up the sandbox", reason, "run the command outside it")

    rules: dict[str, Access] = dict.fromkeys((*roots, scratch), "write")
    if (above := PurePath(home).parent).name == "profiles":  # the other profiles hold keys too
        home = str(above.parent if above.parent.name == ".baton" else above)
    if os.path.exists(home):
        rules[home] = "none"
    # Outer paths come first and a rule only ever narrows, so no link can reopen what is closed.
    for path, access in sorted((os.path.realpath(spelt), access) for spelt, access in found):
        if os.path.exists(path) and _access(rules, path) in ("write", "read" if access == "none" else ""):
            rules[path] = access
    # What is guarded for where it lies must not be moved away along with its folder.
    for path in [path for path in rules if path == home or not _guarded_by_name(path)]:
        for folder in map(str, PurePath(path).parents):
            if _access(rules, folder) == "write":
                rules[folder] = "write"
    return Layout(sorted(rules.items()), [root for root in roots if rules[root] == "write"])


def self_running(roots: Sequence[str]) -> set[str]:
    """What runs by itself in these roots. An empty folder, as the sandbox reserves a name with, does not."""
    found = (rule for root in roots for rule in _search(root, MAX_ROOT_FOLDERS, MAX_ROOT_FOLDERS))
    running = {path for path, access in found if access == "read" or runs_by_itself(path)}
    return {path for path in running if os.path.dirname(path) not in running and _has_content(path)}


def _has_content(path: str) -> bool:
    try:
        return bool(os.listdir(path))
    except OSError:
        return os.path.lexists(path)


def _access(rules: Mapping[str, Access], path: str) -> Access:
    above = (path, *map(str, PurePath(path).parents))
    return next((rules[folder] for folder in above if folder in rules), "read")


def _guarded_by_name(path: str) -> bool:
    name = os.path.basename(path)
    return is_secret(name) or runs_by_itself(name)


def _search(top: str, depth: int, most: int) -> Iterator[tuple[str, Access]]:
    todo = deque([(top, 0)])
    now = time.time_ns()
    while todo and most:
        folder, level = todo.popleft()
        most -= 1
        try:
            changed = os.stat(folder).st_ctime_ns
        except OSError:
            continue
        # Clocks on file systems are coarse, so a folder that just changed may change again unnoticed.
        listing = (_list if now - changed > 2e9 else _list.__wrapped__)(folder, changed)
        yield from listing.guarded
        for path, access in listing.guarded:  # a frozen folder such as `.baton` is not searched further
            if access == "read":
                inside = (os.path.join(path, name) for name in _IN_FROZEN_FOLDERS)
                yield from ((one, "none") for one in inside if os.path.isfile(one) and is_secret(one))
        if level < depth:
            todo += [(inner, level + 1) for inner in listing.folders]


@lru_cache(maxsize=2 * MAX_ROOT_FOLDERS)
def _list(folder: str, changed: int) -> _Listing:
    guarded: list[tuple[str, Access]] = []
    folders = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if not is_folder and not may_be_guarded(entry.name):
                continue
            # A folder is secret if any file in it would be; a virtualenv named .env is not.
            probe = os.path.join(entry.path, "-") if is_folder else entry.path
            if is_secret(probe):
                guarded.append((entry.path, "none"))
            elif runs_by_itself(probe) or runs_by_itself(entry.path):
                guarded.append((entry.path, "read"))
            elif is_folder and not entry.is_symlink() and entry.name not in _NOT_SEARCHED:
                folders.append(entry.path)
    return _Listing(tuple(guarded), tuple(sorted(folders)))
