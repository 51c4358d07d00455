"""What each turn did to files, by edits and by commands, and taking that back."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.engine import Engine
from acp_server.agent.run import Run
from acp_server.agent.session import Session
from acp_server.agent.state import Review
from acp_server.errors import BatonError
from acp_server.plans import Move
from acp_server.store import log
from acp_server.workspace import disk
from acp_server.workspace.restore import Version, restore
from acp_server.workspace.roots import relative

_KINDS = ("turn_started", "proposed", "begun", "finished", "checkpointed", "undone", "imported", "turn_ended")


class Deeds(Struct):
    turn: str
    steps: list[ev.Landing | ev.Checkpointed | Move] = field(default_factory=list)
    gap: bool = False  # Baton died while one of its commands ran, so what that changed is not known


class Record(NamedTuple):
    """Turns that changed files. In each list the last is the next to be undone or redone."""

    done: list[Deeds]
    undone: list[Deeds]


class Change(NamedTuple):
    path: str
    before: Version | None
    after: Version | None


async def record(session: Session) -> Record:
    done: list[Deeds] = []
    undone: list[Deeds] = []
    turn, reviews = "", dict[str, Review]()

    def current() -> Deeds:
        if not done or done[-1].turn != turn:
            done.append(Deeds(turn))
            undone.clear()
        return done[-1]

    events = [entry.event for entry in await session.store.read(log.history, session.id, kinds=_KINDS)]
    first = max((at for at, event in enumerate(events) if isinstance(event, ev.Imported)), default=0)
    for event in events[first:]:
        match event:
            case ev.TurnStarted(prompt):
                turn, reviews = prompt.id, {}
            case ev.Proposed(approval):
                reviews[approval.id] = Review(approval, event.asked)
            case ev.Begun():
                reviews[event.approval].take(event)
            case ev.Finished(result="done" | "unknown") if begun := reviews[event.approval].begun.get(
                event.items[0]
            ):
                item = reviews[event.approval].approval.items[event.items[0]]
                if step := item if isinstance(item, Move) else begun.landing:
                    current().steps.append(step)
            case ev.Checkpointed():
                current().steps.append(event)
            case ev.TurnEnded(stop="interrupted") if any(
                review.begun and review.approval.kind == "command" for review in reviews.values()
            ):
                current().gap = True
            case ev.Undone(redo=redo):
                source, target = (undone, done) if redo else (done, undone)
                target.append(source.pop())
    return Record(done, undone)


async def changes(engine: Engine, session: Session, deeds: Deeds) -> list[Change | Move]:
    async def text(digest: str) -> Version | None:
        return Version(known_text=await session.text(digest)) if digest else None

    def exact(data: bytes | None, mode: int) -> Version | None:
        return None if data is None else Version(data, mode=mode)

    found: list[Change | Move] = []
    for step in deeds.steps:
        if isinstance(step, ev.Landing):
            found.append(Change(step.path, await text(step.before), await text(step.after)))
        elif isinstance(step, Move):
            found.append(step)
        else:
            own = await engine.checkpoints(step.root).changes(step.before, step.after)
            found += (
                Change(c.path, exact(c.before, c.mode_before), exact(c.after, c.mode_after))
                for c in own
                if c.path not in step.spared
            )
    return found


async def take_back(run: Run, deeds: Deeds, *, redo: bool = False) -> str:
    """Undo a turn's changes, or redo them, and say what happened."""
    steps = await changes(run.engine, run.session, deeds)
    if not redo:
        steps = [
            Move(s.to, s.path) if isinstance(s, Move) else Change(s.path, s.after, s.before)
            for s in steps[::-1]
        ]
    outcomes: dict[str, str] = {}
    retry: list[Change | Move] = []
    for step in steps:
        if (problem := await _make(run, step)) and (isinstance(step, Move) or step.before is None):
            retry.append(step)
        outcomes[step.path] = outcomes.get(step.path) or problem
    for step in retry:  # a file that became a folder, or the reverse, is free only after the others
        if not await _make(run, step) and sum(other.path == step.path for other in retry) == 1:
            outcomes[step.path] = ""
    account = _account("Redid" if redo else "Undid", outcomes, run.state.root)
    if deeds.gap:
        account += "\nThat turn was interrupted, so what its last commands changed may be left as it is."
    told = ev.Noted(
        f"The user ran /{'redo' if redo else 'undo'}. {account}\nRead these files again before editing."
    )
    await run.session.append(ev.Undone(deeds.turn, redo), told)
    if not redo and any(isinstance(step, ev.Checkpointed) for step in deeds.steps):
        return f"{account}\nThis includes anything that changed while a command ran, by whoever; /redo brings it back."
    return account


async def _make(run: Run, step: Change | Move) -> str:
    """Empty, or why the step was not made in full."""
    try:
        if isinstance(step, Change):
            if os.path.isdir(step.path) and not os.path.islink(step.path) and not os.listdir(step.path):
                os.rmdir(step.path)
            return "" if await restore(run.files, *step) else "it was changed since, and those changes stay"
        if not os.path.lexists(step.path) or disk.is_taken(step.to, moving=step.path):
            return "it is gone, or its other name is taken"
        snapshot = await run.files.read_to_write(step.path) if disk.is_text(step.path) else None
        if snapshot and snapshot.unsaved:
            return "it has unsaved changes in an editor"
        disk.move(step.path, step.to)
    except (BatonError, OSError) as error:
        return str(error)
    return ""


def _account(verb: str, outcomes: dict[str, str], root: str) -> str:
    clean = [relative(path, root) for path, problem in outcomes.items() if not problem]
    lines = [f"{verb} the changes to {_some(clean)}."] if clean else []
    lines += (
        f"Conflict in {relative(path, root)}: {problem}." for path, problem in outcomes.items() if problem
    )
    return "\n".join(lines)


def _some(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
