"""A turn in the editor's progress indicator."""

import asyncio
import os

from lsprotocol import types

from acp_server import events as ev
from acp_server.agent.door.core import Session
from acp_server.lsp.client import LspClient
from acp_server.text import printable, shorten


def session_of(token: types.ProgressToken) -> str:
    return str(token).rpartition(" ")[0]


class Progress:
    """Nothing is sent until the editor has accepted its token, and a token serves only once."""

    def __init__(self, client: LspClient, session: Session, title: str) -> None:
        self._client, self._session, self._title = client, session, title
        self._token = f"{session.id} {os.urandom(4).hex()}"
        self._shown = self._ended = False
        self._doing = "thinking"
        if client.capability("window.work_done_progress"):
            params = types.WorkDoneProgressCreateParams(self._token)
            created = client.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params, on_error=False)
            created.add_done_callback(self._begin)
        else:
            client.say(f"started: {title}")

    def _begin(self, created: asyncio.Future[object]) -> None:
        self._shown = created.result() is not False
        self._send(
            types.WorkDoneProgressBegin(f"Baton: {self._title}", cancellable=True, message=self._doing)
        )
        if self._ended:
            self.end()

    def report(self, event: ev.Event) -> None:
        state = self._session.state
        calls = list(state.turn.open_calls.values()) if state.turn else []
        doing = "writing" if isinstance(event, ev.Said) else calls[0].title if calls else "thinking"
        doing = f"waiting for you: {state.waiting[0].approval.title}" if state.waiting else doing
        if (doing := printable(shorten(doing, 80))) != self._doing:
            self._doing = doing
            self._send(types.WorkDoneProgressReport(cancellable=True, message=doing))

    def end(self) -> None:
        self._ended = True
        self._send(types.WorkDoneProgressEnd())
        self._shown = False

    def _send(self, value: object) -> None:
        if self._shown:
            self._client.notify(types.PROGRESS, types.ProgressParams(self._token, value))
