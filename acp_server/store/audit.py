"""The trail of approvals, read back from the log: what was proposed, decided and done."""

import sqlite3
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.store import bodies, sessions
from acp_server.store.log import Entry
from acp_server.store.sessions import SessionRow


class Trail(NamedTuple):
    session: SessionRow
    at: float
    proposed: ev.Proposed  # with each item as it was last revised
    steps: list[Entry]  # its Revised, Decided and Finished events


def trail(db: sqlite3.Connection, seq: int) -> Trail:
    """The history of the approval that was proposed at `seq`."""
    session, at, body = db.execute("SELECT session, at, body FROM events WHERE seq = ?", (seq,)).fetchone()
    proposed = bodies.decode(db, session, body)
    assert isinstance(proposed, ev.Proposed)
    query = """SELECT seq, at, body FROM events INDEXED BY events_by_session
        WHERE session = ? AND seq > ? AND kind IN ('revised', 'decided', 'finished', 'turn_started') ORDER BY seq"""
    steps: list[Entry] = []
    open_items = set(range(len(proposed.approval.items)))
    for later, when, body in db.execute(query, (session, seq)):
        event = bodies.decode(db, session, body)
        if isinstance(event, ev.TurnStarted) and not proposed.approval.purpose:  # it ended with its turn
            break
        if isinstance(event, ev.Revised) and event.approval == proposed.approval.id:
            proposed = replace(
                proposed, approval=proposed.approval.with_item(event.number, event.item, event.summary)
            )
            steps.append(Entry(later, when, event))
        elif isinstance(event, ev.Decided | ev.Finished) and event.approval == proposed.approval.id:
            steps.append(Entry(later, when, event))
            if isinstance(event, ev.Finished) or event.verdict != "accepted":
                open_items.difference_update(event.items)
            if not open_items:
                break
    return Trail(sessions.get(db, session), at, proposed, steps)


def recent(
    db: sqlite3.Connection,
    *,
    limit: int,
    session: str | None = None,
    workspace: str | None = None,
    since: float = 0,
    keep: Callable[[Trail], bool] = bool,
) -> list[Trail]:
    """The latest first. A session's trail includes its sub-agents'."""
    query = f"""SELECT a.seq FROM approvals a INDEXED BY approvals_by_seq
        CROSS JOIN sessions s ON s.id = a.session CROSS JOIN events e ON e.seq = a.seq
        WHERE (?1 IS NULL OR s.id = ?1 OR (s.parent = ?1 AND {sessions.IS_SUBAGENT}))
        AND (?2 IS NULL OR s.workspace = ?2) AND e.at >= ?3 ORDER BY a.seq DESC"""
    trails = (trail(db, seq) for (seq,) in db.execute(query, (session, workspace, since)))
    return list(islice(filter(keep, trails), limit))
