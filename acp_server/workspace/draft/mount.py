"""A mounted overlay: its three trees, and a walk through what its upper layer holds."""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from acp_server.workspace.draft.folder import Folder, child, is_file, is_folder, is_whiteout, parents
from acp_server.workspace.draft.ignored import DraftIgnoreRules, RepositoryRules
from acp_server.workspace.draft.namespace import Namespace
from acp_server.workspace.files.contents import Content

_OPAQUE = "user.overlay.opaque"
_CLOCK_TICK_NS = 20_000_000

Stamp = tuple[int, ...]


class Known(NamedTuple):
    """What was at a name when Baton last wrote or read it."""

    content: Content | None
    stamp: Stamp = ()  # in the upper layer
    settled: bool = False  # it was old enough for any later change to show in the stamp
    copy_of: Stamp = ()  # the root's file, if it only stands in for that


class Scan(NamedTuple):
    entries: dict[str, os.stat_result]  # of the upper layer, a folder before what is in it
    ignored: set[str]  # the outermost of the others
    excepted: set[str]  # entries that would be ignored, had they not been given


def stamp(status: os.stat_result | None) -> Stamp:
    if status is None or is_whiteout(status):  # whiteouts are links to one file, whose times keep changing
        return ()
    if is_folder(status):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_settled(status: os.stat_result | None, now_ns: int) -> bool:
    """The clocks of file systems are coarse, so a file that just changed may change again unnoticed."""
    return status is not None and now_ns - status.st_ctime_ns > _CLOCK_TICK_NS


def is_opaque(upper: Folder, name: str) -> bool:
    """Whether a folder of the upper layer hides all that the root has in it."""
    if sys.platform == "linux":
        with suppress(OSError), upper.opened(name, stat.S_IRUSR) as path:
            return os.getxattr(path, _OPAQUE) == b"y"
    return False


class Mount:
    def __init__(self, namespace: Namespace, repository: RepositoryRules, upper: str) -> None:
        self.namespace, self._repository = namespace, repository
        self.root = Folder(repository.root, ours=False)
        self.upper = Folder(upper, ours=True)
        self.view = Folder(namespace.path(repository.root), ours=True)
        self.known: dict[str, Known] = {}
        self.new_folders: set[str] = set()  # made by commands, and kept even while they are empty
        self._root_rules = DraftIgnoreRules(repository, self.root)
        self._view_rules = DraftIgnoreRules(repository, self.view, namespace.enter(loopback=False))

    def scan(self, given: Collection[str]) -> Scan:
        scan, todo = Scan({}, set(), set()), [""]
        if not self.upper.names(""):
            return scan
        self._repository.refresh()
        wanted, was_opaque = {*given, *(folder for name in given for folder in parents(name))}, False
        with self._root_rules, self._view_rules:
            for folder in todo:
                was_opaque |= self._spell_out_deletions(folder)
                entries = self.upper.listing(folder)
                if not folder and is_folder(entries.get(".git")) and not self.upper.names(".git"):
                    del entries[".git"]  # the sandbox's mount point
                matched = self._matched(folder, entries)
                for last, status in entries.items():
                    name = child(folder, last)
                    if last in matched and not self._repository.tracks(name):
                        if is_folder(status) or name not in wanted:
                            scan.ignored.add(name)
                        if name not in wanted:
                            continue
                        scan.excepted.add(name)
                    scan.entries[name] = status
                    if is_folder(status):
                        todo.append(name)
        if was_opaque:
            self.namespace.refresh()
        return scan

    def _matched(self, folder: str, entries: dict[str, os.stat_result]) -> set[str]:
        """What was deleted is judged by the root's rules, as its own may have gone with it."""
        present = {last: status for last, status in entries.items() if not is_whiteout(status)}
        deleted = {
            last: was for last in entries.keys() - present if (was := self.root.status(child(folder, last)))
        }
        return self._view_rules.among(folder, present) | self._root_rules.among(folder, deleted)

    def _spell_out_deletions(self, folder: str) -> bool:
        """Replace opaque folders by a whiteout for each entry.

        An opaque one would also hide files that the user adds later.
        """
        if not is_opaque(self.upper, folder):
            return False
        if sys.platform == "linux":
            with self.upper.opened(folder, stat.S_IRWXU) as path:
                for last in self.root.names(folder):
                    if (own := self.upper.status(child(folder, last))) is None:
                        os.mknod(f"{path}/{last}", stat.S_IFCHR)
                    elif is_folder(own):
                        with self.upper.opened(child(folder, last), stat.S_IRWXU) as inner:
                            os.setxattr(inner, _OPAQUE, b"y")
                os.removexattr(path, _OPAQUE)
        return True

    def beneath_in_root(self, top: str) -> Iterator[str]:
        """All in a folder of the root's that is not ignored."""
        todo = [top]
        with self._root_rules:
            for folder in todo:
                with suppress(PermissionError):
                    entries = self.root.listing(folder)
                    matched = self._root_rules.among(folder, entries)
                    for last, status in entries.items():
                        if last not in matched or self._repository.tracks(child(folder, last)):
                            yield child(folder, last)
                            if is_folder(status):
                                todo.append(child(folder, last))

    def held_open_and_stale(self) -> set[str]:
        """Files that the user replaced while a command has them open, which no refresh makes the kernel forget."""
        root, names = self._repository.root, set()
        device = os.stat(self.namespace.path(root)).st_dev
        for process in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.stat(f"/proc/{process}/root{root}").st_dev == device:
                    for entry in os.listdir(f"/proc/{process}/fd"):
                        with suppress(OSError):
                            path = os.readlink(f"/proc/{process}/fd/{entry}")
                            if path.startswith(f"{root}/"):
                                names.add(path.removeprefix(f"{root}/"))
        return {name for name in names if not self.upper.status(name) and self._is_stale(name)}

    def _is_stale(self, name: str) -> bool:
        seen, real = self.view.status(name), self.root.status(name)
        return is_file(seen) and stamp(seen)[2:] != stamp(real)[2:] and not name.startswith(".git/")
