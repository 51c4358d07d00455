"""Carrying the file tools' changes out in the draft, in place of the user's files."""

import stat
from collections.abc import Sequence
from typing import assert_never

from acp_server import events as ev
from acp_server.agent.approvals.proposing import CONFLICT
from acp_server.agent.draft.rebase import rebase
from acp_server.agent.draft.record import DraftedPath, Update
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.plans import Create, Delete, Edit, FileItem, Move, Replace, Result
from acp_server.workspace.diff import hunks
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content


async def apply(run: RunContext, review: Review, group: Sequence[int]) -> None:
    """`group` is one item, or hunks of one file. Its change and its result are stored as one."""
    draft, update = run.draft, Update()
    items = [review.approval.items[number] for number in group]
    first = items[0]
    assert isinstance(first, FileItem)
    async with draft.lock:
        await rebase(
            draft.record, run.files, [first.path, *([first.to] if isinstance(first, Move) else [])], update
        )
        entry = await _entry(run, first.path, update)
        seen = run.state.seen.get(first.path)
        unread = entry.unread or (first.path in review.approval.unread and not (seen and seen.whole))
        landed = [True] * len(group)
        match first:
            case Edit():
                edits = [item for item in items if isinstance(item, Edit)]
                new, landed = _edited(entry.new, await run.session.text(first.base), edits)
            case Create():
                new, landed = entry.new or Content(first.text.encode()), [entry.new is None]
            case Delete():
                new = None
            case Move():
                target = await _entry(run, first.to, update)
                new, landed = (entry.new, [False]) if target.new else (None, [entry.new is not None])
                update.paths[first.to] = target._replace(new=target.new or entry.new)
            case Replace():
                raise BatonError("a draft takes no such change from a tool")
            case _:
                assert_never(first)
        update.paths[first.path] = DraftedPath(entry.base, new, unread)
        results: dict[Result, tuple[int, ...]] = {
            "done": tuple(number for number, done in zip(group, landed, strict=True) if done),
            "conflict": tuple(number for number, done in zip(group, landed, strict=True) if not done),
        }
        finished = (
            ev.Finished(review.approval.id, numbers, result, "" if result == "done" else CONFLICT)
            for result, numbers in results.items()
            if numbers
        )
        await draft.record.save(update, *finished)


async def _entry(run: RunContext, path: str, update: Update) -> DraftedPath:
    """An ignored file that a command wrote is only in the overlay, and joins the draft once a tool changes it."""
    draft = run.draft
    entry = await draft.entry(run.files, path, update)
    if (
        not draft.record.stored(path)
        and path not in draft.shown
        and (source := draft.overlay.source(path)) != path
    ):
        return entry._replace(new=contents.on_disk(source) if source else None)
    return entry


def _edited(content: Content | None, base: str, edits: Sequence[Edit]) -> tuple[Content | None, list[bool]]:
    if content is None or content.text is None or content.kind != stat.S_IFREG:
        return content, [False] * len(edits)
    moved = hunks.rebase((edit.hunk for edit in edits), base, content.text)
    placed = [None if edit.conflict else hunk for edit, hunk in zip(edits, moved, strict=True)]
    text = hunks.apply(content.text, filter(None, placed))
    edited = content.with_text(text)
    if edited.data is None and content.decoded:
        encoding = content.decoded.encoding
        missing = "".join(one for one in dict.fromkeys(text) if not one.encode(encoding, "ignore"))
        raise BatonError(f"the file is in {encoding}, which has no {missing[:20]!r}")
    return edited, [hunk is not None for hunk in placed]
