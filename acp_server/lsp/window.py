"""The parts that serve one editor window, and what they do when its documents change."""

import asyncio

from lsprotocol import types

from acp_server.agent.door import buffers, findings, sessions
from acp_server.agent.door.core import Engine, Session
from acp_server.lsp import alerts, waiting_approvals
from acp_server.lsp.annotations import Annotations
from acp_server.lsp.buffers import Buffers
from acp_server.lsp.client import LspClient
from acp_server.lsp.documents import Document, Documents, real_path_of
from acp_server.lsp.folders import Folders
from acp_server.lsp.marks import Waiting
from acp_server.lsp.panel import Panel
from acp_server.lsp.publishing import Publisher
from acp_server.lsp.scratch_files import ScratchFiles
from acp_server.lsp.started_turns import StartedTurns
from acp_server.workspace.roots import is_within

_PAUSE_SECONDS = 0.15  # slow work waits for this pause in typing


class Window:
    def __init__(self, engine: Engine, client: LspClient) -> None:
        self.engine, self.client = engine, client
        self.documents, self.folders = Documents(), Folders()
        self.buffers = Buffers(engine, client, self.documents)
        self.publisher = Publisher(engine, client, self.documents)
        self.annotations = Annotations(
            self.documents, self.folders, engine.tasks, self.publisher.publish, self._renew_cards
        )
        self.panel = Panel(engine, client, self.documents, self.annotations)
        self.turns = StartedTurns(engine, client, self.annotations)
        self.scratch = ScratchFiles(engine, client)
        self._pauses: dict[Document, asyncio.TimerHandle] = {}
        self._renewing: asyncio.TimerHandle | None = None

    def start(self) -> None:
        engine = self.engine
        buffers.serve(engine, self.buffers)
        engine.tasks.start(waiting_approvals.follow(engine, self._wanted, self._show))
        engine.tasks.start(alerts.listen(engine, self.client, self._open_sessions, self._wanted))
        engine.tasks.start(self._pin_findings())

    def _open_sessions(self) -> list[Session]:
        return [one.session for one in self.panel.acp.opened.values()] + [
            one.session for one in self.turns.running.values()
        ]

    async def _pin_findings(self) -> None:
        async for pins in findings.follow(self.engine, self._wanted):
            self.annotations.set_pins(pins)

    async def close(self) -> None:
        """Turns that wait on an approval are parked, and others passed on or interrupted."""
        for pause in filter(None, (*self._pauses.values(), self._renewing)):
            pause.cancel()
        await self.panel.acp.close()
        await self.turns.close()

    def look_again(self) -> None:
        sessions.look_again(self.engine)

    def _wanted(self, root: str, workspace: str) -> bool:
        """A file can be open with no folder around it, and its session's hunks still belong on its lines."""
        return self.folders.cover(root, workspace) or any(
            is_within(document.path, [root]) and not self.folders.around(document.path)
            for document in self.documents
        )

    def _show(self, waiting: dict[str, Waiting]) -> None:
        self.buffers.expect(path for one in waiting.values() for path in one.by_path)
        self.annotations.show(waiting)
        self.publisher.approvals(list(waiting.values()), set(self.turns.running))

    def _renew_cards(self) -> None:
        """A draft's checks stop counting when one of its files changes, which no event tells of."""
        if self._renewing:
            self._renewing.cancel()
        waiting = self.annotations.waiting.values()
        if self.client.options.panel and any(one.review.approval.is_draft for one in waiting):
            self._renewing = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._send_cards)

    def _send_cards(self) -> None:
        self.publisher.approvals(list(self.annotations.waiting.values()), set(self.turns.running))
        for opened in self.panel.acp.opened.values():
            if opened.client.panel:
                opened.send_status()

    def opened(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if path := real_path_of(item.uri):
            self.documents.by_uri[item.uri] = Document(
                item.uri, path, item.version, item.text, self.client.encoding
            )
            self._came_or_went(path)

    def closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self.documents.by_uri.pop(params.text_document.uri, None):
            self._came_or_went(document.path)

    def _came_or_went(self, path: str) -> None:
        if announcing := self.buffers.announce():
            # Else a hunk that is answered elsewhere as soon as it shows would go to the disk, past the buffer.
            self.engine.tasks.start(self.publisher.after(announcing))
        self.annotations.redraw(path)
        self.look_again()

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.documents.by_uri.get(params.text_document.uri)) is None:
            return
        was_unsaved, splices = document.unsaved, []
        for change in params.content_changes:
            splices.append(document.change(change))
            self.buffers.look_for_edit(document)
        document.version = params.text_document.version
        document.changed.fire()
        if not was_unsaved:
            self.buffers.announce()
        self.annotations.typed(document, splices)
        if pause := self._pauses.get(document):
            pause.cancel()
        self._pauses[document] = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._paused, document)

    def _paused(self, document: Document) -> None:
        del self._pauses[document]
        document.check_saved()
        self.buffers.announce()
        self.annotations.redraw(document.path)
        self._renew_cards()  # the editor may have loaded what another program wrote

    def saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if document := self.documents.by_uri.get(params.text_document.uri):
            document.mark_saved()
            buffers.note_save(self.engine, document.path)
            self.buffers.announce()
            self._renew_cards()

    def unreadable(self, message: bytes) -> None:
        """Having missed a change, we must not edit that document by positions that may be wrong."""
        for document in self.documents:
            forms = (f'{uri}"'.encode() for uri in (document.uri, document.uri.replace("/", "\\/")))
            if b"didChange" in message and any(uri in message for uri in forms) and not document.lost:
                document.lost = document.unsaved = True
                self.buffers.announce()
                self.client.say(
                    f"lost track of {document.path}; close it and open it again", types.MessageType.Warning
                )
