"""The one place that tells the editor what waits."""

import asyncio

from lsprotocol import types
from msgspec.structs import asdict

from acp_server.acp.views import approval_view
from acp_server.agent.door import alerts
from acp_server.agent.door.core import Engine
from acp_server.agent.door.views.approval import checks_now
from acp_server.lsp import answer_actions, display
from acp_server.lsp.annotations import FileAnnotations
from acp_server.lsp.client import LspClient
from acp_server.lsp.documents import Documents
from acp_server.lsp.marks import Waiting
from acp_server.lsp.messages import WaitingApproval, WaitingParams
from acp_server.plans import Check

_REFRESH_SECONDS, _LONGEST_HOLD_SECONDS = 0.02, 0.5


class Publisher:
    def __init__(self, engine: Engine, client: LspClient, documents: Documents) -> None:
        self._engine, self._client, self._documents = engine, client, documents
        self._uris: dict[str, str] = {}  # where each file's marks were last shown
        self._due: dict[str, FileAnnotations] = {}
        self._listed: list[tuple[Waiting, tuple[Check, ...]]] = []
        self._announced: set[str] = set()
        self._has_listed = False
        self._refreshing, self._holds = False, 0

    def publish(self, path: str, file: FileAnnotations) -> None:
        """A burst of changes is published once."""
        if not self._due:
            asyncio.get_running_loop().call_soon(self.flush)
        self._due[path] = file

    async def after(self, work: asyncio.Task[None]) -> None:
        """Publish nothing until that is done, unless it takes long."""
        self._holds += 1
        try:
            await asyncio.wait([work], timeout=_LONGEST_HOLD_SECONDS)
        finally:
            self._holds -= 1
        self.flush()

    def flush(self) -> None:
        if self._holds:
            return
        due, self._due = self._due, {}
        for path, file in due.items():
            if (old := self._uris.pop(path, file.uri)) != file.uri:
                self._send(FileAnnotations(old, None, ()))
            if file.marks or file.note or file.findings:
                self._uris[path] = file.uri
            self._send(file)
        if due and not self._refreshing:
            self._refreshing = True
            asyncio.get_running_loop().call_later(_REFRESH_SECONDS, self._refresh)

    def _send(self, file: FileAnnotations) -> None:
        client = self._client
        if client.options.panel:
            client.notify("baton/hunks", display.hunks(file))
        params = types.PublishDiagnosticsParams(file.uri, display.diagnostics(file, client.encoding))
        client.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)

    def _refresh(self) -> None:
        self._refreshing, client = False, self._client
        if client.options.code_lens and client.capability("workspace.code_lens.refresh_support"):
            client.request(types.WORKSPACE_CODE_LENS_REFRESH)
        if client.options.inlay_hints and client.capability("workspace.inlay_hint.refresh_support"):
            client.request(types.WORKSPACE_INLAY_HINT_REFRESH)

    def approvals(self, waiting: list[Waiting], own_sessions: set[str]) -> None:
        self.flush()
        if not self._client.options.panel:
            self._announce(waiting, own_sessions)
        elif (listed := [(one, checks_now(one.review.approval)) for one in waiting]) != self._listed:
            self._listed = listed
            views = (
                WaitingApproval(
                    **asdict(approval_view(one.review, one.session.state.root)),
                    session_id=one.session.id,
                    session_title=one.title,
                    root=one.session.state.root,
                )
                for one in waiting
            )
            self._client.notify("baton/waiting", WaitingParams(tuple(views)))

    def _announce(self, waiting: list[Waiting], own_sessions: set[str]) -> None:
        """Whoever runs a turn asks its questions, so only our own turns and parked ones are announced."""
        self._announced &= {one.id for one in waiting}
        for one in waiting:
            if one.id not in self._announced and self._is_news(one, one.session.id in own_sessions):
                self._announced.add(one.id)
                if one.session.id in own_sessions or not self._has_listed:  # the user is in this editor
                    alerts.is_first_to_tell(self._engine, one.id)  # so that no other surface repeats it
                    self._say(one)
                else:
                    self._engine.tasks.start(self._say_unless_told(one))
        self._has_listed = True

    async def _say_unless_told(self, waiting: Waiting) -> None:
        await asyncio.sleep(alerts.ANNOUNCING_SECONDS)
        if waiting.review.undecided and alerts.is_first_to_tell(self._engine, waiting.id):
            self._say(waiting)

    def _say(self, waiting: Waiting) -> None:
        self._client.say(f"a code action answers this: {waiting.review.approval.title}  [{waiting.title}]")

    def _is_news(self, waiting: Waiting, is_own: bool) -> bool:
        session, review = waiting.session, waiting.review
        if review.approval.is_draft:  # finished work is worth a word even where its hunks are in view
            return is_own or review.kept or not session.state.turn or not session.is_running()
        is_unseen = bool(answer_actions.placeless(waiting, self._documents))
        return is_unseen and (is_own or not session.is_running())
