"""What is shown on which lines of which file, kept in step with answers, typing and the disk."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acp_server import watching
from acp_server.agent.door.findings import Pin
from acp_server.concurrency import Tasks
from acp_server.events import Finding
from acp_server.lsp import marks
from acp_server.lsp.documents import Document, Documents, Splice, saved_text
from acp_server.lsp.folders import Folders
from acp_server.lsp.marks import Mark, Waiting
from acp_server.plans import Hunk
from acp_server.text import BOM, lines_of
from acp_server.workspace.diff.hunks import diff_lines, with_lf


class Note(NamedTuple):
    """Something to read, attached to a line: a reply, or an approval in full."""

    line: int
    title: str
    markdown: str
    file: str  # where it is saved


@dataclass
class FileAnnotations:
    """All that one file shows."""

    uri: str
    version: int | None
    lines: Sequence[str]
    marks: list[Mark] = field(default_factory=list)
    note: Note | None = None
    findings: list[tuple[int, Finding]] = field(default_factory=list)  # each with its present line


class Annotations:
    def __init__(
        self,
        documents: Documents,
        folders: Folders,
        tasks: Tasks,
        publish: Callable[[str, FileAnnotations], None],
        saved: Callable[[], None],
    ) -> None:
        """`saved` is called when a watched file has changed on disk."""
        self._saved = saved
        self._documents, self._folders, self._tasks, self._publish = documents, folders, tasks, publish
        self.waiting: dict[str, Waiting] = {}
        self.files: dict[str, FileAnnotations] = {}
        self._pins: dict[str, list[Pin]] = {}
        self._stamps: dict[str, watching.Stamp] = {}
        self._watched: set[str] = set()
        self._watching: asyncio.Task[None] | None = None

    def show(self, waiting: dict[str, Waiting]) -> None:
        changed = set(waiting.values()) ^ set(self.waiting.values())
        self.waiting = waiting
        for path in sorted({path for one in changed for path in one.by_path}):
            self._redraw(path)
        self._watch()

    def set_pins(self, pins: Sequence[Pin]) -> None:
        old, self._pins = self._pins, {}
        for pin in pins:
            self._pins.setdefault(pin.finding.path, []).append(pin)
        for path in sorted({*old, *self._pins}):
            self._redraw(path)
        self._watch()

    def redraw(self, path: str) -> None:
        """Work the file's marks out afresh, if it has any."""
        if path in self.files:
            self._redraw(path)
            self._watch()

    def set_note(self, path: str, note: Note | None) -> None:
        self.files.setdefault(path, FileAnnotations(self._folders.uri_for(path), None, ())).note = note
        self.redraw(path)

    def typed(self, document: Document, splices: Sequence[Splice]) -> None:
        file = self.files.get(document.path)
        if file is None or file.uri != document.uri:
            return
        before = file.marks, file.note
        for start, old, new in splices:
            changes = [Hunk(start + one.start, one.old, one.new) for one in diff_lines(old, new)]
            file.marks = marks.shift(file.marks, changes)
            if note := file.note:
                above = sum(len(one.new) - len(one.old) for one in changes if one.end <= note.line)
                file.note = note._replace(line=note.line + above)
        file.version, file.lines = document.version, document.lines
        if (file.marks, file.note) != before:
            self._publish(document.path, file)

    def _redraw(self, path: str) -> None:
        here = [one for one in self.waiting.values() if path in one.by_path]
        document, old = self._documents.at(path), self.files.pop(path, None)
        self._stamps.pop(path, None)
        if document:
            text, file = document.text, FileAnnotations(document.uri, document.version, document.lines)
            file.note = old.note if old else None
        else:
            if is_shown := bool(here or path in self._pins):
                self._stamps[path] = watching.stamp(path)
            text = (saved_text(path) or "") if is_shown else ""
            file = FileAnnotations(self._folders.uri_for(path), None, lines_of(text))
        file.marks = [mark for one in here for mark in marks.place(one, path, text)]
        file.marks.sort(key=lambda mark: mark.hunk.start)
        placed = ((pin.line_in(with_lf(text).removeprefix(BOM)), pin) for pin in self._pins.get(path, ()))
        file.findings = [(line, pin.finding) for line, pin in placed if line is not None]
        if file.marks or file.note or path in self._pins:
            self.files[path] = file
        self._publish(path, file)

    def _changed(self, path: str) -> None:
        self.redraw(path)
        self._saved()

    def _watch(self) -> None:
        if self._watched != self._stamps.keys():
            self._watched = set(self._stamps)
            if self._watching:
                self._watching.cancel()
            self._watching = (
                self._tasks.start(watching.watch(self._stamps, self._changed)) if self._stamps else None
            )
