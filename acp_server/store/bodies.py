"""An event as the bytes in its row: JSON, but for a large plan.

A plan holds its lines before and after, and one line of a generated file can be megabytes long. So a large
plan is compressed, and its large hunks refer to the stored text that they change.
"""

import sqlite3
import zlib
from collections.abc import Callable
from functools import cache

import msgspec
from msgspec.structs import replace

from acp_server.events import Event, Proposed
from acp_server.plans import Edit, Hunk, Item
from acp_server.store import texts
from acp_server.text import lines_of

Lines = Callable[[str], tuple[str, ...]]  # of a stored text
_encode = msgspec.json.Encoder().encode
_ZLIB_START = b"x"  # which no JSON has


class _LargeHunk(msgspec.Struct):
    """It replaces `lines` lines of its base with a splice of those lines."""

    lines: int
    new: texts.Splice


class _LargePlan(msgspec.Struct, array_like=True):
    proposed: Proposed
    hunks: dict[int, _LargeHunk]  # by item; these are left empty in `proposed`


@cache
def _decoder() -> msgspec.json.Decoder[Event]:
    return msgspec.json.Decoder(Event)


def encode(db: sqlite3.Connection, session: str, event: Event) -> bytes:
    body = _encode(event)
    if not isinstance(event, Proposed) or len(body) <= texts.LARGE:
        return body
    items, lines = event.approval.items, _lines_by_digest(db, session)
    hunks = {number: large for number, item in enumerate(items) if (large := _by_base(lines, item))}
    if hunks:
        emptied = {
            number: replace(item, hunk=Hunk(item.hunk.start, (), ()))
            for number in hunks
            if isinstance(item := items[number], Edit)
        }
        body = _encode(_LargePlan(_with_items(event, emptied), hunks))
    return zlib.compress(body, 1)


def decode(db: sqlite3.Connection, session: str, body: bytes) -> Event:
    try:
        if body[:1] == _ZLIB_START:
            body = zlib.decompress(body)
        if body[:1] != b"[":
            return _decoder().decode(body)
        plan = msgspec.json.decode(body, type=_LargePlan)
        items, lines = plan.proposed.approval.items, _lines_by_digest(db, session)
        whole = {number: _filled(lines, items[number], large) for number, large in plan.hunks.items()}
        return _with_items(plan.proposed, whole)
    # SQLite checks its pages, not their bytes.
    except (msgspec.DecodeError, UnicodeError, TypeError, zlib.error) as error:
        raise sqlite3.DatabaseError(f"an event cannot be read: {error}") from error


def _lines_by_digest(db: sqlite3.Connection, session: str) -> Lines:
    return cache(lambda digest: tuple(lines_of(texts.get(db, session, digest) or "")))


def _by_base(lines: Lines, item: Item) -> _LargeHunk | None:
    if not isinstance(item, Edit) or sum(map(len, item.hunk.old)) < texts.LARGE:
        return None
    hunk, new = item.hunk, "".join(item.hunk.new)
    # A secret may be sealed differently in the text and in the hunk.
    if lines(item.base)[hunk.start : hunk.end] != hunk.old or tuple(lines_of(new)) != hunk.new:
        return None
    return _LargeHunk(len(hunk.old), texts.splice("".join(hunk.old), new))


def _filled(lines: Lines, item: Item, large: _LargeHunk) -> Edit:
    if not isinstance(item, Edit) or not lines(item.base):
        raise sqlite3.DatabaseError("an event cannot be read: the text that it changes is missing")
    old = lines(item.base)[item.hunk.start : item.hunk.start + large.lines]
    return replace(item, hunk=Hunk(item.hunk.start, old, tuple(lines_of(large.new.applied_to("".join(old))))))


def _with_items(event: Proposed, changed: dict[int, Edit]) -> Proposed:
    items = tuple(changed.get(number, item) for number, item in enumerate(event.approval.items))
    return replace(event, approval=replace(event.approval, items=items))
