"""The open documents as the engine's `Editor`, for this process and for others."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from lsprotocol import types

from acp_server.agent.door import buffers
from acp_server.agent.door.core import Engine
from acp_server.diagnostics import Diagnostic
from acp_server.lsp.client import LspClient, read_as
from acp_server.lsp.documents import Document, Documents
from acp_server.lsp.messages import SaveResult
from acp_server.lsp.problems import Problems
from acp_server.lsp.text_edits import shows, text_edits
from acp_server.plans import Hunk
from acp_server.text import digest
from acp_server.workspace.diff.hunks import apply

# How long a document may take to show an edit that the editor says it made. Giving up is safe:
# the next attempt carries the same version, which is stale if the edit was made after all.
_SHOW_SECONDS, _AFTER_TYPING_SECONDS = 2.0, 0.3
_SAVE_SECONDS = 5.0


@dataclass
class _Expected:
    text: str
    seen: bool = False


class Buffers:
    def __init__(self, engine: Engine, client: LspClient, documents: Documents) -> None:
        self._engine, self._client, self._documents = engine, client, documents
        self._problems = Problems(client)
        self._expected: dict[Document, _Expected] = {}
        self._announced: dict[str, bool] = {}
        self._marked: set[str] = set()
        self._warned = ""

    def expect(self, paths: Iterable[str]) -> None:
        """Files with hunks on show. One may be opened an instant before it is answered, so writers ask us first."""
        self._marked = set(paths)
        self.announce()

    def announce(self) -> asyncio.Task[None] | None:
        now = dict.fromkeys(self._marked, False)
        for document in self._documents:
            now[document.path] = document.unsaved or now.get(document.path, False)
        if now == self._announced:
            return None
        self._announced = now
        return buffers.announce(self._engine, lambda: self._announced, self._warn)

    def _warn(self, problem: str) -> None:
        if problem != self._warned:
            self._warned = problem
            self._client.say(problem, types.MessageType.Warning)

    def look_for_edit(self, document: Document) -> None:
        """Call after every single change, since the next may be typing that hides ours."""
        if (expected := self._expected.get(document)) and document.text == expected.text:
            expected.seen = True

    async def read(self, path: str) -> buffers.Buffer | None:
        if (document := self._documents.at(path)) is None:
            return None
        document.check_saved()
        self.announce()
        return buffers.Buffer(document.text, document.unsaved, document.crlf_lines)

    async def write(self, path: str, before: str, hunks: tuple[Hunk, ...]) -> bool:
        while (document := self._documents.at(path)) and document in self._expected:
            await document.changed.wait()  # another session's edit is on its way
        if document is None or document.lost or digest(document.text) != before:
            return False
        document.check_saved()
        was_saved = not document.unsaved
        expected = self._expected[document] = _Expected(apply(document.text, hunks))
        try:
            self._problems.note_before_edit(document)
            landed = await self._edit(document, hunks, expected)
            if landed and was_saved and document.text == expected.text:
                await self.save(path)
            return landed
        finally:
            del self._expected[document]
            document.changed.fire()

    async def _edit(self, document: Document, hunks: tuple[Hunk, ...], expected: _Expected) -> bool:
        before = document.text
        if document.version == 0 and self._client.is_neovim:
            await self._leave_version_zero(document)
            if document.text != before:
                return False
        version = document.version
        # Neovim says `applied` of an edit that it dropped, and VS Code says it before it sends the change.
        applied = await self._send(document, text_edits(document, hunks))
        with suppress(TimeoutError):
            async with asyncio.timeout(_SHOW_SECONDS if applied else _AFTER_TYPING_SECONDS):
                while document.version == version and not expected.seen:
                    await document.changed.wait()
            async with asyncio.timeout(_AFTER_TYPING_SECONDS):
                while applied and not expected.seen and not shows(document.text, before, expected.text):
                    await document.changed.wait()
        return expected.seen or (applied and shows(document.text, before, expected.text))

    async def _leave_version_zero(self, document: Document) -> None:
        """Move the document past version 0.

        Neovim does not check that version, so unreported typing could be overwritten.
        """
        start = types.Position(0, 0)
        seen = document.changed.count
        if await self._send(document, [types.TextEdit(types.Range(start, start), "")]):
            await document.changed.wait(_SHOW_SECONDS, since=seen)

    async def _send(self, document: Document, edits: list[types.TextEdit]) -> bool:
        # Always versioned: Neovim honours `documentChanges` without advertising it.
        target = types.OptionalVersionedTextDocumentIdentifier(uri=document.uri, version=document.version)
        edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, edits)])
        params = types.ApplyWorkspaceEditParams(edit, "Baton: accepted change")
        reply = await self._client.request(types.WORKSPACE_APPLY_EDIT, params)
        return isinstance(reply, dict) and reply.get("applied") is True

    async def save(self, path: str) -> bool:
        document = self._documents.at(path)
        if document is None or not self._client.options.panel:
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(_SAVE_SECONDS):
                result = read_as(await self._client.request("baton/save", {"uri": document.uri}), SaveResult)
                return bool(result and result.saved)
        return False

    async def problems(self, path: str) -> list[Diagnostic]:
        document = self._documents.at(path)
        return await self._problems.since_edit(document) if document else []
