"""What is kept for one connection: who the client is, and the sessions that it has open."""

from collections.abc import Awaitable, Callable
from typing import Any

from acp_server.acp.client import AcpClient
from acp_server.acp.connection import Connection
from acp_server.acp.open_session import OpenSession
from acp_server.agent.door.core import Engine, Session
from acp_server.errors import BatonError


class ClientState:
    def __init__(self, engine: Engine, connection: Connection) -> None:
        self.engine = engine
        self.client = AcpClient(connection)
        self.opened: dict[str, OpenSession] = {}
        self.watching: Any = None  # the task behind `_baton/sessions_changed`
        self.watching_tasks: Any = None  # and the one behind `_baton/tasks_changed`

    async def close(self) -> None:
        """The client has gone. Its turns are cancelled, or parked if they wait on an approval."""
        for watching in filter(None, (self.watching, self.watching_tasks)):
            watching.cancel()
        while self.opened:
            await self.opened.popitem()[1].leave(park=True)

    def open_session(self, name: str) -> OpenSession:
        if opened := self.opened.get(name):
            return opened
        reason = "it does not exist, or this connection has not opened it"
        raise BatonError(f"No open session {name!r}", reason, "call session/new or session/load", "not_found")

    async def any_session(self, name: str) -> Session:
        return self.opened[name].session if name in self.opened else await self.engine.open(name)


# Each method's parameters and handler.
Methods = dict[str, tuple[type[Any], Callable[[ClientState, Any], Awaitable[Any]]]]
