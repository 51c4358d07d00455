"""One proposed change beside the lines that are there now, and the user's own version of it.

A version is stored as whole texts beside its answer. The plan stays as the model made it, so to all else the
user's part is like typing that came after the hunk.
"""

import os
from contextlib import suppress
from typing import NamedTuple

from acp_server.agent.edits.applying import after_landed, place
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.errors import BatonError
from acp_server.events import UserVersion
from acp_server.plans import Create, Edit, Hunk
from acp_server.text import digest, lines_of
from acp_server.workspace.diff import hunks
from acp_server.workspace.diff.conflicts import both_sides
from acp_server.workspace.files.holders import Files

_MINE, _BETWEEN, _BATONS = "<<<<<<< mine\n", "=======\n", ">>>>>>> Baton's\n"


class Sides(NamedTuple):
    """`mine` are the lines of `text` from `start` on that `proposed` would replace."""

    path: str
    text: str | None  # the whole file as it is now; None where there is none
    start: int
    mine: str
    proposed: str
    conflict: bool

    @property
    def to_edit(self) -> str:
        """The text for the user to edit. A conflict has both sides, between the markers that editors know from git."""
        if not self.conflict:
            return self.proposed
        mine, batons = (
            one if one.endswith("\n") or not one else f"{one}\n" for one in (self.mine, self.proposed)
        )
        return f"{_MINE}{mine}{_BETWEEN}{batons}{_BATONS}"

    @property
    def file_name(self) -> str:
        """A name for the file that holds `to_edit`.

        With the real suffix, a formatter would take the excerpt for a whole file, and dedent it.
        """
        return os.path.basename(self.path) + ("" if self.text is None else ".hunk")

    def is_unsettled(self, typed: str) -> bool:
        return self.conflict and not {_MINE, _BATONS}.isdisjoint(lines_of(f"{typed}\n"))

    def whole(self, part: str) -> str:
        own, new = (tuple(lines_of(one)) for one in (self.mine, part))
        return hunks.apply(self.text or "", [Hunk(self.start, own, new)])

    def as_lines(self, typed: str) -> str:
        """Add the final line end that text from an input box may lack."""
        typed = hunks.with_lf(typed)
        last = self.proposed or self.mine
        ends = last.endswith("\n") or not self.whole(self.proposed).endswith(self.proposed)
        return f"{typed}\n" if typed and ends and not typed.endswith("\n") else typed


def waiting_text(review: Review, number: int) -> Edit | Create:
    """The item, if it is text that can still be edited or redone."""
    approval = review.approval
    if number not in review.undecided:
        reason = "it is already answered" if number in review.decisions else f"it has {len(approval.items)}"
        raise BatonError(f"Approval {approval.id} has no such hunk waiting", reason, "choose one that waits")
    if not isinstance(item := approval.items[number], Edit | Create):
        raise BatonError(
            "This has no text to change", "it is no hunk or new file", "accept or reject it", "usage"
        )
    if approval.drafted:
        advice = "accept it, and change it in the draft's review"
        raise BatonError("This cannot be changed yet", "it is on its way into a draft", advice, "usage")
    return item


async def sides(files: Files, session: Session, review: Review, number: int) -> Sides:
    item = waiting_text(review, number)
    snapshot = await files.read(item.path)
    if isinstance(item, Create):
        text = snapshot.text if snapshot else None
        return Sides(item.path, text, 0, text or "", hunks.with_lf(item.text), conflict=text is not None)
    if snapshot is None:
        raise BatonError("The file is gone", f"{item.path} no longer exists", "reject its hunks")
    return sides_in(review, number, await session.text(item.base), snapshot.text)


async def conflicts(files: Files, session: Session, review: Review, among: list[int]) -> dict[int, Sides]:
    """Those waiting items that cannot land as they are, but that the user can settle."""
    by_path: dict[str, list[int]] = {}
    for number in () if review.approval.drafted else among:
        if isinstance(item := review.approval.items[number], Edit | Create):
            by_path.setdefault(item.path, []).append(number)
    found: dict[int, Sides] = {}
    for path, numbers in by_path.items():
        with suppress(BatonError, OSError):  # accepting it says what is wrong
            if (snapshot := await files.read(path)) is None:
                continue
            if isinstance(first := review.approval.items[numbers[0]], Edit):
                base = await session.text(first.base)
                placed = place(review, numbers, base, snapshot.text)
                found |= {n: sides_in(review, n, base, snapshot.text) for n in numbers if not placed[n]}
            else:
                found[numbers[0]] = await sides(files, session, review, numbers[0])
    return found


def sides_in(review: Review, number: int, base: str, text: str) -> Sides:
    """Both sides of a hunk, given the text that it was proposed against and the present one."""
    item = review.approval.items[number]
    assert isinstance(item, Edit)
    if hunk := place(review, [number], base, text)[number]:
        return Sides(item.path, text, hunk.start, "".join(hunk.old), "".join(hunk.new), conflict=False)
    known, (hunk,) = after_landed(review, item.path, base, [number])
    known, hunk = (known, hunk) if hunk else (base, item.hunk)
    ((both, _),) = both_sides(known, [hunk], text)
    return Sides(item.path, text, both.start, "".join(both.old), "".join(both.new), conflict=True)


def to_store(found: Sides, text: str) -> tuple[UserVersion, dict[str, str]]:
    proposed, after = found.whole(found.proposed), found.whole(text)
    texts = {digest(one): one for one in (found.text or "", proposed, after)}
    before = "" if found.text is None else digest(found.text)
    return UserVersion(found.path, before, digest(proposed), digest(after)), texts
