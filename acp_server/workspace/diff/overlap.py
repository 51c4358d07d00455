"""Which later changes to a text fall on the lines of an earlier edit. All pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff.hunks import diff, reach


class _Region(NamedTuple):
    start: int
    end: int
    removed: bool  # lines were taken out here, so lines put in at its edge may be those


def changes_to_edits(edits: Iterable[tuple[str, str]], text: str, changes: Sequence[Hunk]) -> list[Hunk]:
    """Those `changes` to `text` that fall on one of `edits`, each an earlier text before and after.

    Lines that replaced an edit's own count as the edit's, so undoing and redoing it are both found.
    """
    lines, found = lines_of(text), set[int]()
    spans = [reach(change, lines) for change in changes]
    starts, ends = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))
    for before, after in edits:
        for region in _regions(before, after, text):
            near = range(bisect_left(ends, region.start), bisect_right(starts, region.end))
            found.update(n for n in near if _falls_on(changes[n], spans[n], region))
        if len(found) == len(changes):
            break
    return [changes[n] for n in sorted(found)]


def _falls_on(change: Hunk, span: tuple[int, int], region: _Region) -> bool:
    if region.removed and len(change.new) > len(change.old):
        return span[0] <= region.end and region.start <= span[1]
    start, end = span if change.old else (change.start, change.end)
    return start < region.end and region.start < end


def _regions(before: str, after: str, text: str) -> Iterable[_Region]:
    """Where the hunks from `before` to `after` stand in `text`."""
    lines, later = lines_of(after), diff(after, text)
    spans = [reach(change, lines) for change in later]
    starts, ends = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))
    shifts = [0, *accumulate(len(change.new) - len(change.old) for change in later)]
    for inverse in diff(after, before):
        own = _Region(*reach(inverse, lines), removed=not inverse.old)
        near = range(bisect_left(ends, own.start), bisect_right(starts, own.end))
        if on := [n for n in near if _falls_on(later[n], spans[n], own)]:
            first, last = on[0], on[-1]
            start = min(own.start, later[first].start) + shifts[first]
            end = max(own.end, later[last].end) + shifts[last + 1]
            yield _Region(start, end, own.removed or shifts[last + 1] < shifts[first])
        else:
            shift = shifts[bisect_right(later, own.start, key=lambda change: change.end)]
            yield _Region(own.start + shift, own.end + shift, own.removed)
