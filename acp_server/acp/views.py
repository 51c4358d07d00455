"""What Baton's own clients draw: a session's status, its approvals, and rows of the session list."""

from typing import Literal

from msgspec.structs import asdict, replace

from acp_server.acp.wire import Params
from acp_server.agent.door.approvals import to_draft_options
from acp_server.agent.door.core import Engine, Review, Session
from acp_server.agent.door.sessions import SessionRow, activity
from acp_server.agent.door.views.approval import (
    ApprovalCard,
    ItemType,
    OptionView,
    Status,
    as_shown,
    can_be_redone,
    card_of,
    is_editable,
    item_text,
    item_type,
    shown_items,
    status,
)
from acp_server.agent.door.views.usage import UsageView, usage_view
from acp_server.events import Mode
from acp_server.messages import typed_text
from acp_server.plans import ApprovalKind, Edit, FileItem, Move
from acp_server.text import shorten


class ItemView(Params, frozen=True):
    number: int
    type: ItemType
    status: Status
    text: str  # a diff, a command or a question
    path: str  # empty unless it changes a file
    line: int  # from 1, when it was proposed
    editable: bool
    redoable: bool
    to: str  # where a file is moved; otherwise empty


class ApprovalView(ApprovalCard, frozen=True):
    kind: ApprovalKind
    tool_call_ids: tuple[str, ...]
    items: tuple[ItemView, ...]


class QueuedView(Params, frozen=True):
    id: str
    text: str
    steer: bool


class StatusView(Params, frozen=True):
    session_id: str
    state: Literal["idle", "running", "waiting"]
    title: str
    root: str
    mode: Mode
    model: str
    role: str
    used: int  # tokens of context
    size: int  # 0 until the model has replied
    usage: UsageView  # of the whole session
    queue: tuple[QueuedView, ...]
    approvals: tuple[ApprovalView, ...]


class SessionView(Params, frozen=True):
    session_id: str
    title: str
    preview: str
    source: str
    root: str
    updated_at: float  # seconds since 1970
    pinned: bool
    draft_files: int  # how many its draft changes
    state: Literal["idle", "running", "waiting"]
    excerpt: str  # where a search matched


def approval_view(review: Review, root: str) -> ApprovalView:
    approval = review.approval
    items = tuple(
        ItemView(
            number,
            item_type(item),
            status(review, number),
            item_text(*as_shown(approval, approval.items[number])),
            item.path if isinstance(item, FileItem) else "",
            item.hunk.start + 1 if isinstance(item, Edit) else 1,
            is_editable(approval, number),
            can_be_redone(approval, number),
            item.to if isinstance(item, Move) else "",
        )
        for number, item in enumerate(shown_items(approval))
    )
    card = card_of(approval)
    # A draft's card stays in a panel anyway, so keeping it means something only while a command waits for it.
    options = [one for one in card.options if one.id != "keep" or _holds_turn(review)]
    options += (OptionView(one.id, one.name, one.kind) for one in to_draft_options(approval, root))
    fields = asdict(replace(card, options=tuple(options)))
    return ApprovalView(**fields, kind=approval.kind, tool_call_ids=approval.shown_as, items=items)


def _holds_turn(review: Review) -> bool:
    return not review.approval.is_draft or (bool(review.approval.calls) and not review.kept)


def status_view(session_id: str, session: Session) -> StatusView:
    state = session.state
    queue = (
        QueuedView(name, shorten(typed_text(q.prompt.content), 200), q.steer)
        for name, q in state.queue.items()
    )
    reviews = sorted(state.open_reviews, key=lambda review: not _holds_turn(review))  # keys answer the first
    return StatusView(
        session_id,
        "waiting" if any(map(_holds_turn, state.waiting)) else "running" if state.turn else "idle",
        state.title,
        state.root,
        state.mode,
        str(state.model or ""),
        state.role.name if state.role else "",
        state.used,
        state.window,
        usage_view(state.spent),
        tuple(queue),
        tuple(approval_view(review, state.root) for review in reviews),
    )


def session_view(engine: Engine, row: SessionRow, excerpt: str = "") -> SessionView:
    state = activity(engine, row)
    return SessionView(
        row.id,
        row.title or "",
        row.preview,
        row.source,
        row.root,
        row.updated_at,
        bool(row.pinned),
        row.drafted,
        state,
        excerpt,
    )
