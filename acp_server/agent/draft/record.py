"""A draft's record in the log: for each changed path, the user's content and the agent's.

Everything on disk can be rebuilt from it. Whoever changes it holds the turn lock.
"""

import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.session.session import Session
from acp_server.plans import Stored
from acp_server.text import as_string, digest
from acp_server.workspace.files.contents import Content, reads_the_same
from acp_server.workspace.roots import from_storable, is_within, storable


class DraftedPath(NamedTuple):
    base: Content | None  # what the user had when it was last looked at; None where there was nothing
    new: Content | None
    unread: bool = False  # the model replaced or removed it without having read it

    @property
    def changes_nothing(self) -> bool:
        same_mode = not (self.base and self.new) or self.new.permissions in (0, self.base.permissions)
        return same_mode and reads_the_same(self.base, self.new)


class Record:
    """Paths are absolute here, and relative in the log, so that a draft follows its session to a new root."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._contents: dict[Stored, Content] = {}

    @property
    def root(self) -> str:
        return self._session.state.root

    def paths(self) -> list[str]:
        """An imported draft may name anything, so only what lies in the root counts."""
        named = (os.path.join(self.root, from_storable(name)) for name in self._session.state.draft.files)
        return [path for path in named if path == os.path.normpath(path) and self.covers(path)]

    def covers(self, path: str) -> bool:
        return path != self.root and is_within(path, [self.root])

    def stored(self, path: str) -> ev.DraftFile | None:
        return self._session.state.draft.files.get(self._name(path)) if self.covers(path) else None

    async def get(self, path: str) -> DraftedPath | None:
        if (file := self.stored(path)) is None:
            return None
        return DraftedPath(await self.content(file.base), await self.content(file.new), file.unread)

    async def content(self, stored: Stored | None) -> Content | None:
        if stored is None:
            return None
        if stored not in self._contents:
            data = await self._session.data(stored.digest) if stored.digest else b""
            self._contents[stored] = Content(data, stored.mode)
        return self._contents[stored]

    async def save(
        self, update: "Update", *more: ev.Event, approval: str = "", items: Iterable[int] = ()
    ) -> None:
        """One transaction, so that a kill leaves the draft as it was before or after."""
        texts: dict[str, str] = {}

        def keep(content: Content | None) -> Stored | None:
            if content is None:
                return None
            data = (content.text or "").encode() if content.data is None else content.data
            stored = Stored("" if content.kind == stat.S_IFDIR else digest(data), content.mode)
            if stored.digest and stored not in self._contents:
                texts[stored.digest] = as_string(data)
            return stored

        files, dropped = list[ev.DraftFile](), list[str]()
        for path, entry in update.paths.items():
            if entry.changes_nothing:
                dropped += [self._name(path)] if self.stored(path) else []
            elif (
                file := ev.DraftFile(self._name(path), keep(entry.base), keep(entry.new), entry.unread)
            ) != self.stored(path):
                files.append(file)
        events: list[ev.Event] = []
        if files or dropped or update.warnings or approval:
            names = (self._session.state.draft.files.keys() - dropped) | {file.path for file in files}
            warnings = tuple(update.warnings)
            events.append(
                ev.Drafted(len(names), tuple(files), tuple(dropped), (), warnings, approval, tuple(items))
            )
        if events := [*events, *update.events, *more]:
            await self._session.append(*events, texts=texts | update.texts)
        if files or dropped:
            used = {one for file in self._session.state.draft.files.values() for one in (file.base, file.new)}
            self._contents = {stored: content for stored, content in self._contents.items() if stored in used}

    def _name(self, path: str) -> str:
        return storable(os.path.relpath(path, self.root))


class Update(Struct):
    """Changes to a draft, gathered so that they are stored as one."""

    paths: dict[str, DraftedPath] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # for its review
    events: list[ev.Event] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    def lost(self, what: str, for_model: str = "") -> None:
        """A draft is whole, or says what it lost: now, in its review, and to the model."""
        self.warnings.append(what)
        self.events += (ev.Notice(what, "warning"), ev.Noted(for_model or what))
