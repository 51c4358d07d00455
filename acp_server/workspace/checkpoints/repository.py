"""States of a root's files, so that what commands did can be shown and undone.

A root has a folder in the home, with a database of contents and an empty file for each checkpoint kept.
"""

import asyncio
import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.store.locks import Lock, try_lock
from acp_server.store.objects import Damaged, Objects
from acp_server.text import digest
from acp_server.workspace.checkpoint_sealing import SealedObjects
from acp_server.workspace.checkpoints import format_1, tree
from acp_server.workspace.checkpoints.git import Git, GitFailed
from acp_server.workspace.checkpoints.scan import Scanner, TooSlow, too_big
from acp_server.workspace.checkpoints.tree import TreeDifference, TreeEntry
from acp_server.workspace.secrets.masking import Secrets

T = TypeVar("T")

KEPT_DAYS = 14
MAX_KEPT = 5000  # for each root
MAX_CHANGE_BYTES = 512 << 20  # held in memory by `changes`
REFUSAL_SECONDS = 3600  # for which a root that was too slow is not tried again
IDLE_SECONDS = 600  # after which a root is no longer watched or held in memory
_DAY = 86_400


class CheckpointChange(NamedTuple):
    path: str
    before: bytes | None  # None where there was nothing; empty for a folder; for a link, its target
    after: bytes | None
    mode_before: int  # as in `st_mode`, or 0
    mode_after: int


class Unrecorded(NamedTuple):
    """A change to something whose bytes are not kept."""

    path: str
    change: Literal["created", "removed", "changed"]
    why: str  # a clause, such as "it is ignored"


class Checkpoints:
    def __init__(self, home: Path, root: str, secrets: Callable[[], Secrets] | None = None) -> None:
        self._secrets = secrets or (lambda: Secrets(home))
        self._home, self._root = home.resolve(), root
        self._legacy_folder = self._home / "checkpoints" / digest(ascii(root))
        self._folder = self._legacy_folder.with_name(f"{self._legacy_folder.name}-2")
        self._kept = self._folder / "refs/kept"
        self._mutex = threading.Lock()  # guards the next two fields
        self._objects: Objects | None = None
        self._scanner: Scanner | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._worth_preparing = True

    @property
    def is_warm(self) -> bool:
        return self._scanner is not None

    async def take(self) -> str:
        """Record the present state and return its name. Two names may differ though nothing changed."""
        return await self._locked(self._take)

    async def prepare(self) -> None:
        """Does the slow part of the next `take` now. A failure is left for `take` to report.

        It looks at every file, since a watcher misses writes through memory maps and new hard links.
        """
        if self._worth_preparing:
            try:
                await self._locked(lambda git: self._take(git, ahead=True))
            except BatonError:
                self._worth_preparing = False

    async def changes(self, before: str, after: str) -> list[CheckpointChange]:
        """In order of name, each folder before what it holds."""
        return await self._compared(before, after, self._with_bytes)

    async def unrecorded(self, before: str, after: str) -> list[Unrecorded]:
        return [
            Unrecorded(
                self._absolute(one.path),
                "changed" if one.before and one.after else "created" if one.after else "removed",
                one.why,
            )
            for one in await self._compared(before, after, lambda _, found: found)
            if one.why
        ]

    async def touched(self, before: str, after: str) -> list[str]:
        """The paths of both `changes` and `unrecorded`, with no file read."""
        found = await self._compared(before, after, lambda _, found: found)
        return [self._absolute(one.path) for one in found]

    async def forget_old(self) -> None:
        """Cheap when there is nothing to do. Also removes the checkpoints of roots no longer in use."""
        await asyncio.to_thread(_remove_unused, self._folder.parent)
        if (self._folder / "HEAD").exists():
            await self._locked(self._forget_old)

    async def drop(self) -> None:
        await asyncio.to_thread(self._rest)
        for folder in (self._folder, self._legacy_folder):
            if folder.exists():
                await asyncio.to_thread(_remove, folder, _lock)

    def _take(self, git: Git, ahead: bool = False) -> str:
        if Path.home().resolve().is_relative_to(self._root):
            raise too_big(self._root, "it holds your whole home folder")
        refusal = self._folder / "refused"
        if refusal.exists() and 0 <= time.time() - refusal.stat().st_mtime < REFUSAL_SECONDS:
            raise too_big(self._root, "going through its files takes too long")
        try:
            return self._scan(git, ahead)
        except TooSlow:
            refusal.touch()
            raise
        except Damaged:
            (self._folder / "HEAD").unlink()
        except GitFailed:  # most likely a folder was replaced while git was looking into it
            pass
        return self._scan(git, ahead)

    def _scan(self, git: Git, ahead: bool) -> str:
        try:
            if not (self._folder / "HEAD").exists():
                self._release()
                shutil.rmtree(self._folder, ignore_errors=True)
                private_folder(self._folder)
                git.create()
            objects = self._open()
            with objects.transaction():
                # Another process may have forgotten the checkpoint that ours builds on.
                if self._scanner is None or not (self._kept / self._scanner.latest).exists():
                    self._scanner = Scanner(self._root, self._home, objects, next(iter(self._by_age()), ""))
                name = self._scanner.take(git, ahead)
            (self._kept / name).touch(0o600)
        except BaseException:
            self._release()
            raise
        os.utime(self._folder)
        return name

    async def _compared(
        self, before: str, after: str, then: Callable[[Git, list[TreeDifference]], list[T]]
    ) -> list[T]:
        def job(git: Git) -> list[T]:
            if _holds(self._folder, before, after):
                objects = self._open()
                with objects.transaction():
                    return then(git, list(tree.compare(objects, before, after)))
            if _holds(self._legacy_folder, before, after):
                git.folder = self._legacy_folder
                return then(git, format_1.compare(git, before, after))
            reason = f"only the last {MAX_KEPT:,} are kept, for {KEPT_DAYS} days"
            raise BatonError("That checkpoint is gone", reason, kind="not_found")

        return [] if before == after else await self._locked(job)

    def _with_bytes(self, git: Git, differences: list[TreeDifference]) -> list[CheckpointChange]:
        kept = [one for one in differences if not one.why]
        entries = (entry for one in kept for entry in (one.before, one.after) if entry)
        sizes = {entry.content: entry.size for entry in entries if not entry.has_listing}
        if sum(sizes.values()) > MAX_CHANGE_BYTES:
            raise BatonError("Too much changed", f"the files come to over {MAX_CHANGE_BYTES >> 20} MB")
        own = self._objects if git.folder == self._folder else None
        data = {name: own.get(name) if own else None for name in sizes}
        data |= git.read([name for name, found in data.items() if found is None])

        def content(entry: TreeEntry | None) -> bytes | None:
            return None if entry is None else b"" if entry.has_listing else data[entry.content]

        return [
            CheckpointChange(
                self._absolute(path),
                content(was),
                content(now),
                was.mode if was else 0,
                now.mode if now else 0,
            )
            for path, was, now in kept
        ]

    def _forget_old(self, _: Git) -> None:
        kept = self._by_age()
        old = {n for at, n in enumerate(kept) if at >= MAX_KEPT or _days_since(self._kept / n) > KEPT_DAYS}
        for name in old:
            (self._kept / name).unlink()
        swept = self._folder / "swept"
        if old and (not swept.exists() or _days_since(swept) > 1):
            objects = self._open()
            with objects.transaction():
                objects.keep_only(tree.reachable(objects, set(kept) - old))
            swept.touch()

    def _by_age(self) -> list[str]:
        """The last used comes first."""
        return sorted(os.listdir(self._kept), key=lambda name: -os.stat(f"{self._kept}/{name}").st_mtime_ns)

    def _absolute(self, path: str) -> str:
        return os.path.join(self._root, *path.split("/"))

    def _open(self) -> Objects:
        if self._objects is None or self._objects.was_removed():
            self._release()
            self._objects = SealedObjects(self._folder / "objects.db", self._secrets)
        return self._objects

    def _release(self) -> None:
        for held in (self._scanner, self._objects):
            if held:
                held.close()
        self._scanner = self._objects = None

    def _rest(self) -> None:
        with self._mutex:
            self._release()

    async def _locked(self, job: Callable[[Git], T]) -> T:
        git, loop = Git(self._folder, self._root), asyncio.get_running_loop()

        def work() -> T:
            with self._mutex, _lock(self._folder, git.check_not_stopped):
                return job(git)

        try:
            return await asyncio.to_thread(work)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BatonError(f"Checkpoints of {self._root} failed", str(error)) from error
        finally:
            git.stop()
            if self._idle:
                self._idle.cancel()
            self._idle = loop.call_later(IDLE_SECONDS, loop.run_in_executor, None, self._rest)


def _try_lock(folder: Path) -> Lock | None:
    return try_lock(folder.with_name(f"{folder.name}.lock"))


def _lock(folder: Path, check: Callable[[], None] = lambda: None) -> Lock:
    """Waits until it is free, or `check` raises."""
    while not (lock := _try_lock(folder)):
        check()
        time.sleep(0.01)
    return lock


def _holds(folder: Path, *names: str) -> bool:
    return all(re.fullmatch("[0-9a-f]{40}", n) and (folder / "refs/kept" / n).exists() for n in names)


def _remove_unused(parent: Path) -> None:
    for folder in parent.glob("*/"):
        with suppress(OSError):  # removed by another process
            if folder.is_dir() and _days_since(folder) > KEPT_DAYS:
                _remove(folder, _try_lock)


def _remove(folder: Path, take_lock: Callable[[Path], Lock | None]) -> None:
    if lock := take_lock(folder):
        with lock:
            (folder / "HEAD").unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)


def _days_since(used: Path) -> float:
    return (time.time() - used.stat().st_mtime) / _DAY
