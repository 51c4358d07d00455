"""A session's draft at work: its record, the user's files beneath it, and the overlay in which commands see it."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from acp_server.agent.draft import command_writes
from acp_server.agent.draft.rebase import mend_folders, rebase, users_content
from acp_server.agent.draft.record import DraftedPath, Record, Update
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.plans import Stored
from acp_server.workspace.draft.overlay import Overlay
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.holders import Files

_CLOCK_TICK_NS = 20_000_000  # a file can change again within this and keep its times
_Stamp = tuple[Stored | None, tuple[int, ...]]


class Draft:
    """One of a session's resources. Hold `lock` to use it: reads run in parallel, and answers come at any time."""

    def __init__(self, home: Path, session: Session) -> None:
        self._home, self._session = home, session
        self.record = Record(session)
        self.lock = asyncio.Lock()
        self._overlay: Overlay | None = None
        self._shown: dict[str, Content | None] = {}  # what the overlay was last told to show
        self._stamps: dict[str, _Stamp] = {}  # of the user's files that were found to be their base

    @property
    def overlay(self) -> Overlay:
        if self._overlay is None or (self._overlay.root != self.record.root and not self._overlay.is_open):
            self._overlay = Overlay(self._home, self._session.id, self.record.root)
        return self._overlay

    async def entry(self, files: Files, path: str, update: Update) -> DraftedPath:
        """What the user has at a path and what the view shows, as of its last rebase."""
        if entry := update.paths.get(path) or await self.record.get(path):
            return entry
        content = await users_content(files, path)
        return DraftedPath(content, content)

    async def follow_user(self, files: Files, paths: Iterable[str]) -> None:
        update = Update()
        await rebase(self.record, files, list(paths), update)
        await self.record.save(update)

    async def sync(self, files: Files, *, for_command: bool = False) -> None:
        """Take in what commands wrote and what the user changed, and have the overlay show the result."""
        if not os.path.isdir(self.record.root):
            advice = f"pin the session to its new folder: baton --resume {self._session.id} --in DIR"
            reason = f"{self.record.root} no longer exists, and the draft is kept"
            raise BatonError("The session's folder is gone", reason, advice)
        update, overlay = Update(), self.overlay
        if overlay.is_open:
            written = await overlay.written()
            await command_writes.take_in(self._session, self.record, self._shown, written, update)
        unsaved = {path for path in await files.unsaved_paths() if self.record.covers(path)}
        stamps = {path: self._stamp(path) for path in self.record.paths()}
        doubtful = [
            path
            for path, stamp in stamps.items()
            # An ACP client does not say which of its buffers have changed.
            if files.client or path in unsaved or stamp is None or stamp != self._stamps.get(path)
        ]
        await rebase(self.record, files, list({*doubtful, *update.paths}), update)
        if doubtful or update.paths:
            await mend_folders(self.record, update)
        await self.record.save(update)
        self._stamps = {path: stamp for path, stamp in stamps.items() if stamp and path not in unsaved}
        if overlay.is_open or for_command:
            known = filter(self.record.covers, files.client.paths() if files.client else ())
            self._shown = await self._contents_to_show(files, {*unsaved, *known})
            await overlay.show(self._shown)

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

    def _stamp(self, path: str) -> _Stamp | None:
        base = file.base if (file := self.record.stored(path)) else None
        try:
            found = os.lstat(path)
        except OSError:
            return base, ()
        if time.time_ns() - found.st_ctime_ns < _CLOCK_TICK_NS:
            return None
        return base, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    @property
    def shown(self) -> Mapping[str, Content | None]:
        return self._shown

    async def close(self) -> None:
        if self._overlay:
            await self._overlay.close()
        self._shown = {}
