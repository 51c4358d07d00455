"""Offering a draft's net change as one approval."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent.draft import checks
from acp_server.agent.draft.record import MOST_NAMED, DraftedPath, Update
from acp_server.agent.edits.checking import errors_of_draft
from acp_server.agent.edits.conflicts import with_conflicts
from acp_server.agent.edits.net_change import NetChange
from acp_server.agent.edits.summary import summarise
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.plans import Approval, DraftReview, FileItem, Move
from acp_server.text import Texts, plural
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content
from acp_server.workspace.roots import check_links, relative, storable


async def build(run: RunContext, calls: Sequence[str]) -> tuple[Approval | None, dict[str, str]]:
    """The draft's plan against the user's files as they are now; None if it changes nothing."""
    draft, now = run.draft, time.time_ns()
    await draft.sync(run.files)
    entries = {
        path: entry for path in sorted(draft.record.paths()) if (entry := await draft.record.get(path))
    }
    plan, unread = NetChange(), {path for path, entry in entries.items() if entry.unread}
    for move in _moves(entries):
        plan.items.append(move)
        del entries[move.path], entries[move.to]
    for path, entry in entries.items():
        plan.add(path, entry.base, entry.new)
    if not (items := plan.in_order()):
        return None, {}
    items, aside = await _with_set_aside(run, items, plan.texts)
    about = summarise(run.context(""), items, unread=unread)
    files = plural(len({item.path for item in items}), "file")
    approval = Approval(
        os.urandom(4).hex(),
        "edit",
        f"Draft: {about.title if about.files == 1 else f'changes to {files}'}",
        about.risk,
        about.summary,
        tuple(calls),
        items,
        about.guarded,
        warnings=(*about.warnings, *run.state.draft.warnings, *_set_aside(aside)),
        errors=await errors_of_draft(run, items, plan.texts),
        purpose=DraftReview(checks.for_review(run.state.draft), _guarded(items, about.guarded_paths), now),
    )
    return approval, plan.texts


async def _with_set_aside(
    run: RunContext, items: Sequence[FileItem], texts: Texts
) -> tuple[tuple[FileItem, ...], list[str]]:
    """The plan with the hunks that gave way to the user's, as conflicts; and the files with others set aside."""
    record, turn = run.draft.record, run.state.turn
    if turn and turn.prompt.unattended and turn.prompt.unattended.approve:  # nobody will settle them
        return tuple(items), list(run.state.draft.aside)
    left = set()
    for path in sorted(record.paths_set_aside()):
        text = None
        with suppress(BatonError, OSError):  # it stays set aside
            check_links(path, follow_last=False)
            now = (await run.draft.entry(run.files, path, Update())).base
            text = now.text if now and storable(path) == path else None
        for one in reversed(await record.set_aside(path)):  # the latest is what the model meant
            base, new = one.base.text if one.base else "", one.new.text if one.new else None
            if text is None or base is None or new is None:
                left.add(path)
                continue
            lost = [hunk for hunk, _ in hunks.merge(base, new, text)]
            items, unplaced = with_conflicts(items, path, base, lost, text, texts)
            left |= {path} if unplaced else set()
    return tuple(items), [storable(relative(path, record.root)) for path in left]


def _set_aside(names: Collection[str]) -> list[str]:
    rows = [f"{name}: a change is set aside, as the file is not as it was" for name in sorted(names)]
    more = [f"and so are changes to {plural(len(rows) - MOST_NAMED, 'more file')}"]
    return rows[:MOST_NAMED] + (more if rows[MOST_NAMED:] else [])


def _moves(entries: dict[str, DraftedPath]) -> list[Move]:
    """Find moves: a deleted file and a new file with the same bytes."""
    gone: dict[Content, list[str]] = {}
    for path, entry in entries.items():
        if entry.base and entry.base.data and entry.new is None and storable(path) == path:
            gone.setdefault(entry.base, []).append(path)
    return [
        Move(gone[entry.new].pop(), path)
        for path, entry in entries.items()
        if entry.base is None and entry.new and gone.get(entry.new) and storable(path) == path
    ]


def _guarded(items: Sequence[FileItem], paths: frozenset[str]) -> tuple[int, ...]:
    return tuple(number for number, item in enumerate(items) if item.path in paths)


def is_still_true(old: Review, new: Approval) -> bool:
    """Whether hunks that the user may be looking at can stay as they are."""

    def shown(approval: Approval) -> object:
        purpose = approval.purpose
        assert isinstance(purpose, DraftReview)
        return approval.items, approval.warnings, purpose.checks, purpose.guarded

    return not old.decisions and shown(old.approval) == shown(new)


def unattended_answer(run: RunContext, review: Review) -> list[ev.Event]:
    """A script's `--yes` accepts all that is not guarded. Whatever is left waits for a person."""
    prompt, purpose = run.state.turn and run.state.turn.prompt, review.approval.purpose
    if not (prompt and prompt.unattended):
        return []
    assert isinstance(purpose, DraftReview)
    name, given = review.approval.id, prompt.unattended
    accepted = tuple(sorted(set(review.undecided) - set(purpose.guarded))) if given.approve else ()
    events: list[ev.Event] = (
        [ev.Decided(name, accepted, "accepted", prompt.surface, given.reason)] if accepted else []
    )
    return events + ([ev.Kept(name)] if len(accepted) < len(review.undecided) else [])
