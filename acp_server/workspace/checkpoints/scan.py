"""Taking a checkpoint: look at what a watcher saw change, or else at everything, and read what differs."""

import os
import stat
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.store.objects import Objects
from acp_server.workspace.checkpoints import tree
from acp_server.workspace.checkpoints.git import Git
from acp_server.workspace.checkpoints.ignore import IgnoreRules, Tracked, secrets_among
from acp_server.workspace.checkpoints.seed import link_objects
from acp_server.workspace.checkpoints.tree import Listing, TreeEntry
from acp_server.workspace.checkpoints.watch import Watcher
from acp_server.workspace.files.times import changed_ns, has_settled

MAX_FILE_BYTES = 8 << 20  # larger files are left out
MAX_NEW_FILES = 200_000  # in one checkpoint, not counting tracked ones
MAX_NEW_BYTES = 1 << 30
MAX_BYTES_AHEAD = 128 << 20  # copied for a command that may never come
MAX_IGNORED_ENTRIES = 500  # looked at in each ignored folder, nearest first
LISTING_SECONDS = 30.0

_CACHES = frozenset(("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".DS_Store"))
_RESERVED = (".baton", ".vscode", ".git")  # the sandbox holds these names with empty folders for a while
_WORTH_LINKING = 4096  # bytes
_JUNCTION = 0xA0000003  # a link on Windows that passes for a folder
# A file may have become a link or a pipe since we looked.
_READ = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_IGNORED, _UNREADABLE, _TOO_LARGE = "it is ignored", "it cannot be read", "it is too large"


class TooSlow(BatonError):
    pass


def too_big(root: str, reason: str, kind: type[BatonError] = BatonError) -> BatonError:
    return kind(f"{root} is too big for checkpoints", reason, "open a smaller folder, or ignore more of it")


class Scanner:
    """A root as it was last seen. Paths are from the root. After any failure, it must be thrown away."""

    def __init__(self, root: str, home: Path, objects: Objects, latest: str) -> None:
        self.latest = latest  # the checkpoint that this is the state of, if any
        self._root, self._objects = root, objects
        self._home = home.relative_to(root).as_posix() if home.is_relative_to(root) else None
        self._folders: dict[str, Listing] = {"": tree.load(objects, latest) if latest else {}}
        self._watcher, self._tracked = Watcher(root), Tracked()
        self._rules = IgnoreRules()
        self._root_inode: tuple[int, int] | None = None
        self._ignored: set[str] = set()
        self._hard_links: dict[str, int] = {}  # to their inodes; a write by another name gives no event
        self._altered: set[str] = set()  # folders whose listing is yet to be saved
        self._unread: dict[str, TreeEntry] = {}
        self._started, self._deadline = 0, 0.0

    def close(self) -> None:
        self._watcher.close()

    def take(self, git: Git, ahead: bool) -> str:
        """`ahead` of any command there is time to look at everything."""
        self._started, self._deadline = time.time_ns(), time.monotonic() + LISTING_SECONDS
        if ahead:  # which also takes in a change to the user's global ignore file
            self._rules = IgnoreRules()
        suspects, inodes = self._suspects(git, ahead), set(self._hard_links.values())
        if suspects is not None:
            self._walk(git, suspects)
        # A new hard link may be to a file that we know by another name.
        if suspects is None or not inodes.issuperset(self._hard_links.values()):
            self._walk(git, None)
        self._read_all(git, MAX_BYTES_AHEAD if ahead else MAX_NEW_BYTES)
        return self._save()

    def _suspects(self, git: Git, ahead: bool) -> set[str] | None:
        """The paths that may have changed, or None for all."""
        paths, found = self._watcher.changed(), os.stat(self._root)
        known, self._root_inode = self._root_inode, (found.st_dev, found.st_ino)
        if not self._tracked.knows(""):
            self._tracked.add_repository(git, "")
        now_tracked = self._ignored & self._tracked.hashes.keys() if self._tracked.refresh(git) else set()
        if paths is None or ahead or known != self._root_inode:
            return None
        if any(path.endswith(".gitignore") for path in paths):
            return None
        return paths | now_tracked | self._hard_links.keys()

    def _walk(self, git: Git, suspects: set[str] | None) -> None:
        """Level by level, so that git is asked once for each what it ignores, and none of that is entered."""
        levels: dict[int, set[str]] = {}
        for path in self._children(git, "") if suspects is None else suspects:
            levels.setdefault(path.count("/"), set()).add(path)
        while levels:
            depth = min(levels)
            present = self._look_at(git, levels.pop(depth))
            # What was once kept stays kept, as in git.
            new = [
                p for p, (_, old) in present.items() if (not old or old.why) and p not in self._tracked.hashes
            ]
            ignored = self._rules.ignored_among(git, {p: stat.S_ISDIR(present[p][0].st_mode) for p in new})
            for path, (found, old) in present.items():
                if path in ignored:
                    stamp = self._stamp_of_folder(path) if stat.S_ISDIR(found.st_mode) else _stamp(found)
                    self._set(path, TreeEntry(found.st_mode, stamp=stamp, why=_IGNORED))
                    self._ignored.add(path)
                elif stat.S_ISDIR(found.st_mode) and getattr(found, "st_reparse_tag", 0) != _JUNCTION:
                    levels.setdefault(depth + 1, set()).update(self._enter(git, path, found.st_mode, old))
                else:
                    self._note_file(path, found, old)

    def _look_at(self, git: Git, paths: set[str]) -> dict[str, tuple[os.stat_result, TreeEntry | None]]:
        """The paths that exist and may have changed, each with its earlier entry. Those that are gone are forgotten."""
        present = {}
        self._ignored -= paths
        self._hard_links = {path: inode for path, inode in self._hard_links.items() if path not in paths}
        self._unread = {path: entry for path, entry in self._unread.items() if path not in paths}
        for path in paths:
            folder, _, name = path.rpartition("/")
            is_cache = name in _CACHES and path not in self._tracked.hashes
            if is_cache or folder not in self._folders or path == self._home:
                continue
            self._check_time(git)
            try:
                found = os.lstat(f"{self._root}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                self._set(path, None)
            except OSError:
                self._set(path, TreeEntry(0, why=_UNREADABLE))
            else:
                if path in _RESERVED and stat.S_ISDIR(found.st_mode) and self._is_empty(path):
                    self._set(path, None)
                    continue
                if name == ".git":
                    self._set(path, TreeEntry(stat.S_IFMT(found.st_mode), why="it is git's own"))
                    if not self._tracked.knows(folder):
                        self._tracked.add_repository(git, folder)
                    continue
                old = self._folders[folder].get(name)
                if found.st_nlink > 1 and not stat.S_ISDIR(found.st_mode):
                    self._hard_links[path] = found.st_ino
                if not (old and old.ctime and _is_as_read(old, found)):
                    present[path] = (found, old)
        return present

    def _is_empty(self, folder: str) -> bool:
        """Or gone already. It is watched, as it counts once it holds something."""
        self._watcher.add(folder, report_as=folder)
        try:
            return not os.listdir(f"{self._root}/{folder}")
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def _check_time(self, git: Git) -> None:
        git.check_not_stopped()
        if time.monotonic() > self._deadline:
            raise too_big(self._root, "going through its files takes too long", TooSlow)

    def _enter(self, git: Git, path: str, mode: int, old: TreeEntry | None) -> list[str]:
        if not os.access(f"{self._root}/{path}", os.R_OK | os.X_OK):
            self._set(path, TreeEntry(mode, why=_UNREADABLE))
            return []
        listing = old.content if old and old.has_listing else ""
        if path not in self._folders:
            self._folders[path] = tree.load(self._objects, listing) if listing else {}
        if not listing:
            self._altered.add(path)
        self._set(path, TreeEntry(mode, listing))
        return self._children(git, path)

    def _children(self, git: Git, folder: str) -> list[str]:
        """List a folder's entries, and forget those that have gone."""
        self._watcher.add(folder)
        prefix, names = f"{folder}/" if folder else "", list[str]()
        with suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(f"{self._root}/{folder}")
        for name in self._folders[folder].keys() - names:
            self._set(prefix + name, None)
        return [prefix + name for name in names]

    def _note_file(self, path: str, found: os.stat_result, old: TreeEntry | None) -> None:
        mode, stamp, ctime = found.st_mode, _stamp(found), changed_ns(found)
        self._forget_folder(path)
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            self._set(path, TreeEntry(mode, why="it is not an ordinary file"))
        elif found.st_size > MAX_FILE_BYTES:
            self._set(path, TreeEntry(mode, stamp=stamp, why=_TOO_LARGE))
        else:
            settled = has_settled(found, self._started)
            content = old.content if old and not old.has_listing else ""
            self._unread[path] = TreeEntry(mode, content, found.st_size, stamp, ctime if settled else 0)

    def _stamp_of_folder(self, top: str) -> str:
        """A change stamp for an ignored folder. If it is too big to walk, only added and removed names change it."""
        marks, waiting, room = list[object](), deque([top]), MAX_IGNORED_ENTRIES
        while waiting:
            folder = waiting.popleft()
            place = f"{self._root}/{folder}"
            self._watcher.add(folder, report_as=top)
            with suppress(OSError):
                names = sorted(set(os.listdir(place)) - _CACHES - {".git"})
                marks.append((folder, names))
                for name in names[:room]:
                    room -= 1
                    found = os.lstat(f"{place}/{name}")
                    if not stat.S_ISDIR(found.st_mode):
                        marks.append((found.st_mode, _stamp(found)))
                    elif f"{folder}/{name}" != self._home:
                        waiting.append(f"{folder}/{name}")
        return tree.hash_of(ascii(marks).encode())

    def _read_all(self, git: Git, most_bytes: int) -> None:
        unread = {
            path: entry for path, entry in self._unread.items() if path.rpartition("/")[0] in self._folders
        }
        self._unread = {}
        for path in secrets_among(list(unread)):
            entry = unread.pop(path)
            self._set(path, TreeEntry(entry.mode, stamp=entry.stamp, why="it may hold secrets"))
        tracked = self._tracked.hashes
        if len(unread.keys() - tracked.keys()) > MAX_NEW_FILES:
            raise too_big(self._root, f"it has over {MAX_NEW_FILES:,} new files")
        large = (tracked.get(path, "") for path, entry in unread.items() if entry.size >= _WORTH_LINKING)
        linked = set() if self.latest else link_objects(git, set(large))
        if sum(entry.size for path, entry in unread.items() if tracked.get(path) not in linked) > most_bytes:
            raise too_big(self._root, f"it has over {most_bytes >> 20:,} MB of new files")
        for path, entry in unread.items():
            git.check_not_stopped()
            self._set(path, self._read(path, entry, linked))

    def _read(self, path: str, entry: TreeEntry, linked: set[str]) -> TreeEntry | None:
        try:
            data = _bytes_of(f"{self._root}/{path}", entry)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return TreeEntry(entry.mode, stamp=entry.stamp, why=_UNREADABLE)
        if len(data) > MAX_FILE_BYTES:
            return TreeEntry(entry.mode, stamp=entry.stamp, why=_TOO_LARGE)
        name = tree.hash_of(data)
        if name != entry.content and name not in linked:
            self._objects.put(name, data)
        return TreeEntry(entry.mode, name, len(data), entry.stamp, entry.ctime)

    def _set(self, path: str, entry: TreeEntry | None) -> None:
        folder, _, name = path.rpartition("/")
        listing = self._folders[folder]
        if listing.get(name) == entry:
            return
        self._altered.add(folder)
        if entry is None:
            del listing[name]
        else:
            listing[name] = entry
        if not (entry and entry.has_listing):
            self._forget_folder(path)

    def _forget_folder(self, path: str) -> None:
        for name in self._folders.pop(path, ()):
            self._forget_folder(f"{path}/{name}")

    def _save(self) -> str:
        altered, self._altered = self._altered & self._folders.keys(), set()
        for folder in list(altered):
            while folder:
                altered.add(folder := folder.rpartition("/")[0])
        for folder in sorted(altered - {""}, key=len, reverse=True):  # each before its parent
            parent, _, name = folder.rpartition("/")
            listing = self._folders[parent]
            listing[name] = TreeEntry(listing[name].mode, tree.save(self._objects, self._folders[folder]))
        if altered or not self.latest:
            self.latest = tree.save(self._objects, self._folders[""])
        return self.latest


def _stamp(found: os.stat_result) -> str:
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ino}"


def _is_as_read(entry: TreeEntry, found: os.stat_result) -> bool:
    return entry.ctime == changed_ns(found) and entry.mode == found.st_mode and entry.stamp == _stamp(found)


def _bytes_of(path: str, entry: TreeEntry) -> bytes:
    if stat.S_ISLNK(entry.mode):
        return os.fsencode(os.readlink(path))
    descriptor = os.open(path, _READ)
    try:
        data = os.read(descriptor, entry.size + 1)
        while (
            len(data) != entry.size and len(data) <= MAX_FILE_BYTES and (more := os.read(descriptor, 1 << 20))
        ):
            data += more
        return data
    finally:
        os.close(descriptor)
