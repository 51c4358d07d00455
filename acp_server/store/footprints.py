"""What sessions did, for telling them apart: the branch that each began on, and the files that it changed."""

import sqlite3
from typing import NamedTuple

from acp_server import events as ev
from acp_server.store import log


class Footprint(NamedTuple):
    branch: str
    paths: tuple[str, ...]


def of(db: sqlite3.Connection, sessions: list[str]) -> dict[str, Footprint]:
    found = {}
    for session in sessions:
        branch, paths = "", dict[str, None]()
        for _, _, event in log.history(db, session, kinds=("started", "begun", "checkpointed")):
            if isinstance(event, ev.Started):
                branch = event.branch
            elif isinstance(event, ev.Begun) and event.landing:
                paths[event.landing.path] = None
            elif isinstance(event, ev.Checkpointed):
                paths |= dict.fromkeys(event.changed)
        found[session] = Footprint(branch, tuple(paths))
    return found
