"""What became of an edit, in words for the user."""

from acp_server.events import EditOutcome, EditStatus

_WORDS: dict[EditStatus, str] = {
    "applied": "applied",
    "drafted": "in the draft",
    "partly_applied": "only partly applied",
    "rejected": "NOT applied",
    "conflict": "NOT applied (conflict)",
    "failed": "NOT applied (failed)",
    "unknown": "may or may not be applied",
}


def edit_lines(edit: EditOutcome) -> list[str]:
    """One line for the file, then one for each hunk if they did not all fare alike."""
    size = f" ({edit.size})" if edit.size and edit.status in ("applied", "drafted") else ""
    lines = [f"{edit.title}: {_said(edit.status, edit.detail)}{size}"]
    if len({(hunk.status, hunk.detail) for hunk in edit.hunks}) > 1:
        lines += (f"Hunk at line {hunk.line}: {_said(hunk.status, hunk.detail)}" for hunk in edit.hunks)
    return lines


def _said(status: EditStatus, detail: str) -> str:
    return f"{_WORDS[status]}, {detail}" if detail else _WORDS[status]
