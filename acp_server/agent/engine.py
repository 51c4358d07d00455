"""What every process embeds: the store, the model client and the sessions that it has open."""

import asyncio
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakValueDictionary

from msgspec import Struct, field

from acp_server.agent.session import Session
from acp_server.config import load_settings
from acp_server.errors import BatonError
from acp_server.models.client import Models
from acp_server.settings import McpServer, Settings
from acp_server.store import log, sessions
from acp_server.store.database import Store
from acp_server.tasks import Tasks

if TYPE_CHECKING:
    from acp_server.tools.mcp import McpServers
    from acp_server.workspace.checkpoints import Checkpoints
    from acp_server.workspace.client_files import ClientFiles
    from acp_server.workspace.lending import Editor

_WATCH_AFTER_SECONDS = 0.05  # loading the watcher would slow what the user is waiting to see


class Host(Struct):
    """What a surface brings to the turns that it runs in one session."""

    surface: str  # recorded as who prompted and who decided
    source: str = ""  # of the sessions that /new starts from here
    client: "ClientFiles | None" = None
    environment: Mapping[str, str] | None = None  # for commands, if not this process's own
    mcp: Mapping[str, McpServer] = field(default_factory=dict)
    system: str | None = None  # the client's system prompt; None keeps the stored one
    override: bool = False
    leaving: bool = False  # set before cancelling, it parks a turn that waits on an approval


class Engine:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.store = Store(home)
        self.models = Models(home)
        self.tasks = Tasks()
        self.editor: Editor | None = None  # set by `baton lsp`
        self.mcp: McpServers | None = None  # made when a server is first configured
        # Open while anyone holds them.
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
            from acp_server.workspace.checkpoints import Checkpoints

            self._checkpoints[root] = Checkpoints(self.home, root)
        return self._checkpoints[root]

    async def open(self, session_id: str) -> Session:
        """By any full id of its line. The session stays up to date for as long as it is held."""
        if session := self.sessions.get(session_id):
            await session.catch_up()
            return session
        row = await self.store.read(sessions.get, session_id)
        entries = [] if row.id in self.sessions else await self.store.read(log.in_force, row.id)
        session = self.sessions.setdefault(row.id, Session(row.id, self.store, self.tasks))
        session.take(entries)
        self.follow_others()
        await session.catch_up()
        return session

    def follow_others(self) -> None:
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
        if cursors := {name: session.cursor for name, session in self.sessions.items() if session.stored}:
            for name, entries in (await self.store.read(log.changed_since, cursors)).items():
                if session := self.sessions.get(name):
                    session.take(entries)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.tasks.close()
        if commands := sys.modules.get("acp_server.tools.process"):  # loaded only if a command ran
            commands.end_all()
        if self.mcp:
            await self.mcp.close()
        await self.models.close()
        await self.store.close()
