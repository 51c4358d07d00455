"""Proposing an undo, and saying what came of it once each of its items has an outcome."""

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.undo import changes, history
from acp_server.agent.undo.history import UndoEntry, UndoHistory
from acp_server.agent.undo.reversal import Reversal, reverse
from acp_server.messages import typed_text
from acp_server.plans import Approval, FileItem, Move, Undo
from acp_server.store import log
from acp_server.text import plural, shorten, well_formed
from acp_server.workspace.roots import relative

_MOST_NAMED = 20
_NOT_OURS = "changed while a command ran, so Baton cannot tell who changed it"


async def read_history(run: RunContext) -> UndoHistory:
    entries = await run.session.store.read(log.history, run.session.id, kinds=history.KINDS)
    return history.read(entry.event for entry in entries)


async def propose(
    run: RunContext, entries: Sequence[UndoEntry], purpose: Undo, notes: Sequence[str] = ()
) -> Review | str:
    """One plan for all the entries, given oldest first; or, where there is nothing to do, why."""
    loaded = [await changes.load(run, entry) for entry in entries]
    steps = [step for one in loaded for step in one.steps]
    expect_all = not (purpose.walk or any(entry.partly_reverted for entry in entries))
    reversal, root = await reverse(run.files, steps, expect_all=expect_all), run.state.root
    left = [f"Conflict in {relative(path, root)}: {well_formed(why)}." for path, why in reversal.left.items()]
    left += (f"Cannot restore: {what}." for one in loaded for what in one.unrecorded)
    warnings = (*notes, *_first_lines(left))
    if not (items := reversal.plan.in_order()):
        if purpose.walk:
            return "\n".join(["None of those changes can be reverted now.", *warnings])
        return await _nothing_to_do(run, entries, purpose, warnings, reversal if steps else None)
    names = _names(items, root)
    doubtful = _listed(sorted(relative(path, root) for path in reversal.by_commands))
    asks = bool(doubtful or (purpose.rewind_to and left))  # the model would forget what stays in place
    about = f"changes to {names[0] if len(names) == 1 else plural(len(names), 'file')}"
    approval = Approval(
        os.urandom(4).hex(),
        "edit",
        f"Applied {about}" if purpose.walk else f"{purpose.verb} the {about}",
        "medium" if asks else "low",
        "\n".join(_first_lines(names)) if purpose.walk else _listed(names),
        (),
        items,
        warnings=(f"{doubtful}: {_NOT_OURS}.", *warnings) if doubtful else warnings,
        purpose=replace(purpose, left=warnings),
    )
    asks |= purpose.walk
    events: list[ev.Event] = [ev.Proposed(approval, asks)]
    if not asks:
        everything, process = tuple(range(len(items))), run.engine.process
        events.append(ev.Decided(approval.id, everything, "accepted", run.surface.name, process=process))
    await run.session.append(*events, texts=reversal.plan.texts)
    return run.state.reviews[approval.id]


async def _nothing_to_do(
    run: RunContext,
    entries: Sequence[UndoEntry],
    purpose: Undo,
    warnings: Sequence[str],
    tried: Reversal | None,
) -> str:
    """`tried` is None where the turns recorded nothing that could be put back."""
    skipped = [ev.Undone(turn, purpose.redo, skipped=True) for turn in purpose.turns]
    if purpose.rewind_to:
        rewound = _rewind_reply(run, purpose)
        await run.session.append(*([] if tried else skipped), *_rewind_events(run, purpose))
        return "\n".join([*warnings, rewound])
    word = purpose.verb.lower()
    if not tried:
        await run.session.append(*skipped)
        advice = f"`/{word}` again goes on to the turn before."
    elif entries[-1].root not in ("", run.state.root):
        advice = f"That turn worked in {entries[-1].root}. `/{word} skip` passes over it."
    elif tried.may_be_elsewhere or not tried.left:
        advice = f"If its changes are on another branch, go there first. `/{word} skip` passes over it."
    else:
        advice = f"`/{word} skip` passes over this turn."
    return "\n".join([f"Nothing was {'redone' if purpose.redo else 'undone'}.", *warnings, advice])


def conclusion(run: RunContext, review: Review, purpose: Undo) -> list[ev.Event]:
    """Conclude an undo. A turn counts as undone, and a rewind is made, only if something was really taken back."""
    root, approval = run.state.root, review.approval
    items = {number: item for number, item in enumerate(approval.items) if isinstance(item, FileItem)}
    done = [items[number] for number in review.done]
    missed = {
        relative(item.path, root): finished.detail if (finished := review.results.get(number)) else ""
        for number, item in items.items()
        if number not in review.results or review.results[number].result != "done"
    }
    command = "/rewind" if purpose.rewind_to else f"/{purpose.verb.lower()}"
    failures = [f"Conflict in {name}: {why}." for name, why in missed.items() if why]
    if purpose.walk:
        return _walked(review, purpose, _names(done, root), _first_lines(failures))
    if not done:
        return [ev.CommandReplied(command, "\n".join(["Nothing was changed.", *_first_lines(failures)]))]
    lines = [f"{'Redid' if purpose.redo else 'Undid'} the changes to {_listed(_names(done, root))}."]
    if kept := [name for name, why in missed.items() if not why]:
        lines.append(f"You kept changes to {_listed(kept)}.")
    account = "\n".join([*lines, *_first_lines(failures), *purpose.left])
    events: list[ev.Event] = [ev.Undone(turn, purpose.redo, approval.id) for turn in purpose.turns]
    if purpose.rewind_to:
        text = f"{account}\n\n{_rewind_reply(run, purpose)}"
        return [*events, *_rewind_events(run, purpose), ev.CommandReplied(command, text)]
    told = ev.Noted(f"The user ran {command}. {account}\nRead these files again before editing.")
    way_back = "\n`/redo` brings them back." if review.asked else ""
    return [*events, told, ev.CommandReplied(command, account + way_back)]


def _walked(review: Review, purpose: Undo, names: Sequence[str], failures: Sequence[str]) -> list[ev.Event]:
    approval, total = review.approval, len(review.approval.items)
    reverted = review.done
    if not reverted:
        return [ev.CommandReplied("/changes", "\n".join(["Nothing was reverted.", *failures]))]
    edited = sum(bool(review.decisions[number].version) for number in reverted)
    verb = "Edited" if edited == len(reverted) else "Reverted or edited" if edited else "Reverted"
    partly = len(reverted) < total or bool(edited)
    account = f"{len(reverted)} of {plural(total, 'change')}, in {_listed(names)}."
    reasons = dict.fromkeys(filter(None, (review.decisions[number].reason for number in reverted)))
    told = [f"The user {verb.lower()} {account}", *reasons, "Read these files again before editing."]
    way_on = "`/undo` takes back the rest." if partly else "`/redo` brings them back."
    return [
        *(ev.Undone(turn, approval=approval.id, partly=partly) for turn in purpose.turns),
        ev.Noted("\n".join(told)),
        ev.CommandReplied("/changes", "\n".join([f"{verb} {account}", *failures, way_on])),
    ]


def _rewind_events(run: RunContext, purpose: Undo) -> list[ev.Event]:
    """The draft goes back with the conversation."""
    draft = run.state.draft_before.get(purpose.rewind_to) or ev.Drafted(0, whole=True)
    restored = [draft] if draft.files or run.state.draft.files else []
    return [*restored, ev.Rewound(purpose.rewind_to)]


def _rewind_reply(run: RunContext, purpose: Undo) -> str:
    if (mark := run.state.marks.get(purpose.rewind_to)) is None:
        return "The conversation was summarised meanwhile, so it stays as it is."
    return f"Rewound to before: {shorten(typed_text(mark[1].content), 2000)}"


def _names(items: Iterable[FileItem], root: str) -> list[str]:
    """The paths to show. A folder is left out if files in it are named."""
    paths = dict.fromkeys(item.to if isinstance(item, Move) else item.path for item in items)
    folders = set(map(os.path.dirname, paths))
    return [relative(path, root) for path in paths if path not in folders]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _first_lines(lines: Sequence[str], most: int = 200) -> list[str]:
    return [*lines[:most], *([f"… and {len(lines) - most:,} more."] if len(lines) > most else [])]
