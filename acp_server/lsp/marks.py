"""Waiting hunks at their places in a file's present text. All pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from acp_server.agent.door.core import Review, Session
from acp_server.agent.door.views import hunks
from acp_server.plans import Hunk
from acp_server.workspace.diff.hunks import diff, move_past


@dataclass(frozen=True, eq=False)
class Waiting:
    """An approval that waits. The reference to its session keeps that session up to date."""

    session: Session
    review: Review
    title: str  # of the session
    undecided: tuple[int, ...]
    by_path: Mapping[str, Sequence[int]]  # the undecided hunks of each file
    bases: Mapping[str, str]  # the text that each file's hunks were proposed against
    changes: int  # how many results and revisions it has had

    @property
    def id(self) -> str:
        return self.review.approval.id


class Mark(NamedTuple):
    waiting: Waiting
    number: int
    hunk: Hunk  # where it stands now
    conflict: bool


def place(waiting: Waiting, path: str, text: str) -> list[Mark]:
    """Place hunks exactly as the engine would if they were accepted now."""
    numbers, base = waiting.by_path[path], waiting.bases[path]
    placed = hunks.place(waiting.review, numbers, base, text)
    changes = [] if all(placed.values()) else diff(base, text)
    return [
        Mark(waiting, number, placed[number] or _near(edit.hunk, changes), placed[number] is None)
        for number, edit in hunks.edits_of(waiting.review, numbers).items()
    ]


def shift(marks: Sequence[Mark], changes: Sequence[Hunk]) -> list[Mark]:
    """A quick estimate after a keystroke. Only `place` sees that an undo has ended a conflict."""
    moved = move_past((mark.hunk for mark in marks), changes)
    return [
        Mark(mark.waiting, mark.number, hunk or _near(mark.hunk, changes), mark.conflict or hunk is None)
        for mark, hunk in zip(marks, moved, strict=True)
    ]


def _near(hunk: Hunk, changes: Sequence[Hunk]) -> Hunk:
    """A conflict is shown on the lines that took the place of its own."""
    offset = 0
    for change in changes:
        if change.start >= hunk.start:
            break
        within = min(hunk.start - change.start, len(change.old))
        offset += len(change.new) - within if change.end <= hunk.start else min(len(change.new) - within, 0)
    return Hunk(hunk.start + offset, hunk.old, hunk.new)


def span(hunk: Hunk, line_count: int) -> tuple[int, int]:
    """The first and last line that a hunk is shown on. An insertion takes the line after it, if there is one."""
    last = max(line_count - 1, 0)
    return min(hunk.start, last), min(max(hunk.end - 1, hunk.start), last)
