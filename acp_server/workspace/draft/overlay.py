"""A private view of a root, in which commands see a draft and whatever they write stays."""

import asyncio
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.store.locks import Lock
from acp_server.workspace.draft import changes, layer, leftovers, packages, showing
from acp_server.workspace.draft.folder import Folder, is_file, is_folder, is_whiteout, parents
from acp_server.workspace.draft.full_disk import make_room
from acp_server.workspace.draft.ignored import RepositoryRules
from acp_server.workspace.draft.layer import Layer, Manifest
from acp_server.workspace.draft.layer import remove as remove
from acp_server.workspace.draft.mount import Mount, is_opaque
from acp_server.workspace.draft.namespace import Namespace, system_program
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.differences import Differences
from acp_server.workspace.roots import is_within

T = TypeVar("T")


class Written(NamedTuple):
    changes: dict[str, Content | None]
    since_ns: int  # a file of the root's with this `st_ctime_ns` or a later one was saved meanwhile
    lost: list[str]
    packages: list[str]


def is_available(home: Path, root: str) -> bool:
    return not why_unavailable(home, root)


@cache
def why_unavailable(home: Path, root: str) -> str:
    """Why overlays cannot be used here; empty if a trial mount worked."""
    if sys.platform != "linux":
        return "only Linux has overlays"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    if os.uname().machine not in ("x86_64", "aarch64"):
        return "there is no sandbox for this processor"
    if is_within(os.path.realpath(home / "drafts"), [root]):
        return "Baton's home is inside the folder"
    try:
        if ((status := os.stat(root)).st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
            return "the folder belongs to another user or group"
        return _trial(home, root)
    except BatonError as error:
        return error.reason
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)


def _trial(home: Path, root: str) -> str:
    trial, lock = layer.take(home, "", root)
    try:
        with lock:
            trial.prepare(root)
            with closing(Namespace([root, str(trial.upper), str(trial.work)])) as namespace:
                # The kernel mounts even an upper layer that cannot record a folder's removal.
                if sys.platform == "linux":
                    os.setxattr(trial.work, "user.trial", b"")
                sandbox = ["--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"]
                command = [*namespace.enter(), system_program("bwrap"), *sandbox, "/bin/sh", "-c", ":"]
                done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    finally:
        remove(home, "")
    return (done.stderr.decode(errors="replace").strip() or "the sandbox failed") if done.returncode else ""


class Overlay:
    """One session's overlay on one root. Paths are absolute, and beneath the root."""

    def __init__(self, home: Path, session: str, root: str) -> None:
        self.root, self._home, self._session = root, home, session
        self._layer = Layer(home, session, root)
        self._repository: RepositoryRules | None = None
        self._mount: Mount | None = None
        self._lock: Lock | None = None
        self._manifest = Manifest()
        self._root_status: os.stat_result | None = None
        self._since_ns = self._users = 0
        self.may_have_writes = False  # a command has run on it since `written` last looked
        self._working = threading.Lock()  # a thread goes on when the task that waits for it is cancelled

    @property
    def is_open(self) -> bool:
        return self._mount is not None

    @property
    def mount(self) -> Mount:
        if self._mount is None:
            raise BatonError("The draft is not ready for commands", next="try again")
        return self._mount

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold this for as long as a command runs on the overlay."""
        self._users += 1
        self.may_have_writes = True
        try:
            yield
        finally:
            self._users -= 1

    async def show(self, contents: Mapping[str, Content | None]) -> None:
        """Make the view the root as it is now, these contents, and the ignored files that commands left."""
        by_name = {self._name(path): content for path, content in contents.items()}
        await self._in_thread(lambda: self._show(by_name), "Cannot show the draft to commands")

    async def written(self) -> Written:
        """What commands changed since the last call of this or of `show`."""
        self.may_have_writes = self._users > 0
        try:
            return await self._in_thread(self._written, "Cannot read what the command wrote")
        except BatonError:
            self.may_have_writes = True
            raise

    async def close(self) -> None:
        await self._in_thread(self._unmount, "Cannot close the draft")

    async def drop_outdated_leftovers(self) -> None:
        if not self._mount and self._layer.upper.exists():
            await self._in_thread(self._drop_outdated_leftovers, "Cannot clear the draft's ignored files")

    def _drop_outdated_leftovers(self) -> None:
        unmounted, lock = layer.take(self._home, self._session, self.root)
        with lock:
            leftovers.drop_outdated(self.root, str(unmounted.upper), unmounted.manifest().ignored)

    def source(self, path: str) -> str:
        """Where to read a path that was not given: "" if a command deleted that ignored file."""
        name = self._name(path)
        manifest = self._latest_manifest()
        if name in manifest.given or manifest.ignored.isdisjoint([name, *parents(name)]):
            return path
        upper = Folder(str(self._layer.upper), ours=True)
        if status := upper.status(name):
            return "" if is_whiteout(status) else f"{self._layer.upper}/{name}" if is_file(status) else path
        for folder in parents(name):
            if (status := upper.status(folder)) and (not is_folder(status) or is_opaque(upper, folder)):
                return ""
        return path

    def names_in(self, folder: str) -> list[str]:
        """The names of the ignored files and folders that commands left there, and of the folders that lead to them."""
        name, tops = "" if folder == self.root else self._name(folder), self._latest_manifest().ignored
        if not tops.isdisjoint([name, *parents(name)]):
            return Folder(str(self._layer.upper), ours=True).names(name)
        inside = f"{name}/" if name else ""
        return [top.removeprefix(inside).partition("/")[0] for top in tops if top.startswith(inside)]

    def add_leftovers(self, found: Differences, start: str, include_ignored: bool) -> None:
        if tops := self._latest_manifest().ignored:
            name = self._name(start) if start != self.root and is_within(start, [self.root]) else ""
            leftovers.add_to(found, self.root, str(self._layer.upper), tops, name, include_ignored)

    def _latest_manifest(self) -> Manifest:
        if self._mount:
            return self._manifest
        return self._layer.manifest() if self._layer.upper.exists() else Manifest()

    def _name(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.root, ""))

    async def _in_thread(self, work: Callable[[], T], failure: str) -> T:
        def alone() -> T:
            with self._working:
                return work()

        try:
            return await asyncio.to_thread(alone)
        except OSError as error:
            advice = f"check that the disk of {self._home} has room, and that the files are your own"
            raise BatonError(failure, error.strerror or str(error), advice) from error

    def _show(self, contents: Mapping[str, Content | None]) -> None:
        self._since_ns, status = time.time_ns(), os.stat(self.root)
        is_same_root = self._root_status and os.path.samestat(status, self._root_status)
        if self._mount and is_same_root and self._mount.namespace.is_alive:
            self._mount.namespace.refresh()
        else:
            self._unmount()
            self._mount, self._root_status = self._mounted(), status
        self._note(given=self._manifest.given.union(contents))  # first, in case Baton is killed meanwhile
        try:
            scan, given = showing.show(self._mount, contents, self._manifest.given, in_use=self._users > 0)
        except (BatonError, OSError):
            if not self._users:  # half a view must not pass for the work of a command
                self._unmount()
            raise
        self._note(ignored=frozenset(scan.ignored), given=frozenset(given))

    def _mounted(self) -> Mount:
        self._layer, self._lock = layer.take(self._home, self._session, self.root)
        try:
            self._manifest = self._layer.prepare(self.root)
            folders = [self.root, str(self._layer.upper), str(self._layer.work)]
            namespace = Namespace(folders, self._lock.descriptor)
        except BaseException:
            self._unmount()
            raise
        if not self._repository or self._repository.git.folder.parent != self._layer.folder:
            self._repository = RepositoryRules(self._layer.folder / "git", self.root)
        return Mount(namespace, self._repository, str(self._layer.upper))

    def _written(self) -> Written:
        since, self._since_ns = self._since_ns, time.time_ns()
        if not self._mount:
            return Written({}, since, [], [])
        if not self._mount.namespace.is_alive:
            self._unmount()
            return Written({}, since, ["what commands last wrote (the overlay's process was ended)"], [])
        self._mount.namespace.refresh()
        removed = make_room(self._mount, str(self._layer.upper))
        scan = self._mount.scan(self._manifest.given)
        folders, phrases = packages.installed(self._mount, scan.ignored, self._manifest.packages)
        self._note(ignored=frozenset(scan.ignored), packages=self._manifest.packages | folders)
        changed, lost = changes.collect(self._mount, scan)
        by_path = {os.path.join(self.root, name): content for name, content in changed.items()}
        return Written(by_path, since, [*removed, *lost], phrases)

    def _note(self, **fields: frozenset[str]) -> None:
        if (manifest := replace(self._manifest, **fields)) != self._manifest:
            self._layer.save(manifest)
            self._manifest = manifest

    def _unmount(self) -> None:
        mount, lock, self._mount, self._lock = self._mount, self._lock, None, None
        if mount:
            mount.namespace.close()
        if lock:
            lock.release()
