"""Diffs as hunks: finding them, moving them onto changed text, and applying them. All pure."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress, count, pairwise
from operator import ne
from typing import NamedTuple

from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff.matching import matching_lines


class _Gap(NamedTuple):
    """Between matching lines: `old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    def moved(self, by: int) -> "_Gap":
        return _Gap(self.start + by, self.end + by, self.new_start + by, self.new_end + by)

    def through(self, later: "_Gap") -> "_Gap":
        return _Gap(self.start, later.end, self.new_start, later.new_end)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def with_line_ends_of(other: str, text: str) -> str:
    """`text`, which has LF line ends, with CRLF if `other` has any."""
    return text.replace("\n", "\r\n") if "\r\n" in other else text


def has_mixed_line_ends(text: str) -> bool:
    return 0 < text.count("\r\n") < text.count("\n")


def diff(before: str, after: str) -> list[Hunk]:
    return [] if before == after else diff_lines(lines_of(before), lines_of(after))


def diff_lines(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """Lines added or removed among repeated ones could stand in several places. The place that they get
    depends only on the text around them, so two diffs of one text agree on a change that both hold."""
    # Most changes are small, and matching the common ends costs far less than the matcher does.
    shortest = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shortest)
    tail = min(next(compress(count(), map(ne, reversed(old), reversed(new))), shortest), shortest - head)
    left, right = range(head, len(old) - tail), range(head, len(new) - tail)
    matched = matching_lines(old, new, left, right) if left and right else []
    pairs = [(head - 1, head - 1), *matched, (left.stop, right.stop)]
    gaps = [
        _Gap(i + 1, next_i, j + 1, next_j)
        for (i, j), (next_i, next_j) in pairwise(pairs)
        if next_i - i > 1 or next_j - j > 1
    ]
    found: list[_Gap] = []
    for gap in _gathered(gaps, old, new):
        gap = _settled(gap, old, new)
        found.append(found.pop().through(gap) if found and _is_one_rewrite(found[-1], gap, old) else gap)
    return [
        Hunk(gap.start, tuple(old[gap.start : gap.end]), tuple(new[gap.new_start : gap.new_end]))
        for gap in found
    ]


def _slack(block: Sequence[str], lines: Sequence[str], start: int, end: int) -> tuple[int, int]:
    """How far up and down `block`, added or removed at `lines[start:end]`, can slide and give the same text."""
    up = down = 0
    while up < start and lines[start - up - 1] == block[(-up - 1) % len(block)]:
        up += 1
    while end + down < len(lines) and lines[end + down] == block[down % len(block)]:
        down += 1
    return up, down


def _gap_slack(gap: _Gap, old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    removed, added = old[gap.start : gap.end], new[gap.new_start : gap.new_end]
    return _slack(removed or added, old, gap.start, gap.end) if bool(removed) != bool(added) else (0, 0)


def _gathered(gaps: list[_Gap], old: Sequence[str], new: Sequence[str]) -> list[_Gap]:
    """Join gaps that can slide until they meet: they are one change, which the matcher happened to split."""
    gathered: list[_Gap] = []
    for gap in gaps:
        while gathered:
            apart = gap.start - gathered[-1].end
            down = min(_gap_slack(gathered[-1], old, new)[1], apart)
            if down + _gap_slack(gap, old, new)[0] < apart:
                break
            gap = _trimmed(gathered.pop().moved(down).through(gap.moved(down - apart)), old, new)
        if gap.start < gap.end or gap.new_start < gap.new_end:
            gathered.append(gap)
    return gathered


def _trimmed(gap: _Gap, old: Sequence[str], new: Sequence[str]) -> _Gap:
    start, end, new_start, new_end = gap
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return _Gap(start, end, new_start, new_end)


def _settled(gap: _Gap, old: Sequence[str], new: Sequence[str]) -> _Gap:
    """Slide a gap to where it reads best: starting at the least indent and ending in a blank line.

    The lowest such place wins.
    """
    up, down = _gap_slack(gap, old, new)
    if not up and not down:
        return gap
    block = old[gap.start : gap.end] or new[gap.new_start : gap.new_end]

    def merit(by: int) -> tuple[bool, int, int]:
        first, last = block[by % len(block)], block[(by - 1) % len(block)]
        return last.isspace() or first.isspace(), len(first.lstrip(" \t")) - len(first), by

    return gap.moved(max(range(max(-up, down - len(block)), down + 1), key=merit))


def _is_one_rewrite(first: _Gap, second: _Gap, old: Sequence[str]) -> bool:
    """Whether two replacements should be one hunk, as when only a blank line or a brace lies between them."""
    return (
        second.start - first.end == 1
        and all(gap.start < gap.end and gap.new_start < gap.new_end for gap in (first, second))
        and not any(map(str.isalnum, old[first.end]))
    )


def reach(hunk: Hunk, lines: Sequence[str]) -> tuple[int, int]:
    """The start and end of the `lines` over which the hunk could stand to the same effect."""
    if bool(hunk.old) == bool(hunk.new):
        return hunk.start, hunk.end
    up, down = _slack(hunk.old or hunk.new, lines, hunk.start, hunk.end)
    return hunk.start - up, hunk.end + down


def distance(one: str, other: str) -> int:
    """How many lines differ."""
    return sum(len(hunk.old) + len(hunk.new) for hunk in diff(one, other))


def apply(text: str, hunks: Iterable[Hunk]) -> str:
    """`text` may have CRLF: new lines then end as their neighbour does, and no other byte changes."""
    lines = lines_of(text)
    parts: list[str] = []
    position = 0
    for hunk in sorted(hunks, key=lambda hunk: hunk.start):
        nearest = min(hunk.start, len(lines) - 1)
        ended = [line for line in lines[max(nearest - 1, 0) : nearest + 1] if line.endswith("\n")]
        new = "".join(hunk.new)
        parts += lines[position : hunk.start]
        parts.append(new.replace("\n", "\r\n") if ended and ended[-1].endswith("\r\n") else new)
        position = hunk.end
    return "".join(parts + lines[position:])


def move_past(hunks: Iterable[Hunk], changes: Sequence[Hunk]) -> list[Hunk | None]:
    """Each hunk as it stands after `changes` to the same text, or None where they touch its lines."""
    ends = [change.end for change in changes]
    shifts = [0, *accumulate(len(change.new) - len(change.old) for change in changes)]

    def moved(hunk: Hunk) -> Hunk | None:
        index = bisect_left(ends, hunk.start)
        while index < len(changes) and (change := changes[index]).start <= hunk.end:
            if clash(hunk, change):
                return None
            if change.end > hunk.start:
                break
            index += 1
        return Hunk(hunk.start + shifts[index], hunk.old, hunk.new)

    return [moved(hunk) for hunk in hunks]


def clash(one: Hunk, other: Hunk) -> bool:
    """Whether `one` cannot be applied after `other`, a change to the same text."""
    if not one.old and not other.old:
        return one.start == other.start
    # A change that adds lines right there may hold these very lines, which would then be there twice.
    if not one.old and len(other.new) > len(other.old) and one.start in (other.start, other.end):
        return True
    if one.start < other.end and other.start < one.end:
        return True
    # They are only adjacent. That conflicts if the first has no final newline, as the two lines would join.
    first, second = (one, other) if one.end <= other.start else (other, one)
    return first.end == second.start and bool(first.new) and not first.new[-1].endswith("\n")


def rebase(hunks: Iterable[Hunk], base: str, current: str) -> list[Hunk | None]:
    """Hunks against `base` as hunks against `current`; None marks a conflict."""
    return _rebased(list(hunks), diff(base, current), base)


def _rebased(hunks: list[Hunk], changes: list[Hunk], base: str) -> list[Hunk | None]:
    if not changes:
        return list(hunks)
    lines = lines_of(base)
    reaches = [reach(change, lines) for change in changes]
    ends = list(accumulate((end for _, end in reaches), max))

    def within(start: int, end: int) -> list[Hunk]:
        return changes[bisect_left(ends, start) : bisect_right(reaches, end, key=lambda span: span[0])]

    def may_be_made(hunk: Hunk) -> bool:
        """Typing beside a block that resembles its neighbour can move it by as much as its length."""
        (start, end), size = reach(hunk, lines), len(hunk.old or hunk.new)
        return _holds(within(start - size, end + size), hunk) or any(
            _holds([hunk], change) for change in within(start, end)
        )

    moved = move_past(hunks, changes)
    if None in moved:
        moved = move_past(hunks, _slid_clear(changes, hunks, lines))
    return [None if may_be_made(hunk) else to for hunk, to in zip(hunks, moved, strict=True)]


def _slid_clear(changes: Sequence[Hunk], hunks: Sequence[Hunk], lines: Sequence[str]) -> list[Hunk]:
    """The same changes, with added blocks moved out of the hunks where the text allows it.

    A block that was pasted beside one like it could stand anywhere in that one, and the diff may have put it
    in the middle of a hunk whose lines are all still there.
    """
    slid = list(changes)
    for index, change in enumerate(changes):
        if change.old or not any(hunk.start < change.start < hunk.end for hunk in hunks):
            continue
        first, last = reach(change, lines)
        first = max(first, slid[index - 1].end + 1) if index else first
        last = min(last, changes[index + 1].start - 1) if changes[index + 1 :] else last
        near = [hunk for hunk in hunks if hunk.start <= last and first <= hunk.end]
        for start in sorted({edge for hunk in near for edge in (hunk.start, hunk.end)}, reverse=True):
            turn = (start - change.start) % len(change.new)
            there = Hunk(start, (), change.new[turn:] + change.new[:turn])
            if first <= start <= last and not any(clash(hunk, there) for hunk in near):
                slid[index] = there
                break
    return slid


def _holds(changes: Sequence[Hunk], part: Hunk) -> bool:
    """Whether `part` only adds or only removes lines, and `changes` do that too, among other things."""
    if part.old and part.new:
        return False
    found = Counter(line for change in changes for line in (change.old if part.old else change.new))
    block = part.old or part.new
    return Counter([line for line in block if not line.isspace()] or block) <= found


def merge(before: str, after: str, onto: str) -> list[tuple[Hunk, Hunk | None]]:
    """Each hunk from `before` to `after` that `onto` lacks, and its place there; None marks a conflict."""
    theirs = diff(before, onto)
    made = set(theirs)
    wanted = [hunk for hunk in diff(before, after) if hunk not in made]
    return list(zip(wanted, _rebased(wanted, theirs, before), strict=True))


def carry_over(before: str, after: str, onto: str) -> tuple[str, int]:
    """`onto` with the change from `before` to `after`, and how many hunks were left out as conflicts."""
    if onto in (before, after):
        return after, 0
    moved = [to for _, to in merge(before, after, onto)]
    return apply(onto, filter(None, moved)), moved.count(None)


def unified(hunk: Hunk, base: Sequence[str] = (), context: int = 3) -> str:
    """One hunk in diff notation, between lines of `base` if that is given."""
    return _between(
        hunk, base[max(hunk.start - context, 0) : hunk.start], base[hunk.end : hunk.end + context]
    )


def _between(hunk: Hunk, above: Sequence[str], below: Sequence[str], shift: int = 0) -> str:
    """`shift` is how many lines the hunks before it have added."""

    def lines_from(start: int, own: Sequence[str]) -> str:
        size = len(above) + len(own) + len(below)
        return f"{start - len(above) + (1 if size else 0)},{size}"  # an empty range names the line before

    rows = [f"@@ -{lines_from(hunk.start, hunk.old)} +{lines_from(hunk.start + shift, hunk.new)} @@\n"]
    for sign, lines in ((" ", above), ("-", hunk.old), ("+", hunk.new), (" ", below)):
        rows += (
            sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
            for line in lines
        )
    return "".join(rows)


def unified_text(before: str, after: str, context: int = 3) -> str:
    """All hunks of a change. Lines between two close hunks are shown once, with the first."""
    base, found = lines_of(before), diff(before, after)
    parts, shown_to, shift = [], 0, 0
    for hunk, limit in zip(found, [*(hunk.start for hunk in found[1:]), len(base)], strict=False):
        first, shown_to = max(hunk.start - context, shown_to), min(hunk.end + context, limit)
        parts.append(_between(hunk, base[first : hunk.start], base[hunk.end : shown_to], shift))
        shift += len(hunk.new) - len(hunk.old)
    return "".join(parts)
