"""What a sandbox opens, freezes and hides, whichever system enforces it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.tools.sandbox.guarded_files import Access, Found
from acp_server.workspace.draft.folder import Folder
from acp_server.workspace.draft.namespace import Namespace
from acp_server.workspace.secrets.guard import is_secret, runs_by_itself

MAX_GUARDED = 1_000


class Sharing(NamedTuple):
    """What a sandboxed command shares with other commands: a namespace, a draft's view, the network."""

    namespace: Namespace | None = None  # without one it has a loopback to itself
    view: Folder | None = None  # the draft that this namespace has in place of the root
    network: bool = False  # this computer's, in place of a private loopback


class Layout(NamedTuple):
    """The paths that a sandbox treats specially. All others are read-only."""

    rules: Sequence[tuple[str, Access]] = ()  # by real path, outer ones first; the innermost holds
    roots: Sequence[str] = ()
    stand_ins: Sequence[tuple[str, str]] = ()  # a path, and the file seen there where the system can do that


def lay_out(roots: Sequence[str], found: Sequence[Found], home: str, scratch: str, logs: str) -> Layout:
    if len(found) > MAX_GUARDED:
        reason = f"it would have to guard more than {MAX_GUARDED:,} secret or self-running files"
        raise BatonError("Cannot set up the sandbox", reason, "run the command outside it")

    rules: dict[str, Access] = dict.fromkeys((*roots, scratch), "write")
    if (above := PurePath(home).parent).name == "profiles":  # the other profiles hold keys too
        home = str(above.parent if above.parent.name == ".baton" else above)
    if os.path.exists(home):
        rules[home] = "none"
    if os.path.isdir(logs) and _access(rules, logs) == "none":  # cut output points there
        rules[logs] = "read"
    # Outer paths come first and a rule only ever narrows, so no link can reopen what is closed.
    for path, access in sorted((os.path.realpath(given), access) for given, access in found):
        if os.path.exists(path) and _access(rules, path) in ("write", "read" if access == "none" else ""):
            rules[path] = access
    # What is guarded for where it lies must not be moved away along with its folder.
    for path in [path for path in rules if path == home or not _guarded_by_name(path)]:
        for folder in map(str, PurePath(path).parents):
            if _access(rules, folder) == "write":
                rules[folder] = "write"
    return Layout(sorted(rules.items()), [root for root in roots if rules[root] == "write"])


def _access(rules: Mapping[str, Access], path: str) -> Access:
    above = (path, *map(str, PurePath(path).parents))
    return next((rules[folder] for folder in above if folder in rules), "read")


def _guarded_by_name(path: str) -> bool:
    name = os.path.basename(path)
    return is_secret(name) or runs_by_itself(name)
