"""Alerting the user in this editor, with a message."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from lsprotocol import types

from acp_server.agent.door import alerts
from acp_server.agent.door.core import Engine, Session
from acp_server.lsp.client import LspClient

if TYPE_CHECKING:
    from acp_server.agent.door.alerts import Alert


async def listen(
    engine: Engine,
    client: LspClient,
    open_sessions: Callable[[], Iterable[Session]],
    wanted: Callable[[str, str], bool],
) -> None:
    def nearness(session: Session) -> alerts.Nearness:
        if session in open_sessions():
            return "session"
        return "workspace" if wanted(session.state.root, session.state.workspace) else "elsewhere"

    def show(session: Session, alert: "Alert") -> None:
        is_announced = (
            alert.state == "ready" and not client.options.panel and nearness(session) != "elsewhere"
        )
        if not is_announced:  # with its hunks, by the publisher
            level = types.MessageType.Warning if alert.state == "failed" else types.MessageType.Info
            client.say(f"{alert.headline}: {alert.message}", level)

    await alerts.listen(engine, nearness, show)
