"""Carrying out an accepted item that makes, removes, moves or replaces a whole file.

What it takes away is stored first, with its mode, so that it can come back exactly.
"""

import os
import stat
from contextlib import suppress
from typing import NamedTuple, assert_never

from acp_server.agent.edits.written import record_written
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Begun, Landing
from acp_server.plans import Create, Delete, Move, Replace, Result, Stored
from acp_server.text import Texts, digest
from acp_server.workspace.diff import hunks
from acp_server.workspace.files import contents, disk
from acp_server.workspace.files.contents import Content, as_stored
from acp_server.workspace.roots import check_links, from_storable, missing_folders, storable


class Landed(NamedTuple):
    result: Result
    detail: str = ""


_DONE = Landed("done")
_GONE = Landed("conflict", "the file is gone")
_CHANGED = Landed("conflict", "the file was changed meanwhile, and it stays")
_TAKEN = Landed("conflict", "a file of that name was made meanwhile, and it stays")
_UNSAVED = Landed("conflict", "the file has unsaved changes in an editor")


async def land(
    run: RunContext, review: Review, number: int, item: Create | Delete | Move | Replace
) -> Landed:
    """Carry out the item. If it was begun before, a process that then died may already have done it."""
    match item:
        case Create():
            return await _create(run, review, number, item)
        case Replace():
            return await _replace(run, review, number, item)
        case Delete() | Move() if not os.path.lexists(item.path):
            return _DONE if number in review.begun else _GONE
        case Delete():
            return await _delete(run, review, number, item)
        case Move():
            return await _move(run, review, number, item)
        case _:
            assert_never(item)


async def _create(run: RunContext, review: Review, number: int, item: Create) -> Landed:
    text = hunks.with_lf(item.text)
    if number in review.begun and (file := disk.read_text(item.path)) and file.bom + file.text == item.text:
        return _DONE
    in_buffer = run.files.client is not None and not item.mode
    landing = Landing(item.path, "", digest(text), in_buffer, made=_first_missing_folder(item.path))
    await run.session.append(Begun(review.approval.id, (number,), landing), texts={landing.after: text})
    if item.mode:  # an editor could not give it that mode
        wanted = Content(item.text.encode(), stat.S_IFREG | item.mode)
        return _DONE if contents.put(item.path, None, wanted, run.engine.home) else _TAKEN
    if not await run.files.create(item.path, item.text):
        return _TAKEN
    await record_written(run, review, review.begun[number], None, text, text)
    return _DONE


async def _delete(run: RunContext, review: Review, number: int, item: Delete) -> Landed:
    snapshot = await run.files.read_to_write(item.path) if disk.is_text(item.path) else None
    if snapshot and snapshot.unsaved:
        return _UNSAVED
    if item.base != (digest(snapshot.text) if snapshot else ""):
        return _CHANGED
    now = None
    with suppress(BatonError):  # too large to keep; /undo will name it
        now = contents.on_disk(item.path)
    if now is None:
        await run.session.append(Begun(review.approval.id, (number,)))
        os.unlink(item.path)
        return _DONE
    return await _put(run, review, number, item.path, now, None)


async def _move(run: RunContext, review: Review, number: int, item: Move) -> Landed:
    if await _is_unsaved(run, item.path):
        return _UNSAVED
    if disk.is_taken(item.to, moving=item.path):
        return Landed("conflict", f"{item.to} was made meanwhile, and it stays")
    landing = Landing(item.to, "", "", made=_first_missing_folder(item.to))
    await run.session.append(Begun(review.approval.id, (number,), landing))
    disk.move(item.path, item.to)
    return _DONE


async def _replace(run: RunContext, review: Review, number: int, item: Replace) -> Landed:
    check_links(path := from_storable(item.path), follow_last=False)
    now = contents.on_disk(path)
    if item.is_mode_change:
        assert item.after
        if now is None or now.kind != stat.S_IFMT(item.after.mode):
            return _GONE
        return await _put(run, review, number, path, now, now.with_mode(item.after.mode))
    if _holds(now, item.after):
        return _DONE
    if not (_holds(now, item.before) or (now is None and number in review.begun)):
        return _TAKEN if item.before is None else _CHANGED if now else _GONE
    if await _is_unsaved(run, path):
        return _UNSAVED
    wanted = await stored_content(run, item.after) if item.after else None
    return await _put(run, review, number, path, now, wanted)


async def stored_content(run: RunContext, stored: Stored) -> Content:
    return Content(await run.session.data(stored.digest) if stored.digest else b"", stored.mode)


async def _put(
    run: RunContext, review: Review, number: int, path: str, now: Content | None, wanted: Content | None
) -> Landed:
    kept = Texts()
    old, new = (as_stored(content, kept.keep) for content in (now, wanted))
    landing = Landing(storable(path), "", "", old=old, new=new, made=storable(_first_missing_folder(path)))
    await run.session.append(Begun(review.approval.id, (number,), landing), texts=kept)
    if not contents.reads_the_same(contents.on_disk(path), now):  # storing took a moment
        return _CHANGED
    return _DONE if contents.put(path, now, wanted, run.engine.home) else _CHANGED


def _holds(content: Content | None, stored: Stored | None) -> bool:
    if (named := as_stored(content)) is None or stored is None:
        return named is stored
    return (named.digest, stat.S_IFMT(named.mode)) == (stored.digest, stat.S_IFMT(stored.mode))


async def _is_unsaved(run: RunContext, path: str) -> bool:
    snapshot = await run.files.read_to_write(path) if disk.is_text(path) else None
    return bool(snapshot and snapshot.unsaved)


def _first_missing_folder(path: str) -> str:
    return next(reversed(missing_folders(path)), "")
