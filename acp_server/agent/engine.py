"""What every process embeds: the store, the model client and the sessions that it has open."""

import asyncio
import os
import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from msgspec import Struct, field

from acp_server.agent.secrets.known import known_secrets
from acp_server.agent.session.session import Session
from acp_server.concurrency import Tasks, uninterrupted
from acp_server.config import load_settings
from acp_server.errors import BatonError
from acp_server.events import PLATFORMS, Origin
from acp_server.models.client import Models
from acp_server.settings import McpServer, Settings
from acp_server.store import log, sessions
from acp_server.store.database import Store
from acp_server.tools.resources import Resources

if TYPE_CHECKING:
    from acp_server.agent.draft.draft import Draft
    from acp_server.tools.tool import Tool
    from acp_server.workspace.checkpoints.repository import Checkpoints
    from acp_server.workspace.files.client_files import ClientFiles
    from acp_server.workspace.files.editor_buffers import Editor

_WATCH_AFTER_SECONDS = 0.05  # loading the watcher would slow what the user is waiting to see


class Surface(Struct):
    """What a surface brings to the turns that it runs in one session."""

    name: str  # recorded as who prompted and who decided
    source: str = ""  # of the sessions that /new starts from here
    client: "ClientFiles | None" = None
    environment: Mapping[str, str] | None = None  # for commands, if not this process's own
    mcp: Mapping[str, McpServer] = field(default_factory=dict)
    system: str | None = None  # the client's system prompt; None keeps the stored one
    override: bool = False  # whether `system` replaces Baton's own instructions, or adds to them
    draft: "Draft | None" = None  # a sub-agent's: its parent's, or one that is merged into that
    stores_draft: bool = True  # false for one that only reads it, beside whoever holds its turn
    leaving: bool = False  # set before cancelling, it parks a turn that waits on an approval
    followed: str = ""  # the latest turn that it saw running in another process
    admit: Callable[[Session], Awaitable[None]] | None = None  # between storing a turn and working on it
    tools: "tuple[Tool[Any], ...]" = ()  # beside the usual ones
    most_steps: int = 0  # in place of `agent.max_steps`
    is_done: Callable[[], object] | None = None  # ends the turn once a call has given what was wanted
    in_background: bool = False  # it is a task's, in the resident process
    id: str = field(default_factory=lambda: os.urandom(6).hex())

    @property
    def origin(self) -> Origin:
        """Where the commands that it runs were typed."""
        return "chat" if self.source in PLATFORMS else "local"


class Engine:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.store = Store(home)
        self.models = Models(home)
        self.tasks = Tasks()
        self.editor: Editor | None = None  # set by `baton lsp`
        self.resources = Resources()  # what its sessions share
        self.upkeep: asyncio.Task[None] | None = None  # waiting for turns to stop coming
        self._owned: dict[Session, Resources] = {}
        self._users: Counter[Session] = Counter()
        # Sessions stay open for as long as anything refers to them.
        self.sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._checkpoints: dict[str, Checkpoints] = {}
        self._following = False

    @property
    def process(self) -> str:
        return self.store.doorbell.process

    def settings(self, root: str | None = None) -> Settings:
        return load_settings(self.home, root)

    def checkpoints(self, root: str) -> "Checkpoints":
        if root not in self._checkpoints:
            from acp_server.workspace.checkpoints.repository import Checkpoints

            self._checkpoints[root] = Checkpoints(
                self.home, root, partial(known_secrets, self.home, root, (), self.models.fetched_keys)
            )
        return self._checkpoints[root]

    async def open(self, session_id: str) -> Session:
        """Open a session by any full id that it has had. It stays up to date for as long as it is referenced."""
        if session := self.sessions.get(session_id):
            await session.catch_up()
            return session
        row = await self.store.read(sessions.get, session_id)
        entries = [] if row.id in self.sessions else await self.store.read(log.in_force, row.id)
        session = self.sessions.setdefault(
            row.id, Session(row.id, self.store, self.tasks, self.models.fetched_keys)
        )
        session.take(entries)
        self.follow_others()
        await session.catch_up()
        return session

    def resources_of(self, session: Session) -> Resources:
        """The session's resources in this process.

        They end when its last user leaves, it is deleted or the engine closes.
        """
        if session not in self._owned:
            self._owned[session] = Resources()
        return self._owned[session]

    @contextmanager
    def using(self, session: Session) -> Iterator[None]:
        """Keep a session's resources. Every surface does so while it has the session open."""
        self._users[session] += 1
        try:
            yield
        finally:
            self._users -= Counter([session])  # unlike `[session] -= 1`, this drops the key at zero
            if session in self._owned or session.running:
                self.tasks.start(self._release_if_unused(session))

    async def _release_if_unused(self, session: Session) -> None:
        await session.until(lambda: not session.running)
        if not self._users[session]:
            await self.release(session.id)

    async def release(self, *session_ids: str) -> None:
        """End all that these sessions own here."""
        if owned := [self._owned.pop(one) for one in list(self._owned) if one.id in session_ids]:
            await uninterrupted(asyncio.gather(*(resources.close() for resources in owned)))

    def follow_others(self) -> None:
        """From now on, take in what other processes append to the sessions that are open here."""
        if not self._following:
            self._following = True
            self.tasks.start(self._follow())

    async def _follow(self) -> None:
        bell = self.store.doorbell
        await asyncio.sleep(_WATCH_AFTER_SECONDS)
        bell.listen()
        seen = -1
        while True:
            await bell.rung.wait(since=seen)
            seen = bell.rung.count
            try:
                await self._catch_up()
            except BatonError:
                continue  # whoever next uses the store is told what is wrong with it

    async def _catch_up(self) -> None:
        cursors = {name: session.cursor for name, session in self.sessions.items() if session.stored}
        owners = [session.id for session in self._owned if session.stored]

        def read(db: sqlite3.Connection) -> tuple[dict[str, list[log.Entry]], list[str]]:
            return log.changed_since(db, cursors), sessions.deleted(db, owners)

        if cursors:
            changed, deleted = await self.store.read(read)
            for name, entries in changed.items():
                if session := self.sessions.get(name):
                    session.take(entries)
            if deleted:
                self.tasks.start(self.release(*deleted))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.tasks.close()
        await self.release(*(session.id for session in self._owned))
        await self.resources.close()
        await self.models.close()
        await self.store.close()
