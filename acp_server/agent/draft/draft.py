"""A session's draft at work: its record, the user's files beneath it, and the overlay in which commands see it."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from acp_server.agent.draft import command_writes
from acp_server.agent.draft.job_marker import JobMarker
from acp_server.agent.draft.rebase import mend_folders, rebase, users_content
from acp_server.agent.draft.record import DraftedPath, Record, Update
from acp_server.agent.session.session import Session
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.plans import Stored
from acp_server.workspace.draft.overlay import Overlay, Written
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.holders import Files
from acp_server.workspace.files.times import changed_ns

_CLOCK_TICK_NS = 20_000_000  # a file can change again within this and keep its times
_Stamp = tuple[int, ...]


class Draft:
    """One of a session's resources. Hold `lock` to use it: reads run in parallel, and answers come at any time."""

    def __init__(self, home: Path, session: Session) -> None:
        self._home, self._session = home, session
        self.record = Record(session)
        self.lock = asyncio.Lock()
        self._overlay: Overlay | None = None
        self._job_marker = JobMarker(home, session.id)
        self._shown: dict[str, Content | None] = {}  # what the overlay was last told to show
        self._unstored: list[tuple[Mapping[str, Content | None], Written]] = []
        # Of the user's files that were found to be their base.
        self._stamps: dict[str, tuple[Stored | None, _Stamp | None]] = {}

    @property
    def overlay(self) -> Overlay:
        if self._overlay is None or (self._overlay.root != self.record.root and not self._overlay.is_open):
            self._overlay = Overlay(self._home, self._session.id, self.record.root)
        return self._overlay

    @property
    def is_behind(self) -> bool:
        """Whether commands may have written what the draft does not hold yet. Background jobs always may."""
        return bool(self._unstored or (self._overlay and self._overlay.may_have_writes))

    async def begin_turn(self) -> None:
        # While a draft goes on, what the user builds from their own text must not replace what was built from it.
        if not self._session.state.draft.files:
            async with self.lock:
                await self.overlay.drop_outdated_leftovers()

    async def entry(self, files: Files, path: str, update: Update) -> DraftedPath:
        """What the user has at a path and what the view shows, as of its last rebase."""
        if entry := update.paths.get(path) or await self.record.get(path):
            return entry
        content = await users_content(files, path)
        return DraftedPath(content, content)

    async def follow_changed(self, files: Files, paths: Sequence[str]) -> None:
        """Rebase those of these paths that the user may have changed."""
        await self._follow(files, paths, await files.unsaved_paths(), Update())

    async def sync(self, files: Files, *, for_command: bool = False) -> None:
        """Take in what commands wrote and what the user changed, and have the overlay show the result."""
        self.record.check_root()
        if (overlay := self.overlay).may_have_writes:
            await uninterrupted(self._collect())
        update = await self._take_in()
        if overlay.may_have_writes:
            self._job_marker.set()
        if not overlay.is_open and self._job_marker.take_abandoned():
            update.lost(
                "The draft may lack what a background command last wrote: Baton stopped while it ran."
            )
        unsaved = [path for path in await files.unsaved_paths() if self.record.covers(path)]
        paths = [*self.record.paths(), *self.record.paths_set_aside()]
        await self._follow(files, paths, unsaved, update, self._unstored.clear)
        if not overlay.may_have_writes:
            self._job_marker.clear()
        # Showing also clears away what the draft could not keep.
        if for_command or (overlay.is_open and (overlay.may_have_writes or update.warnings)):
            known = filter(self.record.covers, files.client.paths() if files.client else ())
            self._shown = await self._contents_to_show(files, {*unsaved, *known})
            await overlay.show(self._shown)

    async def _collect(self) -> None:
        """Collect what commands wrote. The overlay reports a write only once, so it is held until the store has it."""
        self._unstored.append((self._shown, await self.overlay.written()))

    async def _follow(
        self,
        files: Files,
        paths: Sequence[str],
        unsaved_paths: Sequence[str],
        update: Update,
        when_stored: Callable[[], None] = lambda: None,
    ) -> None:
        unsaved, stamps = set(unsaved_paths), {path: _stamp(path) for path in (*paths, *update.paths)}
        doubtful = [
            path
            for path, stamp in stamps.items()
            if path in unsaved
            or path in update.paths
            or stamp is None
            or (files.client and stamp)  # an ACP client does not say which of its buffers have changed
            or (self._base(path), stamp) != self._stamps.get(path)
        ]
        if doubtful:
            only_saved = set() if files.client or files.editor else set(doubtful) - unsaved
            await rebase(self.record, files, sorted(doubtful), update, only_saved)
            await mend_folders(self.record, update)

        async def store() -> None:
            await self.record.save(update)
            when_stored()

        await uninterrupted(store())
        for path in doubtful:
            self._stamps[path] = self._base(path), None if path in unsaved else stamps[path]

    async def _contents_to_show(self, files: Files, buffers: Iterable[str]) -> dict[str, Content | None]:
        shown: dict[str, Content | None] = {}
        for path in self.record.paths():
            entry = await self.record.get(path)
            shown[path] = entry.new if entry else None
        for path in (path for path in buffers if path not in shown):
            with suppress(BatonError, OSError):  # then the saved file is all that there is to show
                if (snapshot := await files.read(path)) and snapshot.unsaved:
                    shown[path] = await users_content(files, path)
        return shown

    def _base(self, path: str) -> Stored | None:
        return file.base if (file := self.record.stored(path)) else None

    @property
    def shown(self) -> Mapping[str, Content | None]:
        return self._shown

    async def unmount(self) -> None:
        if self._overlay:
            await self._overlay.close()
        self._shown = {}

    async def close(self) -> None:
        """Store what background commands wrote since the last turn, and end the overlay."""
        try:
            if self._overlay and self._overlay.may_have_writes:
                await self._collect()
            if any(written.changes or written.lost for _, written in self._unstored):
                await self._store_last_writes()
        finally:
            self._job_marker.clear()
            await self.unmount()

    async def _store_last_writes(self) -> None:
        with suppress(BatonError):  # the session may have been deleted
            if not (lock := self._session.try_lock()):
                lost = "The draft lacks what a background command last wrote, as its session was closed."
                await self._session.append(Notice(lost, "warning"))
                return
            with lock:
                await self._session.catch_up()
                await self.record.save(await self._take_in())

    async def _take_in(self) -> Update:
        update = Update()
        for shown, written in self._unstored:
            await command_writes.take_in(self._session, self.record, shown, written, update)
        return update


def _stamp(path: str) -> _Stamp | None:
    """Empty where there is nothing, and None for a file too new to be known by its times."""
    try:
        found = os.lstat(path)
    except OSError:
        return ()
    if time.time_ns() - changed_ns(found) < _CLOCK_TICK_NS:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
