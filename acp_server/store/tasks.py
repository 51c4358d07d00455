"""The sessions in which something is going on, or has lately gone on in the background."""

import sqlite3
import time
from collections.abc import Mapping
from typing import NamedTuple

from acp_server.events import TurnEnded
from acp_server.store.bodies import decode
from acp_server.store.log import Entry, changed_since
from acp_server.store.sessions import IS_SUBAGENT

FINISHED_DAYS = 3  # for which a background task that left no draft is listed
MOST_LISTED = 200


class TaskRow(NamedTuple):
    id: str
    preview: str
    in_background: bool
    started_at: float  # these are of its latest turn
    last_at: float
    ended: TurnEnded | None


_IN_BACKGROUND = """EXISTS (SELECT 1 FROM events WHERE session = s.id AND seq > turn_seq AND kind = 'turn_moved'
    AND json_extract(CAST(body AS TEXT), '$.to') IN ('queued', 'background'))"""
_ROWS = f"""SELECT id, preview, {_IN_BACKGROUND},
    coalesce((SELECT at FROM events WHERE seq = turn_seq), created_at),
    iif(in_turn, (SELECT at FROM events WHERE session = s.id ORDER BY seq DESC LIMIT 1), updated_at),
    (SELECT body FROM events WHERE session = s.id AND seq > turn_seq AND kind = 'turn_ended')
    FROM sessions s
    WHERE NOT {IS_SUBAGENT} AND (?1 IS NULL OR workspace = ?1) AND (
        in_turn OR drafted OR id IN (SELECT session FROM approvals WHERE undecided IS NOT NULL)
        OR (updated_at > ?2 AND NOT archived AND {_IN_BACKGROUND})
    ) ORDER BY turn_seq DESC LIMIT {MOST_LISTED}"""


def listed(db: sqlite3.Connection, workspace: str | None) -> list[TaskRow]:
    rows = []
    for name, preview, background, started, last, body in db.execute(
        _ROWS, (workspace, time.time() - FINISHED_DAYS * 86400)
    ):
        ended = decode(db, name, body) if body else None
        assert ended is None or isinstance(ended, TurnEnded)
        rows.append(TaskRow(name, preview, bool(background), started, last, ended))
    return rows


def listed_with_news(
    db: sqlite3.Connection, workspace: str | None, cursors: Mapping[str, int]
) -> tuple[list[TaskRow], dict[str, list[Entry]]]:
    rows = listed(db, workspace)
    return rows, changed_since(db, {row.id: cursors[row.id] for row in rows if row.id in cursors})


def unmerged_subagents(db: sqlite3.Connection, parent: str) -> list[str]:
    query = f"SELECT id FROM sessions WHERE parent = ? AND {IS_SUBAGENT} AND (in_turn OR drafted) ORDER BY created_at"
    return [name for (name,) in db.execute(query, (parent,))]
