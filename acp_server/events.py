"""The typed events of a session's log. Everything shown or sent to a model is a function of these."""

from typing import Literal

from msgspec import field

from acp_server.messages import Block, Message, ModelRef, Reply, ToolResult, Usage, Value
from acp_server.plans import Approval, Create, Edit, Grant, Hunk, Result, Stored, Verdict

Mode = Literal["ask", "accept-edits", "auto", "draft", "plan"]
Rule = Literal["allow", "ask", "deny"]
Stop = Literal[
    "completed",
    "cancelled",
    "interrupted",
    "max_iterations",
    "looping",
    "budget",
    "output_limit",
    "refusal",
    "error",
]
# Who sent a prompt: a user in a terminal or an editor, a user in a chat app, or a script.
Origin = Literal["local", "chat", "script"]
EditStatus = Literal["applied", "drafted", "partly_applied", "rejected", "conflict", "failed", "unknown"]

MODES: dict[Mode, str] = {
    "ask": "Ask before every edit and command",
    "accept-edits": "Apply edits in the workspace; ask before commands",
    "auto": "Apply edits and run commands in a sandbox; ask to leave it",
    "draft": "Edit and test in a private view; review the hunks at the end",
    "plan": "Read and plan; change nothing",
}
PLATFORMS = (
    *("telegram", "discord", "slack", "whatsapp", "signal", "matrix", "mattermost", "email", "sms"),
    *("dingtalk", "feishu", "wecom", "weixin", "bluebubbles", "qqbot", "homeassistant"),
)
SOURCES = (
    "cli",
    "oneshot",
    "acp",
    *PLATFORMS,
    "webhook",
    "api-server",
    "cron",
    "batch",
    "kanban",
    "tool",
    "background",
)
INTERACTIVE = ("cli", "acp")


class Role(Value, frozen=True):
    name: str
    description: str = ""
    prompt: str = ""
    model: str = ""
    tools: tuple[tuple[str, Rule], ...] = ()  # by tool name; `*` is a wildcard and the last match wins
    commands: tuple[tuple[str, Rule], ...] = ()  # by command prefix; the longest match wins


class Step(Value, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class Seen(Value, frozen=True):
    """The text of a file as the model knows it. Its edits are changes against this."""

    path: str
    digest: str
    whole: bool = True


class Landing(Value, frozen=True):
    """One write to one file, by the digests of its text before and after; empty where there was no file."""

    path: str
    before: str
    after: str
    in_buffer: bool = False
    checked: str = ""  # a later text, up to which the model has been told what became of this write
    # The exact contents, where the text alone would not bring them back.
    old: Stored | None = None
    new: Stored | None = None
    made: str = ""  # the outermost folder that had to be made for it

    @property
    def last_known(self) -> str:
        return self.checked or self.after


# Settings


class Started(Value, frozen=True, tag="started"):
    source: str
    root: str
    workspace: str
    mode: Mode = "ask"
    parent: str = ""  # the session that forked it or started it as a sub-agent
    branch: str = ""  # that was checked out then


class RoleSet(Value, frozen=True, tag="role_set"):
    """The role as it was when the session began."""

    role: Role | None


class Moved(Value, frozen=True, tag="moved"):
    root: str
    workspace: str


class DirectoriesSet(Value, frozen=True, tag="directories_set"):
    directories: tuple[str, ...]


class ModeSet(Value, frozen=True, tag="mode_set"):
    mode: Mode


class ModelSet(Value, frozen=True, tag="model_set"):
    model: ModelRef


class Instructed(Value, frozen=True, tag="instructed"):
    """The system prompt as sent, and the part of it that the client supplied."""

    system: str
    client: str = ""
    override: bool = False


class Titled(Value, frozen=True, tag="titled"):
    """A clash is an error for a user's title and adds a number to any other. A model's never replaces one."""

    title: str
    origin: Literal["user", "model", "rule"]


# Prompts and turns


class Unattended(Value, frozen=True):
    """Nobody is there to ask, so every question of the turn gets this answer. Guarded ones are refused."""

    approve: bool
    reason: str


class Prompt(Value, frozen=True):
    id: str  # also the id of the turn that it starts
    content: tuple[Block, ...]
    surface: str = ""
    process: str = ""
    cwd: str = ""  # where this one turn runs, if not in the root
    mode: Mode | None = None  # the mode of this one turn, if not the session's
    unattended: Unattended | None = None
    origin: Origin | None = None


class Queued(Value, frozen=True, tag="queued"):
    prompt: Prompt
    steer: bool = False


class Unqueued(Value, frozen=True, tag="unqueued"):
    prompt: str


class TurnStarted(Value, frozen=True, tag="turn_started"):
    prompt: Prompt


class Steered(Value, frozen=True, tag="steered"):
    """A queued prompt joined the running turn."""

    prompt: Prompt


class CancelAsked(Value, frozen=True, tag="cancel_asked"):
    turn: str


class TurnMoved(Value, frozen=True, tag="turn_moved"):
    """Where an unfinished turn now is.

    `wanted` asks its holder to let go for the surface `heir`, and `released` says that it has. The turn then
    goes on in a `window`, or in the `background`, where it is `queued` until it has a place.
    """

    to: Literal["wanted", "released", "window", "queued", "background"]
    heir: str = ""
    kills: int = 0  # how many processes in a row have died while they ran the turn


class TurnEnded(Value, frozen=True, tag="turn_ended"):
    turn: str
    stop: Stop
    error: str = ""  # the summary of a failure
    reason: str = ""
    next: str = ""


# Deltas: stored while they stream, and dropped once `Replied` or `ToolEnded` holds the whole.


class Said(Value, frozen=True, tag="said"):
    text: str


class Thought(Value, frozen=True, tag="thought"):
    text: str


class Output(Value, frozen=True, tag="output"):
    call: str
    text: str


# The model and its tools


class Replied(Value, frozen=True, tag="replied"):
    reply: Reply
    usage: Usage | None = None
    window: int = 0  # the model's context size in tokens


class HunkOutcome(Value, frozen=True):
    line: int  # from 1, when it was proposed
    status: EditStatus
    detail: str = ""


class EditOutcome(Value, frozen=True):
    """What became of the changes to one file."""

    title: str
    status: EditStatus
    detail: str = ""
    size: str = ""
    hunks: tuple[HunkOutcome, ...] = ()


class ToolEnded(Value, frozen=True, tag="tool_ended"):
    result: ToolResult
    seen: tuple[Seen, ...] = ()
    edit: EditOutcome | None = None


class Spent(Value, frozen=True, tag="spent"):
    """Tokens that no reply of this session accounts for: a summary's, or a sub-agent's."""

    usage: Usage
    by_subagent: bool = False  # then its own session has them too


class Planned(Value, frozen=True, tag="planned"):
    steps: tuple[Step, ...]


class Noted(Value, frozen=True, tag="noted"):
    """Something that only the model is told."""

    text: str


class Notice(Value, frozen=True, tag="notice"):
    """Something that only the user is told."""

    text: str
    severity: Literal["info", "warning", "error"] = "info"
    topic: str = ""  # it may be drawn in place of the notice just before it, if that has the same topic


class CommandReplied(Value, frozen=True, tag="command_replied"):
    """What a slash command answered, in Markdown. The model does not see it."""

    command: str
    text: str
    asker: str = ""  # the handle that was given this reply directly; `command` is then as it was typed


# Approvals. `items` are positions in the approval's plan.


class Proposed(Value, frozen=True, tag="proposed"):
    approval: Approval
    asked: bool = True  # false where a mode, grant or role decides it at once


class Revised(Value, frozen=True, tag="revised"):
    """The model wrote a waiting item again, after a comment on it."""

    approval: str
    number: int
    item: Edit | Create
    by: str
    comment: str
    summary: str = ""  # the approval's from now on, as it gives each file's size


class UserVersion(Value, frozen=True):
    """What the user accepted in place of an item, by the digests of the file's whole text."""

    path: str
    before: str  # as they saw it; empty where there was no file
    proposed: str  # with the item
    after: str  # with their version


class Decided(Value, frozen=True, tag="decided"):
    approval: str
    items: tuple[int, ...]
    verdict: Verdict
    by: str
    reason: str = ""
    answer: str = ""  # to a question
    grants: tuple[Grant, ...] = ()
    process: str = ""
    drafted: bool = False  # the items go into the session's draft, and not to their files
    version: UserVersion | None = None


class Begun(Value, frozen=True, tag="begun"):
    approval: str
    items: tuple[int, ...]
    landing: Landing | None = None
    # Where the editor formatted what it was sent, the event is repeated with the `landing` as it turned out,
    # and with the formatter's changes to the text as the model knows it.
    reformatted: tuple[Hunk, ...] = ()


class Finished(Value, frozen=True, tag="finished"):
    approval: str
    items: tuple[int, ...]
    result: Result
    detail: str = ""


class Kept(Value, frozen=True, tag="kept"):
    """The user put off a draft's review. Surfaces stop asking, but its hunks can still be answered."""

    approval: str


class Settled(Value, frozen=True, tag="settled"):
    """Each item of an approval that no tool call raised has its outcome, and what follows from that is stored."""

    approval: str


class LandingsChecked(Value, frozen=True, tag="landings_checked"):
    """Earlier edits were looked for in their files. `followed` are those to look for again, and `seen` is
    what the model now knows of files that others, or its own commands, have changed."""

    followed: tuple[Landing, ...] = field(default=(), name="unsaved")
    seen: tuple[Seen, ...] = ()


# Draft mode


class DraftFile(Value, frozen=True):
    path: str  # relative to the root
    base: Stored | None  # the user's; None where there is nothing
    new: Stored | None
    unread: bool = False  # the model replaced or removed it without having read it


class CommandCheck(Value, frozen=True):
    command: str
    exit_code: int | None
    text: str  # stands for the draft's text when the command ended
    changed_files: bool = False
    may_hide_failure: bool = False


class Drafted(Value, frozen=True, tag="drafted"):
    """A change to the session's draft."""

    size: int  # how many paths it then has
    files: tuple[DraftFile, ...] = ()
    dropped: tuple[str, ...] = ()
    checks: tuple[CommandCheck, ...] = ()
    warnings: tuple[str, ...] = ()  # for its review
    approval: str = ""  # whose answers to `items` this takes in
    items: tuple[int, ...] = ()
    whole: bool = False  # it replaces all that came before
    revisions: int = 0  # how many of that approval's it has now taken in
    aside: tuple[DraftFile, ...] = ()  # changes that gave way to the user's, until their base is back
    released: tuple[str, ...] = ()  # paths for which nothing earlier stays set aside


# History


class Compacted(Value, frozen=True, tag="compacted"):
    """The session goes on as `successor`, whose context is the summary and the `kept` messages."""

    successor: str
    summary: str
    kept: tuple[Message, ...] = ()
    spent: Usage | None = None  # so far, since a successor is opened without the events before it


class Mask(Value, frozen=True):
    """What the model is sent in place of a result.

    `removed` leaves a note, and `cut` the part that fits. `shared` leaves out the lines that are also in the
    result that it `repeats`; without a text, it gives the whole result back.
    """

    call: str
    how: Literal["removed", "cut", "shared"]
    text: str = ""
    repeats: str = ""


class Masked(Value, frozen=True, tag="masked"):
    """Pruning: a change to what the model is sent. The user still sees everything."""

    results: tuple[Mask, ...] = ()
    images: tuple[str, ...] = ()  # notes in place of the oldest images in prompts


class Checkpointed(Value, frozen=True, tag="checkpointed"):
    """What a turn's commands did to files, as opaque names of the states before and after."""

    turn: str
    root: str
    before: str
    after: str
    spared: tuple[str, ...] = ()  # files that the user saved from an editor meanwhile
    changed: tuple[str, ...] = ()  # the first of the others, for finding the session by


class Undone(Value, frozen=True, tag="undone"):
    turn: str
    redo: bool = False
    approval: str = ""  # whose items did it
    skipped: bool = False  # it was passed over, and no file changed
    partly: bool = False  # the rest of the turn can still be undone


class Committed(Value, frozen=True, tag="committed"):
    """The session's changes so far are in this git commit.

    It is empty if a hook refused the commit. What the hook changed in it then counts as the session's.
    """

    commit: str
    by_hooks: tuple[Landing, ...] = ()


class Finding(Value, frozen=True):
    path: str
    line: int  # from 1
    text: str  # digest of the stored text that the line is in
    severity: Literal["error", "warning"]
    message: str


class Reviewed(Value, frozen=True, tag="reviewed"):
    """What a reviewer found, in the reviewer's own session."""

    findings: tuple[Finding, ...]


class Rewound(Value, frozen=True, tag="rewound"):
    """The model forgets this turn and all later ones."""

    turn: str


class Imported(Value, frozen=True, tag="imported"):
    """All before this happened elsewhere, so it says nothing of the files here and cannot be undone.

    Its system prompt no longer holds: the next turn builds a new one.
    """


Delta = Said | Thought | Output
Event = (
    Started
    | RoleSet
    | Moved
    | DirectoriesSet
    | ModeSet
    | ModelSet
    | Instructed
    | Titled
    | Queued
    | Unqueued
    | TurnStarted
    | Steered
    | CancelAsked
    | TurnMoved
    | TurnEnded
    | Said
    | Thought
    | Output
    | Replied
    | ToolEnded
    | Spent
    | Planned
    | Noted
    | Notice
    | CommandReplied
    | Proposed
    | Revised
    | Decided
    | Begun
    | Finished
    | Kept
    | Settled
    | Drafted
    | LandingsChecked
    | Compacted
    | Masked
    | Checkpointed
    | Undone
    | Committed
    | Reviewed
    | Rewound
    | Imported
)
