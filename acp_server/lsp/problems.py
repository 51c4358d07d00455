"""The errors that other language servers find after one of our edits. Only a panel can tell us of them."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from acp_server.lsp.client import LspClient, read_as
from acp_server.lsp.documents import Document
from acp_server.lsp.messages import DiagnosticsResult, Problem
from acp_server.text import shorten

WAIT_SECONDS, _LOOK_SECONDS = 1.5, 0.1
MOST_PROBLEMS = 20


def problem_line(path: str, problem: Problem) -> str:
    source = f" ({shorten(problem.source, 40)})" if problem.source else ""
    return f"{path}:{problem.line + 1}: {shorten(problem.message, 500)}{source}\n"


class Problems:
    def __init__(self, client: LspClient) -> None:
        self._client = client
        self._before: WeakKeyDictionary[Document, asyncio.Future[Any]] = WeakKeyDictionary()
        self._watched: WeakSet[Document] = WeakSet()

    def note_before_edit(self, document: Document) -> None:
        if self._client.options.panel and document not in self._before:
            self._before[document] = self._ask(document)

    async def since_edit(self, document: Document) -> str:
        if (asked := self._before.pop(document, None)) is None:
            return ""
        new: list[Problem] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                known = self._errors(document, await asked)
                while not (new := _added(known, self._errors(document, await self._ask(document)))):
                    if document not in self._watched:
                        break
                    await asyncio.sleep(_LOOK_SECONDS)
        return "".join(problem_line(document.path, problem) for problem in new[:MOST_PROBLEMS])

    def _ask(self, document: Document) -> "asyncio.Future[Any]":
        return self._client.request("baton/diagnostics", {"uri": document.uri})

    def _errors(self, document: Document, reply: Any) -> list[Problem]:
        result = read_as(reply, DiagnosticsResult) or DiagnosticsResult(())
        if result.watched or result.diagnostics:
            self._watched.add(document)
        return [problem for problem in result.diagnostics if problem.severity == 1]


def _added(before: list[Problem], after: list[Problem]) -> list[Problem]:
    """Compared without their lines, which the edit moved."""
    known = Counter((problem.source, problem.message) for problem in before)
    added = []
    for problem in after:
        known[key := (problem.source, problem.message)] -= 1
        if known[key] < 0:
            added.append(problem)
    return added
