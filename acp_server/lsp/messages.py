"""Baton's additions to LSP. protocol/lsp.schema.json is generated from this. Lines count from 0."""

from typing import Annotated, Any, Literal

from attrs import frozen
from msgspec import Meta

from acp_server.acp.views import ApprovalView

Line = Annotated[int, Meta(ge=0)]


class LspModel:
    """The base of our attrs classes, whose fields `converter.py` checks strictly."""

    __slots__ = ()


def wire_name(field: str) -> str:
    first, *rest = field.split("_")
    return first + "".join(word.title() for word in rest)


@frozen
class InitializationOptions(LspModel):
    """`initializationOptions.baton`."""

    panel: bool = False
    code_lens: bool = True
    inlay_hints: bool = True


@frozen
class DocumentParams(LspModel):
    uri: str


@frozen
class HunkView(LspModel):
    """Lines have no ends. An insertion has no `old` lines and goes before `line`."""

    approval_id: str
    number: int
    session_id: str
    session_title: str
    line: Line
    old: tuple[str, ...]
    new: tuple[str, ...]
    conflict: bool
    applied: bool  # `old` is Baton's change, which is in the file; rejecting it brings back `new`


@frozen
class HunksParams(LspModel):
    """All waiting hunks of one file. `version` is null for a file that is not open."""

    uri: str
    version: int | None
    hunks: tuple[HunkView, ...]


class WaitingApproval(ApprovalView, frozen=True):  # extends a view of ACP's, so it is msgspec's too
    session_id: str
    session_title: str
    root: str


@frozen
class WaitingParams(LspModel):
    approvals: tuple[WaitingApproval, ...]


@frozen
class AlertParams(LspModel):
    """`message` is a sentence about the session, in plain text."""

    session_id: str
    root: str
    workspace: str
    state: Literal["waiting", "ready", "failed", "done"]
    message: str


@frozen
class FocusParams(LspModel):
    """`session_ids` are those that the user can see in the window."""

    focused: bool
    session_ids: tuple[str, ...] = ()


@frozen
class QuittingParams(LspModel):
    """It takes nothing."""


@frozen
class QuittingResult(LspModel):
    """The sessions whose turns quitting would cut off: they run here, wait for no answer and have no follower."""

    session_ids: tuple[str, ...]


@frozen
class PreviewParams(LspModel):
    """With `approval_id`, only that approval's changes are shown."""

    uri: str
    approval_id: str | None = None


@frozen
class PreviewResult(LspModel):
    before: str
    after: str


@frozen
class SaveResult(LspModel):
    saved: bool


@frozen
class Problem(LspModel):
    line: Line
    message: str
    severity: Annotated[int, Meta(ge=1, le=4)] = 1
    source: str | None = None


@frozen
class DiagnosticsResult(LspModel):
    """`watched` says that another language server has the file, so that errors are worth waiting for."""

    diagnostics: tuple[Problem, ...]
    watched: bool = False


@frozen(kw_only=True)
class FileProblem(Problem):
    uri: str


@frozen
class Selection(LspModel):
    uri: str
    start_line: Line
    end_line: Line
    text: str


@frozen
class EditorContext(LspModel):
    """`_meta.baton.editor` of `acp/session/prompt`."""

    active_file: str | None = None
    open_files: tuple[str, ...] = ()
    selections: tuple[Selection, ...] = ()
    files: tuple[str, ...] = ()
    diagnostics: tuple[FileProblem, ...] = ()


@frozen
class AnswerArguments(LspModel):
    """The one argument of the command `baton.answer`."""

    approval_id: str
    option: str
    items: tuple[int, ...] | None = None


@frozen
class ItemAction(LspModel):
    """`mine` is the digest of the user's lines that `take` would overwrite, as they were when it was offered."""

    action: Literal["edit", "comment", "take", "reply"]
    approval_id: str
    item: Line
    mine: str = ""


# Parameters and result; a notification has no result.
Table = dict[str, tuple[type[Any], type[Any] | None]]
TO_SERVER: Table = {
    "baton/preview": (PreviewParams, PreviewResult),
    "baton/focus": (FocusParams, None),
    "baton/quitting": (QuittingParams, QuittingResult),
}
TO_CLIENT: Table = {
    "baton/hunks": (HunksParams, None),
    "baton/waiting": (WaitingParams, None),
    "baton/alert": (AlertParams, None),
    "baton/save": (DocumentParams, SaveResult),
    "baton/diagnostics": (DocumentParams, DiagnosticsResult),
}
