"""Going through an approval one hunk at a time.

A key only marks a hunk, and the marks are sent together, so the user can go back on any of them.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace
from rich.text import Text

from acp_server.agent.door.approvals import Answer, Sides
from acp_server.agent.door.core import Review
from acp_server.agent.door.views.approval import (
    can_be_redone,
    card_of,
    is_editable,
    item_text,
    item_warnings,
    shown_items,
)
from acp_server.plans import Edit, FileItem, Hunk
from acp_server.terminal import approval_rows, styles
from acp_server.terminal.styles import ACCENT, BAD, BOLD, DIM, GOOD, WARNING, line
from acp_server.text import lines_of, plural

_TITLE = f"{WARNING} {BOLD}"


class HunkReview:
    def __init__(self, review: Review, diffs: Mapping[int, str], root: str) -> None:
        self.review, self._diffs, self._root = review, diffs, root
        self._card, self._items = card_of(review.approval), shown_items(review.approval)
        self.number: int | None = None  # the hunk on show; None past the last
        self.conflicts: dict[int, Sides] = {}
        self.typing: Literal["reason", "comment"] | None = None
        self.redoing: set[int] = set()
        self._marks: dict[int, Answer] = {}
        self._scrolled = 0
        self._revisions = len(review.revisions)

    @property
    def marks(self) -> dict[int, Answer]:
        """The answers marked so far. A hunk that was redone since loses its mark, which was for the old text."""
        for number, _, _ in self.review.revisions[self._revisions :]:
            self._marks.pop(number, None)
        self._revisions = len(self.review.revisions)
        return {number: mark for number, mark in self._marks.items() if number not in self.review.decisions}

    @property
    def unmarked(self) -> list[int]:
        marks = self.marks
        return [number for number in self.review.undecided if number not in marks]

    def show(self, number: int | None) -> None:
        self.number, self._scrolled, self.typing = number, 0, None

    def step(self, by: int) -> None:
        places = [*self.review.undecided, None]
        at = places.index(self.number) if self.number in places else 0
        self.show(places[min(max(at + by, 0), len(places) - 1)])

    def scroll(self, by: int) -> None:
        self._scrolled = max(self._scrolled + by, 0)

    def mark(self, answer: Answer, *, whole_file: bool = False, number: int | None = None) -> None:
        """Mark an answer, and move to the next hunk without one. A conflict is never accepted along with its file."""
        if (number := self.number if number is None else number) is None:
            return
        unmarked = self.unmarked
        others = (n for n in unmarked if whole_file and self._item(n).path == self._item(number).path)
        for one in (number, *(n for n in others if not (answer.accept and n in self.conflicts))):
            self._marks[one] = answer
        unmarked = self.unmarked
        self.show(next((one for one in (*(n for n in unmarked if n > number), *unmarked)), None))

    def take_answers(self) -> list[Answer]:
        """Hunks that were marked alike are one answer, so that those of a file land together."""
        alike: dict[Answer, list[int]] = {}
        for number, mark in sorted(self.marks.items()):
            alike.setdefault(replace(mark, items=(number,)) if mark.version else mark, []).append(number)
        return [replace(mark, items=tuple(numbers)) for mark, numbers in alike.items()]

    def tally(self) -> str:
        marks = list(self.marks.values())
        accepted = sum(mark.accept for mark in marks)
        yes, no = ("keep", "revert") if self._card.is_applied else ("accept", "reject")
        counts = {f"to {yes}": accepted, f"to {no}": len(marks) - accepted, "left": len(self.unmarked)}
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count)

    @property
    def in_sight(self) -> list[int]:
        """The waiting hunks of the file on show."""
        path = None if self.number is None else self._item(self.number).path
        return [number for number in self.review.undecided if self._item(number).path == path]

    def _item(self, number: int) -> FileItem:
        item = self._items[number]
        assert isinstance(item, FileItem)
        return item

    def subject(self, width: int) -> list[Text]:
        if (number := self.number) is None:
            return []
        rows = approval_rows.heading(self._item(number), self._root, width)
        for warning in item_warnings(self.review.approval, number):
            rows += styles.notice(warning, width, "warning")
        conflict, mark = self.conflicts.get(number), self.marks.get(number)
        if mark and mark.version:
            item = self.review.approval.items[number]
            start = conflict.start if conflict else item.hunk.start if isinstance(item, Edit) else 0
            own = Hunk(start, tuple(lines_of(mark.version.replaces)), tuple(lines_of(mark.version.text)))
            return rows + approval_rows.diff(item_text(Edit("", "", own)), width)
        if conflict:
            return rows + approval_rows.side_by_side(conflict, width)
        return rows + approval_rows.diff(self._diffs[number], width)

    def rows(self, width: int, height: int) -> list[Text]:
        if self.number in self.review.decisions:  # moving on here, no key answers unseen
            self.show(next(iter(self.unmarked), None))
        number, total = self.number, len(self._items)
        title = "Send these answers?" if number is None else f"Hunk {number + 1} of {total}"
        head = styles.wrap(
            line((title, _TITLE), self._state(), (f"  {self.tally()}", DIM)), width, ("? ", _TITLE)
        )
        head += (row for one in self.review.approval.warnings for row in styles.notice(one, width, "warning"))
        foot = _key_rows(self.offered(), width)
        body, room = self.subject(width), max(height - len(head) - len(foot) - 2, 2)
        if len(body) > room:
            self._scrolled = min(self._scrolled, len(body) - room)
            body = [body[0], *styles.clipped(body[1 + self._scrolled :], room - 1, " (↑↓ scroll)")]
        return [Text(), *head, *body, Text(), *foot]

    def _state(self) -> styles.Part:
        if self.number in self.redoing:
            return "  being redone…", ACCENT
        if self.number is not None and (mark := self.marks.get(self.number)):
            yes, no = ("keep", "revert") if self._card.is_applied else ("accept", "reject")
            return (
                (f"  ✓ {'your version' if mark.version else yes}", GOOD)
                if mark.accept
                else (f"  ✗ {no}", BAD)
            )
        return ("  conflict: you changed these lines too", BAD) if self.number in self.conflicts else ""

    def offered(self) -> list[tuple[str, str]]:
        """The keys that work now, and what each does."""
        number, approval = self.number, self.review.approval
        if self.typing:
            return [("Enter", "send" if self.typing == "comment" else "mark"), ("Esc", "back")]
        found: list[tuple[str, str]] = []
        if number is not None:
            yes, no = ("keep", "revert") if self._card.is_applied else ("accept", "reject")
            if number in self.conflicts and not self._card.is_applied:
                found += ("m", "keep mine"), ("b", "take Baton's")
            else:
                found += ("y", yes), ("n", no), ("Y/N", "file"), ("r", f"{no}, saying why")
            if is_editable(approval, number):
                found.append(("e", "edit"))
            if can_be_redone(approval, number) and number not in self.conflicts:
                found.append(("c", "comment"))
        found.append(("←", "back") if number is None else ("←/→", "move"))
        if marks := self.marks:
            found.append(("Enter", f"send {plural(len(marks), 'answer')}"))
        return [*found, ("Esc", "menu")]


def _key_rows(keys: list[tuple[str, str]], width: int) -> list[Text]:
    """A key stays on one row with what it does."""
    rows = [Text()]
    for key, what in keys:
        entry = line("  ", (key, f"{ACCENT} {BOLD}"), (f" {what}", DIM))
        if rows[-1] and rows[-1].cell_len + entry.cell_len > width:
            rows.append(Text())
        rows[-1].append_text(entry)
    return rows
