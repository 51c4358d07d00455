"""Hunks that conflict with the user's changes, restated as their lines beside ours. All pure."""

from collections.abc import Sequence

from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff import hunks


def both_sides(base: str, lost: Sequence[Hunk], text: str) -> list[tuple[Hunk, list[Hunk]]]:
    """Hunks against `text` that would put the `lost` hunks of `base` in place of what the user wrote there.

    Each comes with the lost hunks that it stands for: one change of the user's can cover several.
    """
    old, now, changes = lines_of(base), lines_of(text), hunks.diff(base, text)
    groups: list[tuple[list[Hunk], set[Hunk]]] = []
    for hunk in lost:
        clashing = {change for change in changes if hunks.clash(hunk, change)}
        if groups and not clashing.isdisjoint(groups[-1][1]):
            groups[-1] = [*groups[-1][0], hunk], groups[-1][1] | clashing
        else:
            groups.append(([hunk], clashing))
    found = []
    for ours, theirs in groups:
        start, end = min(one.start for one in (*ours, *theirs)), max(one.end for one in (*ours, *theirs))
        first = start + _growth([one for one in changes if one.end <= start and one not in theirs])
        mine = now[first : first + end - start + _growth([*theirs])]
        moved = (Hunk(one.start - start, one.old, one.new) for one in ours)
        batons = lines_of(hunks.apply("".join(old[start:end]), moved))
        found.append((Hunk(first, tuple(mine), tuple(batons)), ours))
    return found


def to_settle(
    base: str, lost: Sequence[Hunk], text: str, beside: Sequence[Hunk]
) -> list[tuple[Hunk, list[Hunk]]]:
    """Those of `both_sides` that can be answered independently of the hunks `beside` them, and of each other."""
    found, taken = [], list(beside)
    for hunk, ours in both_sides(base, lost, text):
        if hunk.old != hunk.new and not any(hunks.clash(hunk, o) or hunks.clash(o, hunk) for o in taken):
            found.append((hunk, ours))
            taken.append(hunk)
    return found


def _growth(changes: Sequence[Hunk]) -> int:
    return sum(len(change.new) - len(change.old) for change in changes)
