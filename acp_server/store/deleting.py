"""Removing a session from the log and from the search index."""

import sqlite3

from acp_server.store import search
from acp_server.store.sessions import IS_SUBAGENT


def delete(db: sqlite3.Connection, session: str) -> list[str]:
    """Remove a session and its sub-agents' sessions, and return their ids."""
    query = f"SELECT id FROM sessions WHERE id = ?1 OR (parent = ?1 AND {IS_SUBAGENT})"
    ids = [found for (found,) in db.execute(query, (session,)).fetchall()]
    for one in ids:
        search.forget(db, one)
        db.execute("DELETE FROM sessions WHERE id = ?", (one,))
    return ids
