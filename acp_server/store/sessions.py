"""Listing, finding and removing sessions. A whole line of successors is one row."""

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from acp_server.errors import BatonError
from acp_server.events import INTERACTIVE, PLATFORMS
from acp_server.store.locks import is_held, turn_lock_path
from acp_server.store.log import missing


class SessionRow(NamedTuple):
    id: str
    latest_id: str
    title: str | None
    preview: str
    source: str
    parent: str
    root: str
    workspace: str
    directories: str  # JSON
    model: str
    created_at: float
    updated_at: float
    messages: int
    input_tokens: int
    output_tokens: int
    pinned: int
    archived: int
    in_turn: int  # unfinished: running, parked or interrupted
    drafted: int  # paths that its draft changes
    is_subagent: int
    waiting: int  # approvals, other than a draft's review


IS_SUBAGENT = "(source = 'tool' AND parent != '')"  # `State.is_subagent`, in SQL
_ROWS = f"""SELECT {", ".join(SessionRow._fields[:-2])}, {IS_SUBAGENT},
    (SELECT count(*) FROM approvals INDEXED BY approvals_waiting
        WHERE session = s.id AND undecided IS NOT NULL AND NOT is_draft)
    FROM sessions s"""


def new_id(source: str) -> str:
    return time.strftime("%Y%m%d_%H%M%S_") + os.urandom(4 if source in PLATFORMS else 3).hex()


def get(db: sqlite3.Connection, session: str) -> SessionRow:
    """Find a session by any full id that it has had; compaction gives it a new one."""
    query = f"{_ROWS} WHERE id = (SELECT session FROM names WHERE name = ? AND is_id)"
    if row := db.execute(query, (session,)).fetchone():
        return SessionRow(*row)
    raise missing(session)


def recent(
    db: sqlite3.Connection,
    *,
    limit: int,
    sources: Sequence[str] = (),
    subagents: bool = True,
    notable: bool = False,
    workspace: str | None = None,
    archived: bool | None = False,
    before: tuple[float, str] | None = None,
    order: Literal["updated_at", "turn_seq"] = "updated_at",
) -> list[SessionRow]:
    """The most recently active first. `before` is the time and id of the last row of the page before.

    `notable` keeps only those that are pinned, in a turn or waiting.
    """
    conditions: list[tuple[str, Sequence[object]]] = [("1", ())]
    if sources:
        conditions.append(("source IN (SELECT value FROM json_each(?))", [json.dumps(sources)]))
    if not subagents:
        conditions.append((f"NOT {IS_SUBAGENT}", ()))
    if notable:
        waiting = "SELECT session FROM approvals INDEXED BY approvals_waiting WHERE undecided IS NOT NULL"
        conditions.append((f"(pinned OR in_turn OR id IN ({waiting}))", ()))
    if workspace:
        conditions.append(("workspace = ?", [workspace]))
    if archived is not None:
        conditions.append(("archived = ?", [archived]))
    if before:
        conditions.append(("(updated_at, id) < (?, ?)", before))
    where = " AND ".join(condition for condition, _ in conditions)
    values = [value for _, values in conditions for value in values]
    query = f"{_ROWS} WHERE {where} ORDER BY {order} DESC, id DESC LIMIT ?"
    return [SessionRow(*row) for row in db.execute(query, (*values, min(limit, 2**62)))]


def latest(db: sqlite3.Connection, workspace: str | None) -> SessionRow:
    """The latest editor or terminal session of this workspace, else of any."""
    for where in (workspace, None):
        if rows := recent(db, limit=1, sources=INTERACTIVE, workspace=where):
            if rows[0].updated_at > time.time():  # the clock was set back, so only the log's order tells
                rows = recent(db, limit=1, sources=INTERACTIVE, workspace=where, order="turn_seq")
            return rows[0]
    reason = "no editor or terminal session is stored yet"
    raise BatonError("No session to continue", reason, "start one with `baton`", "not_found")


def find(db: sqlite3.Connection, name: str, workspace: str | None = None) -> SessionRow:
    """By a full id, `latest`, a title or the start of an id."""
    if name == "latest":
        return latest(db, workspace)
    for query in (
        "SELECT session FROM names WHERE name = ?1 AND is_id",
        "SELECT id FROM sessions WHERE title = ?1 UNION SELECT session FROM names WHERE name = ?1",
        "SELECT session FROM names WHERE is_id AND ?1 != '' AND name >= ?1 AND name < ?1 || char(1114111)"
        " UNION SELECT id FROM sessions WHERE title = ?1 COLLATE NOCASE",
    ):
        found = db.execute(f"{_ROWS} WHERE id IN ({query}) ORDER BY updated_at DESC LIMIT 11", (name,))
        rows = [SessionRow(*row) for row in found]
        if len(rows) == 1:
            return rows[0]
        if rows:
            lines = [f"{row.latest_id}  {row.title or row.preview[:60]}" for row in rows[:10]]
            if len(rows) > 10:
                lines.append("…")
            reason = "\n".join(["it could be:", *lines])
            raise BatonError(f"{name!r} names several sessions", reason, "give more of the id", "usage")
    raise missing(name)


def activity(home: Path, row: SessionRow) -> Literal["idle", "running", "waiting"]:
    if row.waiting:
        return "waiting"
    return "running" if row.in_turn and is_held(turn_lock_path(home, row.id)) else "idle"


def set_flag(db: sqlite3.Connection, session: str, flag: Literal["pinned", "archived"], value: bool) -> None:
    db.execute(f"UPDATE sessions SET {flag} = ? WHERE id = ?", (value, session))


def archive_idle(db: sqlite3.Connection, days: int) -> None:
    query = "UPDATE sessions SET archived = 1 WHERE updated_at < ? AND NOT (archived OR pinned OR in_turn)"
    db.execute(query, (time.time() - days * 86400,))


def deleted(db: sqlite3.Connection, ids: Sequence[str]) -> list[str]:
    """Those of these sessions that are no longer stored."""
    return [one for one in ids if not db.execute("SELECT 1 FROM sessions WHERE id = ?", (one,)).fetchone()]


def uses_root(db: sqlite3.Connection, root: str) -> bool:
    return db.execute("SELECT 1 FROM sessions WHERE root = ?", (root,)).fetchone() is not None


def generation(db: sqlite3.Connection, session: str) -> int:
    """How many ids the session has had: 1 if it was never compacted."""
    return int(db.execute("SELECT count(*) FROM names WHERE session = ? AND is_id", (session,)).fetchone()[0])
