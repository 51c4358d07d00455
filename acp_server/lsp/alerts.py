"""Alerting the user in this editor, with a message."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from lsprotocol import types

from acp_server.agent.door import alerts
from acp_server.agent.door.core import Engine, Session
from acp_server.lsp.client import LspClient
from acp_server.lsp.messages import AlertParams

if TYPE_CHECKING:
    from acp_server.agent.door.alerts import Alert


async def listen(
    engine: Engine,
    client: LspClient,
    open_sessions: Callable[[], Iterable[Session]],
    wanted: Callable[[str, str], bool],
) -> None:
    def nearness(session: Session, alert: "Alert") -> alerts.Nearness | None:
        state = session.state
        is_here = wanted(state.root, state.workspace)
        if is_here and alert.state == "ready" and not client.options.panel:
            return None  # the publisher announces it, with its hunks
        return "session" if session in open_sessions() else "workspace" if is_here else "elsewhere"

    def show(session: Session, alert: "Alert") -> None:
        if client.options.panel:
            state = session.state
            params = AlertParams(session.id, state.root, state.workspace, alert.state, alert.sentence)
            client.notify("baton/alert", params)
        else:
            level = types.MessageType.Warning if alert.state == "failed" else types.MessageType.Info
            client.say(alert.sentence, level)

    await alerts.listen(engine, nearness, show)
