"""One running language server: its handshake, the documents that it has open, and their diagnostics."""

import asyncio
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from acp_server.tools.languages import wire
from acp_server.tools.languages.connection import ServerConnection
from acp_server.tools.languages.disk_changes import CREATED
from acp_server.tools.languages.server_view import ServerView
from acp_server.tools.languages.table import KnownServer, language_id
from acp_server.tools.languages.wire import Position, Range, ServerDiagnostic

MOST_IDLE_DOCUMENTS = 100
_QUIET_SECONDS = 0.3  # a server that gives no versions has finished once it is silent for this long
_TSSERVER = "typescript.tsserverRequest"
_PULL = "textDocument/diagnostic"
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "workspaceEdit": {"documentChanges": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceFolders": True,
    },
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        **{name: {} for name in ("definition", "references", "rename", "synchronization")},
    },
    "experimental": {"serverStatusNotification": True},
}
_UNHEEDED = (
    *("window/showMessage", "window/showMessageRequest", "telemetry/event"),
    *("window/workDoneProgress/create", "client/unregisterCapability"),
    *("workspace/diagnostic/refresh", "$/typescriptVersion", "$/logTrace"),
    *("pyright/beginProgress", "pyright/reportProgress", "pyright/endProgress"),
)


class _OpenDocument(Struct):
    text: str
    version: int
    saved: bool  # whether the disk has this text
    generation: int  # of the server's texts as a whole, when it was opened
    published: list[ServerDiagnostic] | None = None


class _TsPosition(Struct):
    line: int
    offset: int


class _TsDiagnostic(Struct):
    start: _TsPosition
    text: str
    category: str
    code: int | None = None


class _TsReply(Struct):
    body: list[_TsDiagnostic] = []


class RunningServer:
    """Those who share it take turns, and each first shows it the texts that their session sees."""

    def __init__(self, known: KnownServer, root: str, view: ServerView | None) -> None:
        self.known, self.root, self.view = known, root, view
        self._folders = [{"uri": wire.uri_of(root), "name": os.path.basename(root)}]
        self.connection = ServerConnection(
            known.name,
            dict.fromkeys(_UNHEEDED, lambda _: None)
            | {
                "textDocument/publishDiagnostics": self._published,
                "client/registerCapability": self._register,
                "window/logMessage": self._logged,
                "$/progress": self._progress,
                "experimental/serverStatus": self._status,
                "workspace/configuration": lambda params: [None] * len(params["items"]),
                "workspace/workspaceFolders": lambda _: self._folders,
                "workspace/applyEdit": lambda _: {"applied": False},  # only an approval changes files
            },
        )
        self._capabilities: dict[str, Any] = {}
        self._documents: dict[str, _OpenDocument] = {}
        self._working: set[object] = {"loading"} if known.reports_status else set()
        if known.listed_message:  # until then a rename leaves files out
            self._working.add("listing")
        self._version = self._generation = 0
        self._gives_versions = False

    async def initialize(self) -> None:
        params = {
            "processId": None,  # the sandbox hides ours, and a server would take that for our end
            "clientInfo": {"name": "baton"},
            "rootUri": wire.uri_of(self.root),
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.known.options,
        }
        result = await self.connection.request("initialize", params, dict[str, Any])
        self._capabilities = (result or {}).get("capabilities") or {}
        self.connection.notify("initialized", {})

    def _register(self, params: dict[str, Any]) -> None:
        if any(one["method"] == _PULL for one in params["registrations"]):
            self._capabilities["diagnosticProvider"] = True

    def _progress(self, params: dict[str, Any]) -> None:
        if (kind := params["value"].get("kind")) == "begin":
            self._working.add(params["token"])
        elif kind == "end":
            self._working.discard(params["token"])

    def _logged(self, params: dict[str, Any]) -> None:
        if "listing" in self._working and re.search(self.known.listed_message, str(params.get("message"))):
            self._working.discard("listing")

    def _status(self, params: dict[str, Any]) -> None:
        (self._working.discard if params.get("quiescent") else self._working.add)("loading")

    def _published(self, params: Any) -> None:
        if self._pushes:
            published = msgspec.convert(params, wire.Published)
            self._gives_versions |= published.version is not None
            document = self._documents.get(wire.path_of(published.uri))
            if document and published.version == (document.version if self._gives_versions else None):
                document.published = published.diagnostics

    async def settle(self, seconds: float | None = None) -> bool:
        """Wait for work that the server announced, such as indexing. Returns whether it ended in time."""
        try:
            async with asyncio.timeout(seconds):
                while self._working:
                    self.connection.check()
                    await self.connection.heard.wait()
        except TimeoutError:
            return False
        return True

    async def loaded(self) -> None:
        while "loading" in self._working:
            self.connection.check()
            await self.connection.heard.wait()

    # Documents

    @property
    def has_view(self) -> bool:
        """Whether the files that it finds are those that it is shown, whatever the disk has."""
        return self.view is not None and self.view.is_whole

    @property
    def unsaved(self) -> list[str]:
        return [path for path, document in self._documents.items() if not document.saved]

    def saved_text(self, path: str) -> str | None:
        document = self._documents.get(path)
        return document.text if document and document.saved else None

    def disk_changed(self, changes: Mapping[str, int]) -> None:
        self._generation += 1
        if self.view:
            self.view.touch_folders()
        folders = {}
        for path in changes.keys() & self._documents.keys():  # servers ignore the disk under an open document
            self._close(path)
            if changes[path] == CREATED:  # ty takes it for known, and so would not list its folder again
                folders[os.path.dirname(path)] = CREATED
        events = [
            {"uri": wire.uri_of(path), "type": kind} for path, kind in (*changes.items(), *folders.items())
        ]
        self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})

    def show(self, texts: Mapping[str, str | None], unsaved: Collection[str]) -> None:
        """From now on it sees these texts, and the disk's for all others. None is a file that is not there."""
        if self.view and (changes := self.view.show(texts)):
            self.disk_changed(changes)
        # LSP cannot hide a file, so without a view an empty one stands for it.
        wanted = {
            path: text or ""
            for path, text in texts.items()
            if text is not None or (not self.has_view and os.path.isfile(path))
        }
        others = [path for path in self._documents if path not in wanted]
        for age, path in enumerate(reversed(others)):
            if not self._documents[path].saved or path in texts or age >= MOST_IDLE_DOCUMENTS:
                self._generation += not self._documents[path].saved
                self._close(path)
        for path, text in wanted.items():
            saved = path not in unsaved
            if (document := self._documents.get(path)) is None:
                self._generation += not saved
                self._open(path, text, saved)
            elif document.text == text:
                document.saved = saved
            else:
                self._generation += 1
                self._version += 1
                document.text, document.version, document.saved = text, self._version, saved
                about = {"uri": wire.uri_of(path), "version": document.version}
                self.connection.notify(
                    "textDocument/didChange", {"textDocument": about, "contentChanges": [{"text": text}]}
                )

    def _open(self, path: str, text: str, saved: bool) -> None:
        self._version += 1
        self._documents[path] = _OpenDocument(text, self._version, saved, self._generation)
        about = {"uri": wire.uri_of(path), "languageId": language_id(path), "version": self._version}
        self.connection.notify("textDocument/didOpen", {"textDocument": about | {"text": text}})

    def _close(self, path: str) -> None:
        del self._documents[path]
        self.connection.notify("textDocument/didClose", wire.document(path))

    # Diagnostics

    @property
    def _is_tsserver(self) -> bool:
        return _TSSERVER in (self._capabilities.get("executeCommandProvider") or {}).get("commands", ())

    @property
    def _pushes(self) -> bool:
        return not (self._is_tsserver or self._capabilities.get("diagnosticProvider"))

    async def digest(self, paths: Collection[str]) -> None:
        """Wait until the server has read the open documents. One that pushes diagnostics does so in the background."""
        if self._pushes:
            await self._await_pushed(paths)

    async def diagnostics(self, paths: Collection[str]) -> dict[str, list[ServerDiagnostic]]:
        """The diagnostics of open documents, for their present texts."""
        if self._pushes:
            await self._await_pushed(paths)
        if self._pushes:  # it may have registered for pulling meanwhile
            return {path: self._documents[path].published or [] for path in paths}
        pull = self._ask_tsserver if self._is_tsserver else self._pull
        return dict(zip(paths, await asyncio.gather(*map(pull, paths)), strict=True))

    async def _pull(self, path: str) -> list[ServerDiagnostic]:
        report = await self.connection.request(_PULL, wire.document(path), wire.DiagnosticReport)
        return report.items if report else []

    async def _ask_tsserver(self, path: str) -> list[ServerDiagnostic]:
        """What it pushes comes in parts and without versions, so one could not tell when it is complete."""
        found = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER, "arguments": [command, {"file": wire.uri_of(path)}]}
            reply = await self.connection.request("workspace/executeCommand", params, _TsReply)
            for one in reply.body if reply else ():
                start = Position(one.start.line - 1, one.start.offset - 1)
                severity = 1 if one.category == "error" else 2
                found.append(ServerDiagnostic(Range(start, start), one.text, severity, one.code))
        return found

    async def _await_pushed(self, paths: Collection[str]) -> None:
        """A server need not look at a document again when another changes, but it does when one is opened."""
        connection = self.connection
        for path in paths:
            if (document := self._documents[path]).generation != self._generation:
                self._close(path)
                self._open(path, document.text, document.saved)
        documents, seen = {path: self._documents[path] for path in paths}, connection.heard.count
        while self._pushes and any(document.published is None for document in documents.values()):
            connection.check()
            await connection.heard.wait()
        while self._pushes and not self._gives_versions and seen != connection.heard.count:
            seen = connection.heard.count
            await connection.heard.wait(_QUIET_SECONDS)
