"""One row of the list of what is going on."""

from typing import Literal

from msgspec import Struct

from acp_server.agent.door.views.ending import ending_of
from acp_server.agent.door.views.usage import UsageView, usage_view
from acp_server.agent.draft import checks
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import State
from acp_server.agent.turn import handover
from acp_server.plans import Check, Create, Edit
from acp_server.store.tasks import TaskRow
from acp_server.text import lines_of, plural, shorten

TaskState = Literal["waiting", "ready", "failed", "interrupted", "running", "queued", "stopped", "done"]
TaskAction = Literal["open", "review", "stop", "continue", "discard"]
LABELS: dict[TaskState, str] = {  # in the order of the list: what needs the user comes first
    "waiting": "needs an answer",
    "ready": "ready for review",
    "failed": "failed",
    "interrupted": "interrupted",
    "running": "running",
    "queued": "queued",
    "stopped": "stopped",
    "done": "done",
}


class TaskView(Struct, frozen=True, rename="camel"):
    session_id: str
    state: TaskState
    label: str  # the state, for showing
    detail: str  # the question, why it ended, or the start of its reply
    title: str
    root: str
    workspace: str
    background: bool
    files: int  # that its draft changes
    size: str  # the same for showing, with lines once the draft is offered
    check: str  # the last command that ran in the draft, and how it exited
    check_passed: bool | None  # None unless it ran on the draft's present text
    started_at: float  # of its latest turn, in seconds since 1970
    ended_at: float | None  # None while its clock runs
    usage: UsageView  # of the whole session
    approval_id: str  # of the question that waits, else of the draft's review
    actions: tuple[TaskAction, ...]


def task_view(row: TaskRow, session: Session) -> TaskView:
    state = session.state
    status, detail = _status(row, session)
    review = next((one for one in state.waiting if not one.approval.is_draft), state.draft_review)
    check = next(reversed(checks.for_review(state.draft)), None) if state.draft.files else None
    return TaskView(
        session.id,
        status,
        LABELS[status],
        shorten(detail, 200),
        state.title or shorten(row.preview, 60),
        state.root,
        state.workspace,
        row.in_background,
        len(state.draft.files),
        _size(state),
        _check_text(check) if check else "",
        check.passed if check and check.current else None,
        row.started_at,
        None if status in ("running", "queued", "waiting") else row.last_at,
        usage_view(state.spent),
        review.approval.id if review else "",
        _actions(status, state),
    )


def _status(row: TaskRow, session: Session) -> tuple[TaskState, str]:
    state, turn = session.state, session.state.turn
    if asked := [one for one in state.waiting if not one.approval.is_draft or (turn and one.approval.calls)]:
        return "waiting", asked[0].approval.title
    if turn and (session.is_running() or handover.promised_to(session)):
        return "queued" if turn.moved and turn.moved.to == "queued" else "running", ""
    if turn:
        return "interrupted", "Its process ended."
    if row.ended is None or row.ended.stop == "completed":
        return "ready" if state.draft.files else "done", state.answer
    ending = ending_of(row.ended)
    detail = ending.text if ending else "It reached its limit of steps, tokens or cost."
    if row.ended.stop == "cancelled":
        return "ready" if state.draft.files else "stopped", detail
    return "interrupted" if row.ended.stop == "interrupted" else "failed", detail


def _actions(status: TaskState, state: State) -> tuple[TaskAction, ...]:
    is_live = status in ("running", "queued", "waiting")
    offered: dict[TaskAction, bool] = {
        "open": True,
        "review": bool(state.draft.files and (state.draft_review or not is_live)),
        "stop": is_live and state.turn is not None,
        "continue": status in ("interrupted", "failed", "stopped"),
        "discard": True,
    }
    return tuple(action for action, is_offered in offered.items() if is_offered)


def _size(state: State) -> str:
    if not state.draft.files:
        return ""
    files, review = plural(len(state.draft.files), "file"), state.draft_review
    if review is None or state.turn:
        return files
    added = removed = 0
    for item in (review.approval.items[number] for number in review.undecided):
        if isinstance(item, Edit):
            added, removed = added + len(item.hunk.new), removed + len(item.hunk.old)
        elif isinstance(item, Create):
            added += len(lines_of(item.text))
    return f"{files}, +{added} -{removed}" if added or removed else files


def _check_text(check: Check) -> str:
    outcome = {None: "stopped", 0: "passed" if check.passed else "ran"}.get(
        check.exit_code, f"exit {check.exit_code}"
    )
    return f"{outcome}{'' if check.current else ' on earlier text'}: {check.command}"
