"""Requests to move a session to a chat. Every step is a conditional update, so a withdrawn request cannot finish."""

import sqlite3
from typing import Literal, NamedTuple

from acp_server.errors import BatonError


class Handoff(NamedTuple):
    id: int
    session: str
    platform: str
    asker: str  # processes
    taker: str
    state: Literal["waiting", "taken", "done", "failed"]
    reason: str
    advice: str


_COLUMNS = ", ".join(Handoff._fields)


def ask(db: sqlite3.Connection, session: str, platform: str, asker: str) -> int:
    query = "INSERT OR REPLACE INTO handoffs (session, platform, asker) VALUES (?, ?, ?)"
    return db.execute(query, (session, platform, asker)).lastrowid or 0


def get(db: sqlite3.Connection, number: int) -> Handoff | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM handoffs WHERE id = ?", (number,)).fetchone()
    return Handoff(*row) if row else None


def remove(db: sqlite3.Connection, number: int) -> Handoff | None:
    """Withdraw or clear away a request, and return how it stood."""
    last = get(db, number)
    db.execute("DELETE FROM handoffs WHERE id = ?", (number,))
    return last


def waiting(db: sqlite3.Connection) -> list[Handoff]:
    return [Handoff(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM handoffs WHERE state = 'waiting'")]


def take(db: sqlite3.Connection, number: int, taker: str) -> bool:
    query = "UPDATE handoffs SET state = 'taken', taker = ? WHERE id = ? AND state = 'waiting'"
    return bool(db.execute(query, (taker, number)).rowcount)


def finish(db: sqlite3.Connection, number: int) -> bool:
    query = "UPDATE handoffs SET state = 'done' WHERE id = ? AND state = 'taken'"
    return bool(db.execute(query, (number,)).rowcount)


def fail(db: sqlite3.Connection, number: int, error: BatonError) -> None:
    query = "UPDATE handoffs SET state = 'failed', reason = ?, advice = ? WHERE id = ? AND state = 'taken'"
    db.execute(query, (": ".join(filter(None, (error.summary, error.reason))), error.next, number))
