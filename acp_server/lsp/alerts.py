"""Calling the user to this editor, with a message."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from lsprotocol import types

from acp_server.agent.door import calls
from acp_server.agent.door.core import Engine, Session
from acp_server.lsp.client import LspClient

if TYPE_CHECKING:
    from acp_server.agent.door.calls import Call


async def listen(
    engine: Engine,
    client: LspClient,
    open_sessions: Callable[[], Iterable[Session]],
    wanted: Callable[[str, str], bool],
) -> None:
    def nearness(session: Session) -> calls.Nearness:
        if session in open_sessions():
            return "session"
        return "workspace" if wanted(session.state.root, session.state.workspace) else "elsewhere"

    def show(session: Session, call: "Call") -> None:
        is_announced = call.state == "ready" and not client.options.panel and nearness(session) != "elsewhere"
        if not is_announced:  # with its hunks, by the publisher
            level = types.MessageType.Warning if call.state == "failed" else types.MessageType.Info
            client.say(f"{call.title.removeprefix('Baton ')}: {call.message}", level)

    await calls.listen(engine, nearness, show)
