"""A draft's record in the log: for each changed path, the user's content and the agent's.

Everything on disk can be rebuilt from it. Whoever changes it holds the turn lock.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.plans import Stored
from acp_server.text import Texts, plural
from acp_server.workspace.files.contents import Content, as_stored, reads_the_same
from acp_server.workspace.roots import from_storable, storable

MOST_NAMED = 10  # files, in one message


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

    def check_root(self) -> None:
        """Raise if the root is gone, or a renamed folder would look like one whose files were all deleted."""
        if not os.path.isdir(self.root):
            advice = f"pin the session to its new folder: baton --resume {self._session.id} --in DIR"
            reason = f"{self.root} no longer exists, and the draft is kept"
            raise BatonError("The session's folder is gone", reason, advice)

    def paths(self) -> list[str]:
        return self._absolute(self._session.state.draft.files)

    def paths_set_aside(self) -> list[str]:
        return self._absolute(self._session.state.draft.aside)

    def _absolute(self, names: Iterable[str]) -> list[str]:
        """An imported draft may name anything, so only what lies in the root counts."""
        inside = self._inside
        named = (inside + from_storable(name) for name in names if name)
        return [path for path in named if path == os.path.normpath(path)]

    @property
    def _inside(self) -> str:
        return self.root.removesuffix(os.sep) + os.sep

    def covers(self, path: str) -> bool:
        return path != self.root and path.startswith(self._inside)

    def stored(self, path: str) -> ev.DraftFile | None:
        return self._session.state.draft.files.get(self._name(path)) if self.covers(path) else None

    async def get(self, path: str) -> DraftedPath | None:
        return await self._loaded(file) if (file := self.stored(path)) else None

    async def set_aside(self, path: str) -> list[DraftedPath]:
        files = self._session.state.draft.aside.get(self._name(path), ()) if self.covers(path) else ()
        return [await self._loaded(file) for file in files]

    async def _loaded(self, file: ev.DraftFile) -> DraftedPath:
        return DraftedPath(await self.content(file.base), await self.content(file.new), file.unread)

    async def content(self, stored: Stored | None) -> Content | None:
        if stored is None:
            return None
        if stored not in self._contents:
            data = await self._session.data(stored.digest) if stored.digest else b""
            self._contents[stored] = Content(data, stored.mode)
        return self._contents[stored]

    async def save(
        self,
        update: "Update",
        *more: ev.Event,
        approval: str = "",
        items: Iterable[int] = (),
        revisions: int = 0,
    ) -> None:
        """One transaction, so that a kill leaves the draft as it was before or after."""
        fresh: dict[Stored, Content] = {}

        def named(content: Content | None) -> Stored | None:
            if content and content.data is None:
                content = Content((content.text or "").encode(), content.mode)
            stored = as_stored(content)
            if content and stored and stored not in self._contents:
                fresh[stored] = content
                as_stored(content, update.texts.keep)
            return stored

        def file_of(path: str, entry: DraftedPath) -> ev.DraftFile:
            return ev.DraftFile(self._name(path), named(entry.base), named(entry.new), entry.unread)

        files, dropped = list[ev.DraftFile](), list[str]()
        for path, entry in update.paths.items():
            if entry.changes_nothing:
                dropped += [self._name(path)] if self.stored(path) else []
            elif (file := file_of(path, entry)) != self.stored(path):
                files.append(file)
        events: list[ev.Event] = []
        if files or dropped or update.aside or update.warnings or approval:
            known = self._session.state.draft.files
            size = len(known) - len(dropped) + sum(file.path not in known for file in files)
            aside = tuple(file_of(path, one) for path, own in update.aside.items() for one in own)
            drafted = ev.Drafted(
                size,
                tuple(files),
                tuple(dropped),
                warnings=tuple(update.warnings),
                approval=approval,
                items=tuple(items),
                revisions=revisions,
                aside=aside,
                released=tuple(map(self._name, update.aside)),
            )
            events.append(drafted)
        if events := [*events, *update.told(), *update.events, *more]:
            await self._session.append(*events, texts=update.texts)
        self._contents |= fresh
        if len(self._contents) > 3 * len(self._session.state.draft.files):
            used = set(self._session.state.draft.contents())
            self._contents = {stored: content for stored, content in self._contents.items() if stored in used}

    def _name(self, path: str) -> str:
        return storable(path.removeprefix(self._inside))


class Update(Struct):
    """Changes to a draft, gathered so that they are stored as one."""

    paths: dict[str, DraftedPath] = field(default_factory=dict)
    aside: dict[str, list[DraftedPath]] = field(default_factory=dict)  # all that these paths then have
    warnings: list[str] = field(default_factory=list)  # for its review
    news: list[tuple[str, str]] = field(default_factory=list)  # for the user, and for the model
    events: list[ev.Event] = field(default_factory=list)
    texts: Texts = field(default_factory=Texts)

    def lost(self, what: str) -> None:
        """Report something that the draft could not keep: to the user now, in its review, and to the model."""
        self.warnings.append(what)
        self.news.append((what, what))

    def told(self) -> Iterator[ev.Event]:
        """The notices for the user and the model, limited in number since a checkout can touch thousands of files."""
        for for_user, for_model in self.news[:MOST_NAMED]:
            yield from (ev.Notice(for_user, "warning"), ev.Noted(for_model))
        if more := self.news[MOST_NAMED:]:
            rest = f"The same kind of thing happened to {plural(len(more), 'more file')} of the draft."
            yield from (ev.Notice(rest, "warning"), ev.Noted(rest))
