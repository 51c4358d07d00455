"""Our copy of each open document.

pygls' own copy is not used: it ends lines at form feeds and U+2028, where editors do not, and it splits
the whole text again for every keystroke.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.uris import to_fs_path

from acp_server.agent.door.buffers import editor_readings
from acp_server.concurrency import Signal
from acp_server.errors import BatonError
from acp_server.text import BOM
from acp_server.workspace.diff.hunks import with_lf
from acp_server.workspace.files import disk

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def path_of(uri: str) -> str | None:
    """The path as the editor spells it; None for what is not a local file."""
    with suppress(ValueError):
        if urlsplit(uri).scheme == "file" and "\0" not in unquote(uri):
            # No file's address has a query or a fragment, and some editors leave these characters bare.
            path = to_fs_path(uri.replace("#", "%23").replace("?", "%3F"))
            return path[0].upper() + path[1:] if path else None  # a drive letter, as Windows gives it
    return None


def real_path_of(uri: str) -> str | None:
    path = path_of(uri)
    return os.path.realpath(path) if path else None


def uri_of(path: str) -> str:
    return Path(path).as_uri()


def saved_text(path: str) -> str | None:
    """None for a file that is missing, binary or too large."""
    try:
        file = disk.read_text(path)
    except BatonError:
        return None
    return with_lf(file.text) if file else None


def _shows_saved(path: str, text: str) -> bool:
    """Whether `text` is the file on disk, if only as an editor that misreads its bytes would show it."""
    try:
        file = disk.read_text(path)
    except BatonError:
        return False
    readings = editor_readings(file) if file else []
    # VS Code also ends a line at a lone CR.
    return any(text in (reading, reading.replace("\r", "\n")) for reading in readings)


def bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def width(line: str, encoding: str) -> int:
    """The column of a line's end."""
    codec, size = _CODECS[encoding]
    return len(bare(line).encode(codec)) // size


def _index(line: str, column: int, encoding: str) -> int:
    codec, size = _CODECS[encoding]
    return len(bare(line).encode(codec)[: column * size].decode(codec, "ignore"))


class Splice(NamedTuple):
    """What one change did to the lines."""

    start: int
    old: list[str]
    new: list[str]


class Document:
    def __init__(self, uri: str, path: str, version: int, text: str, encoding: str) -> None:
        self.uri, self.path, self.version, self.encoding = uri, path, version, encoding
        self.changed = Signal()
        self.lost = False  # a change could not be read, so this copy may be wrong
        self._text: str | None = None
        self._replace(text)
        # Neovim shows an empty file as one empty line.
        is_saved = _shows_saved(path, self.text) or (self.text in ("", "\n") and not saved_text(path))
        self._saved = self.text if is_saved else saved_text(path)
        self.unsaved = self._saved != self.text  # may be true for a moment too long; see `check_saved`

    @property
    def text(self) -> str:
        """With LF line ends and no BOM."""
        if self._text is None:
            self._text = with_lf("".join(self.lines)).removeprefix(BOM)
        return self._text

    @property
    def crlf_lines(self) -> int:
        return "".join(self.lines).count("\r\n")

    def change(self, change: types.TextDocumentContentChangeEvent) -> Splice:
        self.unsaved, self._text = True, None
        if not isinstance(change, types.TextDocumentContentChangePartial):
            old, self.lost = self.lines, False
            self._replace(change.text)
            return Splice(0, old, self.lines.copy())
        (first, head), (last, tail) = sorted(
            (self._locate(change.range.start), self._locate(change.range.end))
        )
        old = self.lines[first : last + 1]
        new = self._split(self._line(first)[:head] + change.text + self._line(last)[tail:])
        self.lines[first : last + 1] = new
        return Splice(first, old, new)

    def between(self, span: types.Range) -> str:
        (first, head), (last, tail) = sorted((self._locate(span.start), self._locate(span.end)))
        return with_lf(("".join(self.lines[first:last]) + self._line(last)[:tail])[head:])

    def mark_saved(self) -> None:
        self._saved, self.unsaved = self.text, self.lost

    def check_saved(self) -> None:
        """LSP does not say when an undo or a reload leaves a buffer with no changes of its own."""
        if self.unsaved and (self.text == self._saved or _shows_saved(self.path, self.text)):
            self.mark_saved()

    def _replace(self, text: str) -> None:
        self.newline = "\r" if "\r" in text and "\n" not in text else "\n"
        self.lines = self._split(text)
        self._text = None

    def _split(self, text: str) -> list[str]:
        return StringIO(text, newline="" if self.newline == "\r" else "\n").readlines()

    def _line(self, number: int) -> str:
        return self.lines[number] if number < len(self.lines) else ""

    def _locate(self, position: types.Position) -> tuple[int, int]:
        lines = self.lines
        if position.line < len(lines):
            return position.line, _index(lines[position.line], position.character, self.encoding)
        if lines and not lines[-1].endswith(("\n", self.newline)):
            return len(lines) - 1, len(lines[-1])
        return len(lines), 0


class Documents:
    def __init__(self) -> None:
        self.by_uri: dict[str, Document] = {}

    def __iter__(self) -> Iterator[Document]:
        return iter(self.by_uri.values())

    def at(self, path: str) -> Document | None:
        """A file can be open twice, once through a link; the copy with changes is the one that counts."""
        return max((one for one in self if one.path == path), key=lambda one: one.unsaved, default=None)
