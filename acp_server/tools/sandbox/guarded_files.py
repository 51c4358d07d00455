"""Finding secrets and self-running files. A tree is walked once; after that, only where it changed."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from acp_server.workspace.checkpoints.watch import Watcher
from acp_server.workspace.secrets.guard import is_secret, may_be_guarded, runs_by_itself

MAX_ROOT_FOLDERS = 30_000  # searched for guarded files, the shallowest first
MAX_HOME_FOLDERS = 2_000
HOME_DEPTH = 2  # reaches ~/.config/gh/hosts.yml and ~/code/other/.env
MOST_TREES = 12  # each has a watcher, of which a user has few

# Other people's files, many of them, whose certificates and test keys must stay readable.
_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
_IN_FROZEN_FOLDERS = ("config.toml", "mcp.json", ".env", "credentials.json", ".credentials.json", "auth.json")
# Looking into one of these makes macOS ask the user for permission.
_PRIVATE_ON_MACOS = ("Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures", ".Trash")

Access = Literal["write", "read", "none"]
Found = tuple[str, Access]


class _Listing(NamedTuple):
    guarded: tuple[Found, ...]
    folders: tuple[str, ...]


class GuardedFiles:
    """Shared by a process's sessions, and used from threads."""

    def __init__(self) -> None:
        self._trees: dict[tuple[str, int], _Tree] = {}  # the last used comes last
        self._lock = threading.Lock()

    def look_ahead(self, roots: Sequence[str]) -> None:
        """Starts the first search, which takes a while in a large tree, so that no command need wait for it."""

        def search() -> None:
            self.in_roots(real)
            self.secrets_of_user()

        real = [os.path.realpath(root) for root in roots]
        if any((root, MAX_ROOT_FOLDERS) not in self._trees for root in real):
            threading.Thread(target=search, daemon=True).start()

    def in_roots(self, roots: Sequence[str]) -> list[Found]:
        return [one for root in roots for one in self._search(root, MAX_ROOT_FOLDERS, MAX_ROOT_FOLDERS)]

    def secrets_of_user(self) -> list[Found]:
        user = os.path.realpath(os.path.expanduser("~"))
        shunned = _PRIVATE_ON_MACOS if sys.platform == "darwin" else ()
        found = self._search(
            user, HOME_DEPTH, MAX_HOME_FOLDERS, [os.path.join(user, name) for name in shunned]
        )
        found += self._search(os.path.realpath(os.path.join(user, ".local", "share")), 1, MAX_HOME_FOLDERS)
        return [one for one in found if one[1] == "none"]

    def self_running(self, roots: Sequence[str]) -> set[str]:
        """An empty folder, as the sandbox reserves a name with, does not run."""
        running = {path for path, access in self.in_roots(roots) if access == "read" or runs_by_itself(path)}
        return {path for path in running if os.path.dirname(path) not in running and _has_content(path)}

    def _search(self, top: str, depth: int, most: int, shunned: Sequence[str] = ()) -> list[Found]:
        with self._lock:
            tree = self._trees.pop((top, depth), None) or _Tree(top, depth, most, shunned)
            self._trees[top, depth] = tree
            if len(self._trees) > MOST_TREES:
                del self._trees[next(iter(self._trees))]
            found = tree.search()
        # A frozen folder such as `.baton` is not searched further.
        frozen = (path for path, access in found if access == "read" and os.path.isdir(path))
        inside = (os.path.join(path, name) for path in frozen for name in _IN_FROZEN_FOLDERS)
        return [*found, *((one, "none") for one in inside if os.path.isfile(one) and is_secret(one))]

    async def close(self) -> None:
        self._trees = {}  # a watcher ends with its last user, which may be a thread that still searches


class _Tree:
    def __init__(self, top: str, depth: int, most: int, shunned: Sequence[str]) -> None:
        self._top, self._depth, self._most, self._shunned = top, depth, most, shunned
        self._listings: dict[str, tuple[int, _Listing]] = {}  # with the folder's time, if that can be trusted
        self._watcher: Watcher | None = None
        self._identity: tuple[int, int] | None = None
        self._found: list[Found] = []

    def search(self) -> list[Found]:
        try:
            status = os.stat(self._top)
        except OSError:
            self._identity = None
            return []
        if self._watcher and self._identity == (status.st_dev, status.st_ino):
            if not self._watcher.is_sure:
                return self._walk(self._watcher)
            if (changed := self._watcher.changed()) is not None:
                return self._walk(self._watcher) if self._forget(changed) else self._found
        self._watcher, self._identity = Watcher(self._top), (status.st_dev, status.st_ino)
        self._listings.clear()
        return self._walk(self._watcher)

    def _forget(self, changed: set[str]) -> bool:
        """Whether any of these names can matter. Most are ordinary files."""
        known = len(self._listings)
        for path in (os.path.join(self._top, name) for name in changed):
            folder, name = os.path.split(path)
            _, listing = self._listings.get(folder, (0, _Listing((), ())))
            was_listed = path in listing.folders or any(path == guarded for guarded, _ in listing.guarded)
            if was_listed or may_be_guarded(name) or os.path.isdir(path):
                self._listings.pop(folder, None)
            todo = [path]  # another folder may have taken its name
            while todo:
                if gone := self._listings.pop(todo.pop(), None):
                    todo += gone[1].folders
        return len(self._listings) != known

    def _walk(self, watcher: Watcher) -> list[Found]:
        todo, found = deque([(self._top, 0)]), list[Found]()
        listings: dict[str, tuple[int, _Listing]] = {}
        while todo and len(listings) < self._most:
            folder, level = todo.popleft()
            listings[folder] = _, listing = self._listing(folder, watcher)
            found += listing.guarded
            if level < self._depth:
                todo += [(inner, level + 1) for inner in listing.folders if inner not in self._shunned]
        self._listings, self._found = listings, found
        return found

    def _listing(self, folder: str, watcher: Watcher) -> tuple[int, _Listing]:
        if (known := self._listings.get(folder)) and watcher.is_sure:
            return known
        watcher.add(folder[len(self._top) :].lstrip("/"))
        try:
            changed = os.stat(folder).st_ctime_ns
        except OSError:
            return 0, _Listing((), ())
        if known and known[0] == changed:
            return known
        # Clocks on file systems are coarse, so a folder that just changed may change again unnoticed.
        return changed if time.time_ns() - changed > 2e9 else 0, _list(folder)


def _has_content(path: str) -> bool:
    try:
        return bool(os.listdir(path))
    except OSError:
        return os.path.lexists(path)


def _list(folder: str) -> _Listing:
    guarded: list[Found] = []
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
