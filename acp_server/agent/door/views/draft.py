"""A draft that waits, for where it is named but not put to the user."""

from msgspec import Struct

from acp_server.agent.door.views.approval import card_of
from acp_server.agent.session.state import State
from acp_server.plans import FileItem
from acp_server.text import plural
from acp_server.workspace.roots import relative

HOW_TO_ANSWER = "/draft shows it again; /accept or /reject decides it."


class WaitingDraft(Struct, frozen=True):
    id: str  # of its review
    changes: int  # that are undecided
    files: tuple[str, ...]  # relative to the root
    notes: tuple[str, ...]  # what was checked
    warnings: tuple[str, ...]

    @property
    def size(self) -> str:
        where = self.files[0] if len(self.files) == 1 else plural(len(self.files), "file")
        return f"{plural(self.changes, 'change')} in {where}"


def waiting_draft(state: State) -> WaitingDraft | None:
    if not (review := state.draft_review) or not (undecided := review.undecided):
        return None
    card, items = card_of(review.approval), (review.approval.items[number] for number in undecided)
    paths = dict.fromkeys(item.path for item in items if isinstance(item, FileItem))
    files = tuple(relative(path, state.root) for path in paths)
    return WaitingDraft(card.id, len(undecided), files, card.notes, card.warnings)
