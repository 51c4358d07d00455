"""Change plans: what an approval asks for. Each item of a plan gets exactly one verdict and one result."""

from typing import Literal

from msgspec.structs import replace

from acp_server.messages import Value


class Hunk(Value, frozen=True):
    """At line `start` (from 0), `old` becomes `new`. Lines keep their ending, which is always LF here."""

    start: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.old)


class Edit(Value, frozen=True, tag="edit"):
    path: str
    base: str  # digest of the stored text that the hunk's line numbers refer to
    hunk: Hunk
    # The old lines are the user's, written since the model knew them. Only settling it replaces them.
    conflict: bool = False


class Create(Value, frozen=True, tag="create"):
    path: str
    text: str
    mode: int = 0  # permission bits; 0 leaves them to the umask


class Delete(Value, frozen=True, tag="delete"):
    path: str
    base: str  # digest of the stored text; empty for a link or a binary file


class Move(Value, frozen=True, tag="move"):
    path: str
    to: str


class Stored(Value, frozen=True):
    """A file's exact bytes, a link's target or a folder."""

    digest: str  # of the stored bytes; empty for a folder
    mode: int  # `st_mode`


class Replace(Value, frozen=True, tag="replace"):
    """A change that lines cannot express: binary files, links, folders, encodings and modes."""

    path: str
    before: Stored | None  # None where there is nothing
    after: Stored | None

    @property
    def is_mode_change(self) -> bool:
        return bool(self.before and self.after and not self.before.digest and not self.after.digest)


class RunCommand(Value, frozen=True, tag="run"):
    command: str
    cwd: str
    sandboxed: bool = False
    network: bool = False  # in the sandbox, which otherwise has none


class Use(Value, frozen=True, tag="use"):
    """Permission for any other kind of call: a read outside the root, an MCP tool, a web fetch."""

    tool: str
    detail: str


class Ask(Value, frozen=True, tag="ask"):
    question: str
    choices: tuple[str, ...] = ()

    @property
    def numbered(self) -> bool:
        """Whether its choices are listed with numbers. Where one starts with a number, "2" must mean two."""
        return not any(choice.lstrip()[:1].isdigit() for choice in self.choices)


FileItem = Edit | Create | Delete | Move | Replace
Item = Edit | Create | Delete | Move | Replace | RunCommand | Use | Ask
Risk = Literal["low", "medium", "high"]
ApprovalKind = Literal["edit", "command", "access", "plan", "question", "unsaved"]
Verdict = Literal["accepted", "rejected", "withdrawn"]
Result = Literal["done", "conflict", "failed", "unknown"]


def file_of(item: Item) -> str:
    """The path of an item that changes a file; empty for any other."""
    return item.path if isinstance(item, FileItem) else ""


def paths_of(item: FileItem) -> tuple[str, ...]:
    """The paths that an item changes. A move has two."""
    return (item.path, item.to) if isinstance(item, Move) else (item.path,)


def is_conflict(item: Item) -> bool:
    """Whether the item was in conflict from the start, so that accepting it as it is changes nothing."""
    return isinstance(item, Edit) and item.conflict


class Grant(Value, frozen=True):
    """What "always" allows in one workspace: a tool, narrowed to a command prefix or a host."""

    tool: str
    scope: str = ""

    def __str__(self) -> str:
        return f"{self.scope} with the network" if self.tool == "network" else self.scope or self.tool


class Undo(Value, frozen=True, tag="undo"):
    """Marks an approval whose plan takes back what these turns changed, or makes it again."""

    turns: tuple[str, ...]
    redo: bool = False
    rewind_to: str = ""  # the turn that the model then forgets, with all later ones
    left: tuple[str, ...] = ()  # what the plan cannot put back, for the user
    walk: bool = False  # it is shown as the changes that it would take back, each to keep or revert

    @property
    def verb(self) -> str:
        return "Redo" if self.redo else "Undo"


class Check(Value, frozen=True):
    """A command that ran in a draft."""

    command: str
    exit_code: int | None  # None if it was stopped
    current: bool  # it ran on exactly the text that is offered
    may_hide_failure: bool = False  # the exit code is only that of its last part, as of a pipeline
    changed_files: bool = False  # so it may have tested the text before its own changes

    @property
    def passed(self) -> bool | None:
        """None where its exit code does not tell."""
        return None if self.exit_code == 0 and self.may_hide_failure else self.exit_code == 0


class DraftReview(Value, frozen=True, tag="draft"):
    """Marks an approval whose plan is the net change of the session's draft."""

    checks: tuple[Check, ...] = ()
    guarded: tuple[int, ...] = ()  # the items that only a person may accept
    made_ns: int = 0  # when it was compared with the user's files


class NewError(Value, frozen=True):
    """An error that a language server finds in the proposed text, and not in the present one."""

    item: int  # the one that most likely causes it
    path: str  # as it is shown
    line: int  # from 0, in the proposed text
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line + 1}: {self.message}"


class Approval(Value, frozen=True):
    id: str
    kind: ApprovalKind
    title: str
    risk: Risk
    summary: str
    calls: tuple[str, ...]
    items: tuple[Item, ...]
    guarded: bool = False  # only a person may accept it, never a flag such as --yes
    grants: tuple[Grant, ...] = ()  # what "always" would allow; empty where it is not offered
    warnings: tuple[str, ...] = ()  # what every surface must show before it is answered
    # Set where it is no tool's own plan. Such an approval can wait outside any turn, until it is `Settled`.
    purpose: Undo | DraftReview | None = None
    drafted: bool = False  # what is accepted goes into the session's draft
    unread: tuple[str, ...] = ()  # paths that it replaces or removes although the model has not read them
    errors: tuple[NewError, ...] = ()
    # How and where a command runs, and why it is guarded. None where only the summary was stored.
    remarks: tuple[str, ...] | None = None

    @property
    def is_draft(self) -> bool:
        return isinstance(self.purpose, DraftReview)

    @property
    def is_walk(self) -> bool:
        return isinstance(self.purpose, Undo) and self.purpose.walk

    def with_item(self, number: int, item: Item, summary: str) -> "Approval":
        """A copy with one item replaced. What was found out about the old text is dropped."""
        purpose = self.purpose
        if isinstance(purpose, DraftReview):
            purpose = replace(purpose, checks=tuple(replace(one, current=False) for one in purpose.checks))
        items = (*self.items[:number], item, *self.items[number + 1 :])
        errors = tuple(error for error in self.errors if error.item != number)
        return replace(self, items=items, errors=errors, purpose=purpose, summary=summary or self.summary)

    @property
    def shown_as(self) -> tuple[str, ...]:
        """The ids of the tool calls under which editors draw it."""
        return (self.id,) if self.purpose else self.calls
