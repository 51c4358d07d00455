"""The undo and redo stacks, read from the log. All pure."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.session.state import Review
from acp_server.plans import Delete, Move, RunCommand, Undo

KINDS = (
    *("started", "moved", "imported", "turn_started", "turn_ended"),
    *("proposed", "begun", "finished", "checkpointed", "undone"),
)


class CommandRun(NamedTuple):
    checkpoints: ev.Checkpointed
    commands: tuple[str, ...]


# A `Delete` stands for a file that was too large to keep.
Step = ev.Landing | CommandRun | Move | Delete


class UndoEntry(Struct):
    """What one turn did to files, or one undo or redo. Undoing and redoing both reverse it."""

    turns: tuple[str, ...]
    root: str  # what the session was pinned to then; empty for a turn that ran elsewhere
    steps: list[Step] = field(default_factory=list)
    backwards: bool = False  # the steps were carried out in reverse
    interrupted: bool = False  # Baton died while a command ran, so what that changed is not known
    partly_reverted: bool = False  # so it is no surprise that some of its changes are not there


class UndoHistory(Struct):
    """In each stack the last entry is the next to be reversed."""

    done: list[UndoEntry] = field(default_factory=list)
    undone: list[UndoEntry] = field(default_factory=list)
    commands_since: bool = False  # a later turn ran commands, which changed nothing that was seen


def read(events: Iterable[ev.Event]) -> UndoHistory:
    history, root = UndoHistory(), ""
    turn = UndoEntry((), "")
    reviews: dict[str, Review] = {}
    reversals: dict[str, UndoEntry] = {}  # by approval
    commands: list[str] = []

    def recorded() -> UndoEntry:
        if not history.done or history.done[-1] is not turn:
            history.done.append(turn)
        history.commands_since = False
        return turn

    for event in events:
        match event:
            case ev.Started() | ev.Moved():
                root = event.root
            case ev.Imported():
                history, reviews = UndoHistory(), {}
            case ev.TurnStarted(prompt):
                turn, commands = UndoEntry((prompt.id,), "" if prompt.cwd else root), []
            case ev.Proposed(approval):
                reviews[approval.id] = Review(approval, event.asked)
                if isinstance(approval.purpose, Undo):
                    reversals[approval.id] = UndoEntry(approval.purpose.turns, root)
            case ev.Begun() if review := reviews.get(event.approval):
                review.take(event)
                if isinstance(item := review.approval.items[0], RunCommand):
                    commands.append(item.command)
                    history.commands_since = not history.done or history.done[-1] is not turn
            case ev.Finished(result="done" | "unknown") if review := reviews.get(event.approval):
                if steps := _steps(review, event.items[0]):
                    (reversals.get(event.approval) or recorded()).steps += steps
            case ev.Checkpointed():
                recorded().steps.append(CommandRun(event, tuple(commands)))
            case ev.TurnEnded(stop="interrupted") if commands:
                recorded().interrupted = True
            case ev.Undone(partly=True):
                for entry in history.done:
                    entry.partly_reverted |= event.turn in entry.turns
            case ev.Undone():
                _move(history, event, reversals.pop(event.approval, None))
                turn = UndoEntry(turn.turns, turn.root)
    return history


def _steps(review: Review, number: int) -> list[Step]:
    if (begun := review.begun.get(number)) is None:
        return []
    item, landings = review.approval.items[number], [begun.landing] if begun.landing else []
    if isinstance(item, Move) or (isinstance(item, Delete) and not landings):
        return [*landings, item]
    return [*landings]


def _move(history: UndoHistory, event: ev.Undone, reversal: UndoEntry | None) -> None:
    source, target = (history.undone, history.done) if event.redo else (history.done, history.undone)
    entry = next((one for one in reversed(source) if event.turn in one.turns), None)
    source[:] = (one for one in source if one is not entry)
    history.commands_since = False
    if reversal:
        target.append(reversal)
    elif entry and not (event.approval or event.skipped):  # format 1 did not record what an undo wrote
        target.append(UndoEntry(entry.turns, entry.root, entry.steps, not entry.backwards))
