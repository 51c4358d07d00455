"""What an editor's formatter did to a text, and moving hunks past that. All pure."""

import re
from collections.abc import Iterable, Sequence

from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff.hunks import diff, diff_lines

_STYLE = re.compile(r"""[\s'"`,;()]+""")  # what formatters add, drop or exchange


def _substance(lines: Iterable[str]) -> str:
    return _STYLE.sub("", "".join(lines))


def is_restyled(before: str, after: str) -> bool:
    return _substance([before]) == _substance([after])


def changes(before: str, after: str) -> list[Hunk]:
    """As `diff`, but a line that was only restyled is a hunk of its own, even beside other changes."""
    found: list[Hunk] = []
    for block in diff(before, after):
        old, new = block.old, block.new
        reflowed = diff_lines([_substance([line]) for line in old], [_substance([line]) for line in new])
        i = j = 0
        for part in [*reflowed, Hunk(len(old), (), ())]:
            while i < part.start:
                found.append(Hunk(block.start + i, (old[i],), (new[j],)))
                i, j = i + 1, j + 1
            found.append(Hunk(block.start + i, old[i : part.end], new[j : j + len(part.new)]))
            i, j = part.end, j + len(part.new)
    return [hunk for hunk in found if hunk.old != hunk.new]


def move_through(hunks: Sequence[Hunk | None], text: str, formatting: Sequence[Hunk]) -> list[Hunk | None]:
    """Hunks against `text` as hunks against the formatted text. None where more than their style changed."""
    lines = lines_of(text)
    moved = [hunk and _move(hunk, lines, formatting) for hunk in hunks]
    # Two hunks within one reflowed statement would each replace the whole of it.
    return [
        hunk
        if hunk and not any(_overlap(hunk, other) for other in moved if other and other is not hunk)
        else None
        for hunk in moved
    ]


def _overlap(one: Hunk, other: Hunk) -> bool:
    return one.start < other.end and other.start < one.end


def _move(hunk: Hunk, lines: list[str], formatting: Sequence[Hunk]) -> Hunk | None:
    within = [change for change in formatting if _overlap(hunk, change)]
    start, end = min(one.start for one in (hunk, *within)), max(one.end for one in (hunk, *within))
    old = lines[start:end]
    for change in reversed(within):
        old[change.start - start : change.end - start] = change.new
    if _substance(old) != _substance(lines[start:end]):
        return None
    above = [change for change in formatting if change.end <= start]
    shift = sum(len(change.new) - len(change.old) for change in above)
    return Hunk(start + shift, tuple(old), (*lines[start : hunk.start], *hunk.new, *lines[hunk.end : end]))
