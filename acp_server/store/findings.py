"""The reviews whose findings are pinned to lines: each workspace's latest, for a day or until its session goes on."""

import sqlite3
import time
from typing import NamedTuple

_KEPT_SECONDS = 86400
_LATEST = """SELECT r.*, coalesce(parent.drafted, 0) FROM (
        SELECT max(seq) AS seq, s.id, s.root, s.workspace, s.parent FROM sessions s
        JOIN events INDEXED BY events_by_session ON session = s.id AND seq > turn_seq AND kind = 'reviewed'
        WHERE s.updated_at > ? AND s.source = 'tool' GROUP BY s.workspace
    ) r LEFT JOIN sessions parent ON parent.id = r.parent WHERE coalesce(parent.turn_seq, 0) < r.seq"""


class ReviewRow(NamedTuple):
    seq: int  # of its `reviewed` event
    session: str  # the reviewer's
    root: str
    workspace: str
    parent: str
    drafted: int  # paths that the parent's draft changes


def standing(db: sqlite3.Connection) -> list[ReviewRow]:
    return [ReviewRow(*row) for row in db.execute(_LATEST, (time.time() - _KEPT_SECONDS,))]
