"""Which items of which approvals still wait, whose answer wins, and "always" grants."""

import json
import sqlite3
from typing import NamedTuple

from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Decided
from acp_server.plans import Approval, Grant


class ApprovalRow(NamedTuple):
    id: str
    session: str
    seq: int
    root: str
    workspace: str


class GrantRow(NamedTuple):
    id: int
    workspace: str
    tool: str
    scope: str
    at: float


_ROWS = "SELECT a.id, session, seq, root, workspace FROM approvals a JOIN sessions s ON s.id = session"


def add(db: sqlite3.Connection, session: str, seq: int, approval: Approval) -> None:
    numbers = json.dumps(list(range(len(approval.items))))
    row = (approval.id, session, seq, numbers, approval.is_draft)
    db.execute("INSERT INTO approvals VALUES (?, ?, ?, ?, ?)", row)


def undecided(db: sqlite3.Connection, session: str, approval: str) -> set[int]:
    row = db.execute(
        "SELECT undecided FROM approvals WHERE session = ? AND id = ?", (session, approval)
    ).fetchone()
    return set(json.loads(row[0])) if row and row[0] else set()


def decide(db: sqlite3.Connection, session: str, answer: Decided, at: float) -> Decided | None:
    """Cut an answer down to the items that are still undecided.

    The write lock makes the check and the update atomic.
    """
    key, waited = (session, answer.approval), undecided(db, session, answer.approval)
    won = waited.intersection(answer.items)
    if not won:
        return None
    left = json.dumps(sorted(waited - won)) if waited - won else None
    db.execute("UPDATE approvals SET undecided = ? WHERE session = ? AND id = ?", (left, *key))
    db.executemany(
        "INSERT OR IGNORE INTO grants (workspace, tool, scope, at)"
        " SELECT workspace, ?, ?, ? FROM sessions WHERE id = ?",
        [(grant.tool, grant.scope, at, session) for grant in answer.grants],
    )
    return replace(answer, items=tuple(sorted(won)))


def waiting(db: sqlite3.Connection) -> list[ApprovalRow]:
    rows = db.execute(f"{_ROWS} WHERE undecided IS NOT NULL")
    return sorted((ApprovalRow(*row) for row in rows), key=lambda row: row.seq)


def find(db: sqlite3.Connection, prefix: str) -> ApprovalRow:
    query = f"{_ROWS} WHERE a.id >= ?1 AND a.id < ?1 || char(1114111) ORDER BY undecided IS NULL LIMIT 6"
    rows = [ApprovalRow(*row) for row in db.execute(query, (prefix,))] if prefix else []
    if not rows:
        advice = "see `baton approvals list`"
        raise BatonError(f"No approval {prefix!r}", "no approval has that id", advice, "not_found")
    if len(ids := {row.id for row in rows}) > 1:
        reason = f"it begins {', '.join(sorted(ids))}"
        raise BatonError(f"{prefix!r} names several approvals", reason, "give more of the id", "usage")
    return rows[0]


def granted(db: sqlite3.Connection, workspace: str) -> set[Grant]:
    return {
        Grant(*row) for row in db.execute("SELECT tool, scope FROM grants WHERE workspace = ?", (workspace,))
    }


def grants(db: sqlite3.Connection, workspace: str | None = None) -> list[GrantRow]:
    query = "SELECT id, workspace, tool, scope, at FROM grants WHERE ?1 IS NULL OR workspace = ?1 ORDER BY id"
    return [GrantRow(*row) for row in db.execute(query, (workspace,))]


def revoke(db: sqlite3.Connection, grant: int) -> None:
    if not db.execute("DELETE FROM grants WHERE id = ?", (grant,)).rowcount:
        raise BatonError(
            f"No grant {grant}", "no grant has that number", "see `baton grants list`", "not_found"
        )
