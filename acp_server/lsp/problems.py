"""The errors that the editor's own language servers find after one of our edits, as a panel reports them."""

import asyncio
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from acp_server.diagnostics import Diagnostic, added
from acp_server.lsp.client import LspClient, read_as
from acp_server.lsp.documents import Document
from acp_server.lsp.messages import DiagnosticsResult, Problem
from acp_server.text import shorten

WAIT_SECONDS, _LOOK_SECONDS = 1.5, 0.1


def _message(problem: Problem) -> str:
    source = f" ({shorten(problem.source, 40)})" if problem.source else ""
    return shorten(problem.message, 500) + source


def problem_line(path: str, problem: Problem) -> str:
    return f"{path}:{problem.line + 1}: {_message(problem)}\n"


class Problems:
    def __init__(self, client: LspClient) -> None:
        self._client = client
        self._before: WeakKeyDictionary[Document, asyncio.Future[Any]] = WeakKeyDictionary()
        self._watched: WeakSet[Document] = WeakSet()

    def note_before_edit(self, document: Document) -> None:
        if self._client.options.panel and document not in self._before:
            self._before[document] = self._ask(document)

    async def since_edit(self, document: Document) -> list[Diagnostic]:
        if (asked := self._before.pop(document, None)) is None:
            return []
        new: list[Diagnostic] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                known = self._errors(document, await asked)
                while not (new := added(known, self._errors(document, await self._ask(document)))):
                    if document not in self._watched:
                        break
                    await asyncio.sleep(_LOOK_SECONDS)
        return new

    def _ask(self, document: Document) -> "asyncio.Future[Any]":
        return self._client.request("baton/diagnostics", {"uri": document.uri})

    def _errors(self, document: Document, reply: Any) -> list[Diagnostic]:
        result = read_as(reply, DiagnosticsResult) or DiagnosticsResult(())
        if result.watched or result.diagnostics:
            self._watched.add(document)
        return [
            Diagnostic(document.path, one.line, _message(one))
            for one in result.diagnostics
            if one.severity == 1
        ]
