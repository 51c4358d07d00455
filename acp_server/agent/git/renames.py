"""Seeing a rename in a deletion and a creation, which is how commands and drafts record one. All pure."""

import os
from collections.abc import Mapping, Sequence

from acp_server.agent.undo.changes import PathChange
from acp_server.plans import Move
from acp_server.text import lines_of
from acp_server.workspace.files.contents import Content, is_folder, reads_the_same

_LEAST_ALIKE = 0.5  # as for git


def with_moves(
    steps: Sequence[PathChange | Move], committed: Mapping[str, Content | None]
) -> list[PathChange | Move]:
    """Of one turn. Only a file that differs from the committed one can take the user's lines to a new name."""
    changes = {
        n: step for n, step in enumerate(steps) if isinstance(step, PathChange) and step.path in committed
    }
    made = {
        n: step.after
        for n, step in changes.items()
        if step.after and not (step.before or is_folder(step.after))
    }
    replaced: dict[int, list[PathChange | Move]] = {}
    for gone, (path, before, after, *_) in changes.items():
        if after or not before or is_folder(before) or reads_the_same(before, committed[path]):
            continue
        ranked = (
            (_likeness(before, content), os.path.basename(changes[n].path) == os.path.basename(path), n)
            for n, content in made.items()
            if changes[n].path != path
        )
        likeness, _, new = max(ranked, default=(0, False, 0))
        if likeness >= _LEAST_ALIKE:
            to = changes[new].path
            replaced[min(gone, new)] = [Move(path, to), PathChange(to, before, made.pop(new))]
            replaced[max(gone, new)] = []
    return [one for n, step in enumerate(steps) for one in replaced.get(n, [step])]


def _likeness(one: Content, other: Content) -> float:
    if not (one.text and other.text):
        return float(bool(one.data) and reads_the_same(one, other))
    ours, theirs = set(lines_of(one.text)), set(lines_of(other.text))
    return len(ours & theirs) / max(len(ours), len(theirs))
