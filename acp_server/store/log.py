"""Reading and appending a session's events, and keeping the tables that index them."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from acp_server import events as ev
from acp_server.errors import BatonError
from acp_server.events import Event
from acp_server.messages import Usage, typed_text
from acp_server.store import approvals, bodies, texts, titles
from acp_server.text import shorten

DELTAS = (ev.Said, ev.Thought, ev.Output)
# The latest of each kind stays in force, however old it is.
_SETTINGS = (
    ev.Started,
    ev.RoleSet,
    ev.Moved,
    ev.DirectoriesSet,
    ev.ModeSet,
    ev.ModelSet,
    ev.Instructed,
    ev.Titled,
    ev.Planned,
    ev.Imported,  # it cancels any earlier system prompt
)


class Entry(NamedTuple):
    seq: int
    at: float
    event: Event


def _entries(db: sqlite3.Connection, session: str, query: str, *values: object) -> list[Entry]:
    rows = db.execute(query, (session, *values))
    return [Entry(seq, at, bodies.decode(db, session, body)) for seq, at, body in rows]


def since(db: sqlite3.Connection, session: str, seq: int) -> list[Entry]:
    query = "SELECT seq, at, body FROM events WHERE session = ? AND seq > ? ORDER BY seq"
    return _entries(db, session, query, seq)


def in_force(db: sqlite3.Connection, session: str) -> list[Entry]:
    """The events that make up a session's present state, without what compaction replaced."""
    row = db.execute("SELECT context_seq FROM sessions WHERE id = ?", (session,)).fetchone()
    if row is None:
        raise missing(session)
    query = (
        "SELECT seq, at, body FROM events INDEXED BY events_by_life"
        " WHERE session = ? AND life = 'standing' AND seq < ? ORDER BY seq"
    )
    return _entries(db, session, query, row[0]) + since(db, session, row[0] - 1)


def history(
    db: sqlite3.Connection, session: str, *, first: int = 0, last: int = 2**62, kinds: Sequence[str] = ()
) -> list[Entry]:
    """Finished events from `first` to `last`, of all kinds or of some."""
    chosen = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
    query = f"""SELECT seq, at, body FROM events INDEXED BY events_by_session
        WHERE session = ? AND seq BETWEEN ? AND ? {chosen} AND life IS NOT 'draft' ORDER BY seq"""
    return _entries(db, session, query, first, last, *kinds)


def last_turns(db: sqlite3.Connection, session: str, turns: int) -> tuple[int, int]:
    """Where the last few turns start, and how many messages come before them."""
    query = """SELECT seq FROM events WHERE session = ? AND kind = 'turn_started'
        ORDER BY seq DESC LIMIT 1 OFFSET ?"""
    (first,) = db.execute(query, (session, turns - 1)).fetchone() or (0,)
    query = """SELECT count(*) FROM events WHERE session = ? AND seq < ?
        AND kind IN ('turn_started', 'steered', 'replied')"""
    return first, db.execute(query, (session, first)).fetchone()[0]


def changed_since(db: sqlite3.Connection, cursors: Mapping[str, int]) -> dict[str, list[Entry]]:
    return {session: entries for session, seq in cursors.items() if (entries := since(db, session, seq))}


def text(db: sqlite3.Connection, session: str, digest: str) -> str:
    if (found := texts.get(db, session, digest)) is None:
        raise missing(session)
    return found


def append(
    db: sqlite3.Connection,
    session: str,
    events: Sequence[Event],
    versions: Mapping[str, str] | None = None,
    at: float | None = None,
) -> list[Entry]:
    """Store events and the `versions` of files that they name.

    Returns the events as stored: an answer that lost, or a title, may be cut or dropped.
    """
    at = at or time.time()
    if events and isinstance(events[0], ev.Started):
        return _append(db, session, events[:1], at) + append(db, session, events[1:], versions, at)
    if events and not db.execute("SELECT 1 FROM sessions WHERE id = ?", (session,)).fetchone():
        raise missing(session)
    for digest, version in (versions or {}).items():  # first, as a large plan is stored by reference to them
        texts.put(db, session, digest, version)
    return _append(db, session, events, at)


def _append(db: sqlite3.Connection, session: str, events: Sequence[Event], at: float) -> list[Entry]:
    stored = []
    for proposed in events:
        if (event := _admit(db, session, proposed, at)) is None:
            continue
        kind = type(event).__struct_config__.tag
        life = "draft" if isinstance(event, DELTAS) else None
        if isinstance(event, _SETTINGS):
            query = "UPDATE events SET life = NULL WHERE session = ? AND life = 'standing' AND kind = ?"
            db.execute(query, (session, kind))
        if isinstance(event, (*_SETTINGS, ev.Queued)):
            life = "standing"
        query = "INSERT INTO events (session, at, kind, life, body) VALUES (?, ?, ?, ?, ?)"
        seq = db.execute(query, (session, at, kind, life, bodies.encode(db, session, event))).lastrowid or 0
        stored.append(Entry(seq, at, event))
        _index(db, session, stored[-1])
    return stored


def missing(session: str) -> BatonError:
    advice = "see `baton sessions list`"
    return BatonError(f"No session {session!r}", "it does not exist or was deleted", advice, "not_found")


def _admit(db: sqlite3.Connection, session: str, event: Event, at: float) -> Event | None:
    match event:
        case ev.Started():
            db.execute(
                "INSERT INTO sessions"
                " (id, latest_id, source, parent, root, workspace, created_at, updated_at)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (session, session, event.source, event.parent, event.root, event.workspace, at, at),
            )
            db.execute("INSERT INTO names VALUES (?, 1, ?)", (session, session))
        case ev.Titled():
            return titles.claim(db, session, event)
        case ev.Decided():
            return approvals.decide(db, session, event, at)
        case ev.Revised():
            return event if event.number in approvals.undecided(db, session, event.approval) else None
    return event


def _index(db: sqlite3.Connection, session: str, entry: Entry) -> None:
    def update(assignments: str, *values: object) -> None:
        db.execute(f"UPDATE sessions SET {assignments} WHERE id = ?", (*values, session))

    def spend(usage: Usage, messages: int) -> None:
        update(
            "messages = messages + ?, input_tokens = input_tokens + ?, output_tokens = output_tokens + ?,"
            " cached_tokens = cached_tokens + ?, cost = cost + ?",
            *(messages, usage.input, usage.output, usage.cached, usage.cost or 0),
        )

    def drop_deltas() -> None:
        db.execute("DELETE FROM events WHERE session = ? AND life = 'draft'", (session,))

    def dequeue(prompt: str) -> None:
        db.execute(
            "UPDATE events SET life = NULL WHERE session = ? AND life = 'standing' AND kind = 'queued'"
            " AND json_extract(CAST(body AS TEXT), '$.prompt.id') = ?",
            (session, prompt),
        )

    match entry.event:
        case ev.Replied(usage=usage):
            drop_deltas()
            spend(usage or Usage(), messages=1)
        case ev.Spent(usage, by_subagent=False):
            spend(usage, messages=0)
        case ev.ToolEnded():
            drop_deltas()
        case ev.TurnStarted(prompt):
            dequeue(prompt.id)
            update(
                "messages = messages + 1, in_turn = 1, archived = 0, turn_seq = ?, updated_at = ?,"
                " preview = iif(preview = '', ?, preview)",
                *(entry.seq, entry.at, shorten(typed_text(prompt.content), 200)),
            )
        case ev.TurnEnded():
            update("in_turn = 0, updated_at = ?", entry.at)
        case ev.Steered(prompt):
            dequeue(prompt.id)
            update("messages = messages + 1")
        case ev.Unqueued(prompt):
            dequeue(prompt)
        case ev.Proposed(approval):
            approvals.add(db, session, entry.seq, approval)
        case ev.Drafted(size):
            update("drafted = ?", size)
        case ev.Moved(root, workspace):
            update("root = ?, workspace = ?", root, workspace)
        case ev.DirectoriesSet(directories):
            update("directories = ?", msgspec.json.encode(directories).decode())
        case ev.ModelSet(model):
            update("model = ?", str(model))
        case ev.Compacted(successor):
            db.execute("INSERT OR IGNORE INTO names VALUES (?, 1, ?)", (successor, session))
            query = "INSERT OR IGNORE INTO names SELECT title, 0, id FROM sessions WHERE id = ?"
            db.execute(query, (session,))
            update("latest_id = ?, context_seq = turn_seq", successor)
