"""Totals over the store. They read one row a session and never the events."""

import sqlite3
from typing import NamedTuple


class Totals(NamedTuple):
    sessions: int
    messages: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int  # of the input
    cost: float  # in US dollars, of the requests whose price is known


def by_source(db: sqlite3.Connection) -> dict[str, Totals]:
    """The source with the most sessions first."""
    query = """SELECT source, count(*), total(messages), total(input_tokens), total(output_tokens),
        total(cached_tokens), total(cost)
        FROM sessions GROUP BY source ORDER BY 2 DESC, 1"""
    return {
        source: Totals._make((*map(int, counts), round(cost, 6)))
        for source, *counts, cost in db.execute(query)
    }


def size(db: sqlite3.Connection) -> int:
    """In bytes, counting what is still in the write-ahead log."""
    return int(
        db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    )


def workspaces(db: sqlite3.Connection) -> list[str]:
    query = "SELECT workspace FROM sessions UNION SELECT workspace FROM grants"
    return [workspace for (workspace,) in db.execute(query)]
