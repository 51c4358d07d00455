"""States of a root's files, so that what commands did can be shown and undone.

A checkpoint is a commit in a private git directory. Its message lists what was there but left out.
"""

import asyncio
import io
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.text import digest
from acp_server.workspace import checkpoint_scan
from acp_server.workspace.git import GitFailed, Shadow, split

if TYPE_CHECKING:
    from filelock import BaseFileLock

T = TypeVar("T")

KEPT_DAYS = 14
MAX_KEPT = 500  # for each root
MAX_CHANGE_BYTES = 512 << 20  # held in memory by `changes`
_DAY = 86_400


class Change(NamedTuple):
    path: str
    before: bytes | None  # None where there was no file; for a link, its target
    after: bytes | None
    mode_before: int  # as in `st_mode`, or 0
    mode_after: int


class Unrecorded(NamedTuple):
    """A change to something whose bytes are not kept."""

    path: str
    change: Literal["created", "removed", "changed"]
    why: str


class Checkpoints:
    def __init__(self, home: Path, root: str) -> None:
        self._home, self._root = home.resolve(), root
        self._folder = self._home / "checkpoints" / digest(ascii(root))

    async def take(self) -> str:
        """Names the present state. The same state gets the same name."""
        if Path.home().resolve().is_relative_to(self._root):
            raise checkpoint_scan.too_big(self._root, "it holds your whole home folder")
        return await self._locked(lambda git: checkpoint_scan.take(git, self._home))

    async def changes(self, before: str, after: str) -> list[Change]:
        return [] if before == after else await self._locked(lambda git: _changes(git, before, after))

    async def unrecorded(self, before: str, after: str) -> list[Unrecorded]:
        return [] if before == after else await self._locked(lambda git: _unrecorded(git, before, after))

    async def differ(self, before: str, after: str) -> bool:
        """Names also differ when only a file that is left out came or went."""
        return before != after and bool(await self._locked(lambda git: _rows(git, before, after)))

    async def forget_old(self) -> None:
        """Cheap when there is nothing to do. Also removes the checkpoints of roots no longer in use."""
        await asyncio.to_thread(_remove_unused, self._folder.parent)
        if (self._folder / "HEAD").exists():
            await self._locked(_forget_old)

    async def drop(self) -> None:
        if self._folder.exists():
            await asyncio.to_thread(_remove, self._folder, wait=-1)

    async def _locked(self, job: Callable[[Shadow], T]) -> T:
        git = Shadow(self._folder, self._root)

        def work() -> T:
            private_folder(self._folder.parent)
            with _lock(self._folder).acquire(poll_interval=0.01, cancel_check=lambda: git.stopped):
                return job(git)

        try:
            return await asyncio.to_thread(work)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BatonError(f"Checkpoints of {self._root} failed", str(error)) from error
        finally:
            git.stop()


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    # Roots share a few lock files, which therefore never need removing.
    return FileLock(folder.with_name(f"{folder.name[0]}.lock"), mode=0o600)


def _rows(git: Shadow, before: str, after: str) -> list[tuple[str, ...]]:
    """For each changed file: its path, its two modes and its two objects."""
    for name in (before, after):
        if not re.fullmatch("[0-9a-f]{40}", name) or not (git.folder / "refs/kept" / name).exists():
            reason = f"only the last {MAX_KEPT} are kept, for {KEPT_DAYS} days"
            raise BatonError("That checkpoint is gone", reason, kind="not_found")
    commits = _read(git, [before, after]).values()
    # A file that was too big, or ignored, on one side would look created or deleted.
    unseen = {path for commit in commits for path in json.loads(commit.partition(b"\n\n")[2])}
    fields = split(git.run("diff-tree", "-r", "-z", "--no-renames", before, after))
    return [
        (path, *header[1:].split()[:4])
        for header, path in zip(fields[::2], fields[1::2], strict=True)
        if header[-1] not in "AD" or unseen.isdisjoint([path, *map(str, PurePosixPath(path).parents)])
    ]


def _unrecorded(git: Shadow, before: str, after: str) -> list[Unrecorded]:
    old, new = (set(json.loads(c.partition(b"\n\n")[2])) for c in _read(git, [before, after]).values())
    return [
        Unrecorded(os.path.join(git.root, path), "created" if path in new else "removed", "it is not kept")
        for path in sorted(old ^ new)
    ]


def _changes(git: Shadow, before: str, after: str) -> list[Change]:
    rows = _rows(git, before, after)
    data = _read(git, [name for row in rows for name in row[3:] if name.strip("0")])
    return [
        Change(
            os.path.join(git.root, *path.split("/")), data.get(old), data.get(new), int(was, 8), int(now, 8)
        )
        for path, was, now, old, new in rows
    ]


def _read(git: Shadow, names: list[str]) -> dict[str, bytes]:
    feed = "".join(f"{name}\n" for name in names).encode()
    if len(names) * checkpoint_scan.MAX_FILE_BYTES > MAX_CHANGE_BYTES:
        sizes = git.run("cat-file", "--batch-check=%(objectsize)", feed=feed).split()
        if sum(map(int, filter(bytes.isdigit, sizes))) > MAX_CHANGE_BYTES:
            raise BatonError("Too much changed", f"the files come to over {MAX_CHANGE_BYTES >> 20} MB")
    stream, found = io.BytesIO(git.run("cat-file", "--batch=%(objectsize)", feed=feed)), {}
    for name in names:
        if not (size := stream.readline().strip()).isdigit():
            raise GitFailed("That checkpoint is damaged", f"{git.folder} lacks the object {name}")
        found[name] = stream.read(int(size) + 1)[:-1]
    return found


def _forget_old(git: Shadow) -> None:
    kept = sorted(((ref.stat().st_mtime, ref) for ref in (git.folder / "refs/kept").iterdir()), reverse=True)
    old = [ref for at, (used, ref) in enumerate(kept) if at >= MAX_KEPT or _days_since(used) > KEPT_DAYS]
    for ref in old:
        ref.unlink()
    packed = git.folder / "packed"
    if old and (not packed.exists() or _days_since(packed.stat().st_mtime) > 1):
        git.run("repack", "-a", "-d", "-n", "-q", "--window=0")
        git.run("prune")
        packed.touch()


def _remove_unused(parent: Path) -> None:
    for folder in parent.glob("*/"):
        with suppress(OSError):  # in use, or removed by another process
            if folder.is_dir() and _days_since(folder.stat().st_mtime) > KEPT_DAYS:
                _remove(folder, wait=0)


def _remove(folder: Path, wait: float) -> None:
    with _lock(folder).acquire(timeout=wait):
        (folder / "HEAD").unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def _days_since(moment: float) -> float:
    return (time.time() - moment) / _DAY
