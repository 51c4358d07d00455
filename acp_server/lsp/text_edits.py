"""Hunks as LSP text edits, and telling from a document's text whether they were made. All pure."""

from collections.abc import Iterable, Sequence

from lsprotocol.types import Position, Range, TextEdit

from acp_server.lsp.documents import Document, bare, width
from acp_server.plans import Hunk
from acp_server.text import BOM
from acp_server.workspace.diff.hunks import apply, distance


def text_edits(document: Document, hunks: Sequence[Hunk]) -> list[TextEdit]:
    lines, encoding = document.lines, document.encoding
    if document.newline == "\r":  # the engine sees such a file as one line
        return [TextEdit(Range(Position(0, 0), Position(len(lines), 0)), apply(document.text, hunks))]

    def end_of(line: int) -> Position:
        return Position(line, width(lines[line], encoding))

    edits = []
    for hunk in _joined(hunks):
        start, end, text = Position(hunk.start, 0), Position(hunk.end, 0), "".join(hunk.new)
        if hunk.start == 0 and lines and lines[0].startswith(BOM):
            start = Position(0, width(BOM, encoding))
            end = max(start, end)
        # Neovim has no position after the last line end, so an edit there stops short of it where it can.
        if lines and hunk.end == len(lines):
            if not lines[-1].endswith("\n"):
                end = end_of(hunk.end - 1)
            elif hunk.old and text.endswith("\n"):
                end, text = end_of(hunk.end - 1), bare(text)
            elif hunk.start and (text.endswith("\n") or not text):
                start, end, text = end_of(hunk.start - 1), end_of(hunk.end - 1), f"\n{text}"[:-1]
        # New lines end as their neighbour does, since a file may mix the two.
        near = [line for line in lines[max(hunk.start - 2, 0) : hunk.start + 1] if line.endswith("\n")]
        ending = "\r\n" if near and near[-1].endswith("\r\n") else "\n"
        edits.append(TextEdit(Range(start, end), text.replace("\n", ending)))
    return edits


def _joined(hunks: Iterable[Hunk]) -> list[Hunk]:
    """Editors disagree on the order of edits that touch."""
    joined: list[Hunk] = []
    for hunk in sorted(hunks, key=lambda hunk: hunk.start):
        if joined and (last := joined[-1]).end == hunk.start:
            joined[-1] = Hunk(last.start, last.old + hunk.old, last.new + hunk.new)
        else:
            joined.append(hunk)
    return joined


def shows(text: str, before: str, after: str) -> bool:
    """Whether `text` came from `after` rather than `before`, when typing was reported with our edit."""
    return text == after or distance(after, text) < distance(before, text)
