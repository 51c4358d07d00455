"""The parts of LSP's messages that Baton reads, and positions in a text. Columns count UTF-16 units."""

import os
import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from pygls import uris

from acp_server.errors import BatonError

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")


class Position(Struct, frozen=True, order=True):
    line: int
    character: int


class Range(Struct, frozen=True, order=True):
    start: Position
    end: Position


class Location(Struct, frozen=True):
    uri: str
    range: Range


class TextEdit(Struct, rename="camel"):
    range: Range
    new_text: str


class DocumentId(Struct):
    uri: str


class DocumentChange(Struct, rename="camel"):
    """With no document, it creates, moves or deletes a file."""

    text_document: DocumentId | None = None
    edits: list[TextEdit] = []


class WorkspaceEdit(Struct, rename="camel"):
    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[DocumentChange] | None = None


class DocumentSymbol(Struct, rename="camel"):
    """Older servers give a flat list, with `location` and `container_name`."""

    name: str
    kind: int
    range: Range | None = None
    selection_range: Range | None = None
    children: "list[DocumentSymbol] | None" = None
    location: Location | None = None
    container_name: str | None = None


class ServerDiagnostic(Struct):
    range: Range
    message: str
    severity: int | None = None
    code: int | str | None = None

    @property
    def summary(self) -> str:
        """Notes follow a blank line. They are long, and name other lines, which any edit moves."""
        return self.message.partition("\n\n")[0]


class Published(Struct):
    uri: str
    diagnostics: list[ServerDiagnostic]
    version: int | None = None


class DiagnosticReport(Struct):
    items: list[ServerDiagnostic] = []


def uri_of(path: str) -> str:
    return uris.from_fs_path(path) or path


def path_of(uri: str) -> str:
    """What is not a file keeps its address, which is within no folder."""
    path = uris.to_fs_path(uri)
    return os.path.realpath(path) if path and "\0" not in path else uri


def document(path: str) -> dict[str, Any]:
    return {"textDocument": {"uri": uri_of(path)}}


def at(path: str, position: Position) -> dict[str, Any]:
    return document(path) | {"position": {"line": position.line, "character": position.character}}


def split_lines(text: str) -> list[str]:
    """As LSP does, for which a lone CR ends a line too."""
    return _LINE.findall(text)


def width(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    lines, starts = split_lines(text), [0]
    for line in lines:
        starts.append(starts[-1] + len(line))

    def offset(position: Position) -> int:
        if not 0 <= position.line < len(lines):
            return len(text) if position.line > 0 else 0
        units = lines[position.line].rstrip("\r\n").encode("utf-16-le", "surrogatepass")
        before = units[: 2 * max(position.character, 0)]
        return starts[position.line] + len(before.decode("utf-16-le", "surrogatepass"))

    parts, done, last = list[str](), 0, None
    for edit in sorted(edits, key=lambda edit: edit.range):
        start, end = offset(edit.range.start), offset(edit.range.end)
        if edit == last and start < end:  # a file in two projects is renamed in both
            continue
        if not done <= start <= end:
            raise BatonError("The language server's edits overlap, so nothing changed")
        parts += (text[done:start], edit.new_text)
        done, last = end, edit
    return "".join(parts) + text[done:]
