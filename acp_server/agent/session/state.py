"""A session's present state. Only `fold.py` changes it."""

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.session.long_results import LongResult
from acp_server.events import Mode
from acp_server.messages import Message, ModelRef, ToolCall, Usage
from acp_server.plans import Approval, Edit, FileItem, Item, Stored


class Review(Struct):
    """An approval, and what has become of each of its items."""

    approval: Approval
    asked: bool
    turn: str = ""
    decisions: dict[int, ev.Decided] = field(default_factory=dict)
    begun: dict[int, ev.Begun] = field(default_factory=dict)
    results: dict[int, ev.Finished] = field(default_factory=dict)
    kept: bool = False  # a draft's review that was put off
    taken_in: set[int] = field(default_factory=set)  # items whose outcome the draft has taken in
    revisions: list[tuple[int, Item, Item]] = field(default_factory=list)  # each number, before and after
    revisions_taken_in: int = 0
    # Kept up as results come, since a review can have thousands of items.
    to_finish: set[int] = field(default_factory=set)
    landed: dict[str, list[int]] = field(default_factory=dict)  # each file's hunks, in the order of landing

    @property
    def undecided(self) -> list[int]:
        return [number for number in range(len(self.approval.items)) if number not in self.decisions]

    @property
    def unfinished(self) -> list[int]:
        """The items that were accepted and have no result yet."""
        return sorted(self.to_finish)

    @property
    def done(self) -> list[int]:
        """The items that were carried out, in the order in which that happened."""
        return [number for number, finished in self.results.items() if finished.result == "done"]

    @property
    def not_taken_in(self) -> list[int]:
        """Items of a draft's review that have their outcome, which the draft does not show yet."""
        if not self.approval.is_draft:
            return []
        rejected = (number for number, decision in self.decisions.items() if decision.verdict == "rejected")
        return sorted({*self.results, *rejected} - self.taken_in)

    @property
    def is_ahead_of_draft(self) -> bool:
        return self.approval.is_draft and bool(self.not_taken_in or self.revisions[self.revisions_taken_in :])

    @property
    def changes_files(self) -> bool:
        return isinstance(self.approval.items[0], FileItem)

    def take(self, event: ev.Revised | ev.Decided | ev.Begun | ev.Finished) -> None:
        if isinstance(event, ev.Revised):
            self.revisions.append((event.number, self.approval.items[event.number], event.item))
            self.approval = self.approval.with_item(event.number, event.item, event.summary)
        elif isinstance(event, ev.Decided):
            self.decisions |= dict.fromkeys(event.items, event)
            if event.verdict == "accepted":
                self.to_finish.update(number for number in event.items if number not in self.results)
        elif isinstance(event, ev.Begun):
            self.begun |= dict.fromkeys(event.items, event)
        else:
            for number in event.items if event.result == "done" else ():
                if isinstance(item := self.approval.items[number], Edit) and number not in self.results:
                    self.landed.setdefault(item.path, []).append(number)
            self.results |= dict.fromkeys(event.items, event)
            self.to_finish.difference_update(event.items)


class Turn(Struct):
    prompt: ev.Prompt
    joined: set[str]  # its own prompt's id, and those that steered it
    steps: int = 0
    open_calls: dict[str, ToolCall] = field(default_factory=dict)
    cancel_asked: bool = False
    moved: ev.TurnMoved | None = None
    edit_rejected: bool = False
    calls_in_draft: bool = False  # the open calls stay there, even if the draft or its mode ends meanwhile
    spent: Usage = field(default_factory=Usage)
    draft_reviews: dict[str, Review] = field(default_factory=dict)  # by the call that had to wait for each


class DraftState(Struct):
    files: dict[str, ev.DraftFile] = field(default_factory=dict)  # by path
    checks: tuple[ev.CommandCheck, ...] = ()
    warnings: tuple[str, ...] = ()
    aside: dict[str, tuple[ev.DraftFile, ...]] = field(default_factory=dict)

    def restated(self) -> ev.Drafted:
        files, aside = tuple(self.files.values()), tuple(one for own in self.aside.values() for one in own)
        return ev.Drafted(len(files), files, (), self.checks, self.warnings, whole=True, aside=aside)

    def contents(self) -> list[Stored]:
        whole = self.restated()
        return [one for file in (*whole.files, *whole.aside) for one in (file.base, file.new) if one]


class State(Struct):
    source: str = ""
    parent: str = ""
    is_subagent: bool = False
    root: str = ""
    workspace: str = ""
    directories: tuple[str, ...] = ()
    mode: Mode = "ask"
    role: ev.Role | None = None
    model: ModelRef | None = None
    instructed: ev.Instructed | None = None
    title: str = ""
    plan: tuple[ev.Step, ...] = ()
    queue: dict[str, ev.Queued] = field(default_factory=dict)
    turn: Turn | None = None  # unfinished: running, parked or interrupted
    reviews: dict[str, Review] = field(default_factory=dict)  # of the latest turn, and a draft's
    draft: DraftState = field(default_factory=DraftState)
    draft_before: dict[str, ev.Drafted] = field(default_factory=dict)  # each turn that began with one
    answer: str = ""  # the latest turn's reply since its last tool call

    # The model's context
    messages: list[Message] = field(default_factory=list)
    marks: dict[str, tuple[int, ev.Prompt]] = field(default_factory=dict)  # where each turn starts in it
    results: dict[str, LongResult] = field(default_factory=dict)  # by call, oldest first
    call_ids: set[str] = field(default_factory=set)
    seen: dict[str, ev.Seen] = field(default_factory=dict)
    landings: dict[str, list[ev.Landing]] = field(default_factory=dict)  # its writes, oldest first
    told: tuple[str, str] = ("", "")  # the folders and the mode, as it was last told them
    held_notes: list[str] = field(default_factory=list)  # nothing may come between a call and its result
    used: int = 0  # tokens, as the provider counted the first `counted` messages
    counted: int = 0
    window: int = 0
    spent: Usage = field(default_factory=Usage)  # by the whole session and its sub-agents

    # The reply that is streaming now
    said: list[str] = field(default_factory=list)
    thought: list[str] = field(default_factory=list)
    output: dict[str, str] = field(default_factory=dict)

    @property
    def open_reviews(self) -> list[Review]:
        """Approvals that can still be answered."""
        return [one for one in self.reviews.values() if len(one.decisions) < len(one.approval.items)]

    @property
    def waiting(self) -> list[Review]:
        """The approvals that the user is being asked about now."""
        return [review for review in self.open_reviews if not review.kept]

    @property
    def draft_review(self) -> Review | None:
        return next((review for review in self.reviews.values() if review.approval.is_draft), None)

    @property
    def to_settle(self) -> list[Review]:
        """Undos and draft reviews on which the lock holder has work to do: applying items, or concluding."""
        standalone = (review for review in self.reviews.values() if review.approval.purpose)
        return [one for one in standalone if one.to_finish or one.is_ahead_of_draft or not one.undecided]

    @property
    def is_unsettled(self) -> bool:
        """Whether anything is left to settle, or a draft that no turn is adding to has not been offered."""
        return bool(
            self.to_settle
            or (
                self.draft.files
                and not self.turn
                and not any(r.approval.purpose for r in self.reviews.values())
            )
        )

    @property
    def is_drafting(self) -> bool:
        """Whether edits go into a draft.

        Whatever the mode, one lasts until it is answered, as the model relies on its text.
        """
        return self.turn_mode == "draft" or bool(self.draft.files or (self.turn and self.turn.calls_in_draft))

    @property
    def cwd(self) -> str:
        return (self.turn and self.turn.prompt.cwd) or self.root

    @property
    def turn_mode(self) -> Mode:
        return (self.turn and self.turn.prompt.mode) or self.mode
