"""An approval as every surface puts it to the user."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from acp_server.agent.approvals.answering import options
from acp_server.agent.approvals.outdated import checks_now
from acp_server.agent.approvals.plan_text import (
    UNSETTLED,
    Status,
    action,
    as_shown,
    item_text,
    item_texts,
    item_title,
    plan_text,
    replaced_texts,
    shown_items,
    status,
    verdict_word,
)
from acp_server.plans import (
    Approval,
    Ask,
    Check,
    Create,
    Delete,
    DraftReview,
    Edit,
    Item,
    Move,
    NewError,
    Replace,
    Risk,
    RunCommand,
    Undo,
    Use,
)
from acp_server.text import plural, shorten

__all__ = [
    "UNSETTLED",
    "Status",
    "action",
    "as_shown",
    "checks_now",
    "item_text",
    "item_texts",
    "item_title",
    "plan_text",
    "replaced_texts",
    "shown_items",
    "status",
    "verdict_word",
]

_MOST_ERRORS = 3
ItemType = Literal["edit", "create", "delete", "move", "run", "use", "ask"]
Body = Literal["diff", "command", "markdown", "question", "text"]
TypedText = Literal["answer", "reason", "choice"]
_CHECK_SIGNS = {True: "✓", False: "✗", None: "?"}


class OptionView(Struct, frozen=True):
    id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once", "reject_always"]


class ApprovalCard(Struct, frozen=True, rename="camel"):
    id: str
    heading: str
    title: str
    risk: Risk
    guarded: bool
    summary: str
    warnings: tuple[str, ...]  # every surface shows these, and the notes, before it takes an answer
    notes: tuple[str, ...]  # what the body does not say
    body: Body  # a diff or a command is drawn from the items, and any other from the summary
    typed_text: TypedText  # what typed words are: the answer, why it is rejected, or the name of an option
    by_hunk: bool  # whether its items can be answered one by one
    is_draft: bool  # it can wait without holding a turn, and a new prompt goes on from it
    options: tuple[OptionView, ...]
    is_applied: bool  # its changes are in the files already: accepting keeps one, and rejecting reverts it


def card_of(
    approval: Approval, *, waits: bool = True, buffers: Mapping[str, str] | None = None
) -> ApprovalCard:
    """Build an approval's card.

    While a draft `waits`, its checks are judged against the present files and `buffers`.
    """
    if waits and isinstance(purpose := approval.purpose, DraftReview):
        approval = replace(approval, purpose=replace(purpose, checks=checks_now(approval, buffers)))
    heading, body, typed_text = _form(approval)
    return ApprovalCard(
        id=approval.id,
        heading=heading,
        title=approval.title,
        risk=approval.risk,
        guarded=approval.guarded,
        summary=approval.summary,
        warnings=(*approval.warnings, *error_warnings(approval.errors)),
        notes=tuple(note for note in _notes(approval).splitlines() if note and note not in approval.warnings),
        body=body,
        typed_text=typed_text,
        by_hunk=len(approval.items) > 1,
        is_draft=approval.is_draft,
        options=tuple(OptionView(option.id, option.name, option.kind) for option in options(approval)),
        is_applied=approval.is_walk,
    )


def error_warnings(errors: Sequence[NewError]) -> list[str]:
    rest = [f"Would add {plural(len(errors) - _MOST_ERRORS, 'more error')}"] if errors[_MOST_ERRORS:] else []
    return [f"Would add an error at {shorten(str(error), 240)}" for error in errors[:_MOST_ERRORS]] + rest


def item_warnings(approval: Approval, number: int) -> list[str]:
    """The errors that one item would add, for a surface that marks each hunk."""
    return error_warnings([error for error in approval.errors if error.item == number])


def _form(approval: Approval) -> tuple[str, Body, TypedText]:
    match approval.kind:
        case "edit" if approval.is_draft:
            return "Apply this draft?", "diff", "reason"
        case "edit" if approval.is_walk:
            return "Keep these changes?", "diff", "reason"
        case "edit":
            return "Apply this change?", "diff", "reason"
        case "command":
            return "Run this command?", "command", "reason"
        case "access":
            return f"{approval.title}?", "text", "reason"
        case "plan":
            return f"{approval.title}?", "markdown", "reason"
        case "question":
            return "Baton asks", "question", "answer"
        case "unsaved":
            return "Unsaved edits", "question", "choice"
        case _:
            assert_never(approval.kind)


def _checked(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        ending = "was stopped" if check.exit_code is None else f"exit {check.exit_code}"
        if check.passed is None:
            ending = "its last part exited 0, but another may have failed"
        if check.current:
            yield f"{_CHECK_SIGNS[check.passed]} Ran on this text: {check.command} ({ending})"
        elif check.changed_files:
            yield f"Not checked: {check.command} changed the text as it ran ({ending})"
        else:
            yield f"Not checked: the text has changed since {check.command} ran ({ending})"
    if not checks:
        yield "Not checked: no test or build ran on this text"


def _notes(approval: Approval) -> str:
    if isinstance(approval.purpose, DraftReview):
        return "\n".join(_checked(approval.purpose.checks))
    match item := approval.items[0]:
        case Edit() | Create() | Delete() | Move() | Replace():
            # The summary says why the risk is raised. In version 1 of the store it held the warnings too.
            return "" if approval.risk == "low" else approval.summary
        case RunCommand() if approval.remarks is not None:
            return "\n".join(approval.remarks)
        case RunCommand(command):
            return "" if approval.summary == command else approval.summary
        case Use() | Ask():
            return ""
        case _:
            assert_never(item)


def is_editable(approval: Approval, number: int) -> bool:
    """Whether the user can give their own version of an item."""
    return isinstance(approval.items[number], Edit | Create) and not approval.drafted


def can_be_redone(approval: Approval, number: int) -> bool:
    return is_editable(approval, number) and not isinstance(approval.purpose, Undo)


def item_type(item: Item) -> ItemType:
    match item:
        case Edit() | Create() | Delete() | Move() | Replace():
            return action(item)
        case RunCommand():
            return "run"
        case Use():
            return "use"
        case Ask():
            return "ask"
        case _:
            assert_never(item)
