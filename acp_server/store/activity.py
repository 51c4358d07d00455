"""What other sessions have been carrying out lately."""

import sqlite3

from acp_server.events import Begun, Checkpointed, Finished, Proposed
from acp_server.plans import Item
from acp_server.store.bodies import decode

_EVENTS = """SELECT session, body FROM events NOT INDEXED
    WHERE seq > ? AND at >= ? AND session != ? AND kind IN ('begun', 'finished', 'checkpointed') ORDER BY seq"""
_PROPOSAL = "SELECT body FROM events WHERE seq = (SELECT seq FROM approvals WHERE session = ? AND id = ?)"


def of_others(
    db: sqlite3.Connection, session: str, seq: int, at: float
) -> tuple[list[Item], list[Checkpointed]]:
    """The items that were under way at some time since `at`, and the commands that ran wholly since."""
    numbers: dict[tuple[str, str], set[int]] = {}
    commands, began = [], set()
    for other, body in db.execute(_EVENTS, (seq, at, session)).fetchall():
        match event := decode(db, other, body):
            case Begun() | Finished(result="done" | "unknown"):
                numbers.setdefault((other, event.approval), set()).update(event.items)
                if isinstance(event, Begun):
                    began.add(other)
            case Checkpointed() if other in began:
                commands.append(event)
    items: list[Item] = []
    for key, chosen in numbers.items():
        if (row := db.execute(_PROPOSAL, key).fetchone()) and isinstance(
            proposed := decode(db, key[0], row[0]), Proposed
        ):
            items += (proposed.approval.items[number] for number in chosen)
    return items, commands
