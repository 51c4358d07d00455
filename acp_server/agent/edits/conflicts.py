"""Putting hunks that conflicted before their review on it, so that the user can settle them."""

from collections.abc import Sequence

from acp_server.plans import Edit, FileItem, Hunk
from acp_server.text import Texts
from acp_server.workspace.diff import conflicts


def with_conflicts(
    items: Sequence[FileItem], path: str, base: str, lost: Sequence[Hunk], text: str, texts: Texts
) -> tuple[list[FileItem], list[Hunk]]:
    """The plan with a file's `lost` hunks among its others, and those that found no place in it.

    `base` is the text that they were made against, and `text` the one that the plan is against.
    """
    own = [item for item in items if item.path == path]
    edits = [item for item in own if isinstance(item, Edit)]
    found = conflicts.to_settle(base, lost, text, [edit.hunk for edit in edits]) if own == edits else []
    if not found:
        return list(items), list(lost)
    name = texts.keep(text)
    edits += (Edit(path, name, hunk, conflict=True) for hunk, _ in found)
    edits.sort(key=lambda edit: (edit.hunk.start, edit.hunk.end))
    at = items.index(own[0]) if own else len(items)
    placed = {hunk for _, ours in found for hunk in ours}
    after = (item for item in items[at:] if item.path != path)
    return [*items[:at], *edits, *after], [hunk for hunk in lost if hunk not in placed]
