"""What came before: a session's last turns, a workspace's earlier prompts, and this terminal's session."""

import sqlite3
from typing import NamedTuple

from acp_server import events as ev
from acp_server.agent.door.sessions import row_of
from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.messages import typed_text
from acp_server.store import breadcrumbs, log, sessions
from acp_server.store.sessions import SessionRow

MOST_SESSIONS, MOST_TURNS, MOST_PROMPTS = 50, 100, 500


class LastTurns(NamedTuple):
    row: SessionRow
    earlier_messages: int
    events: list[ev.Event]


async def last_turns(engine: Engine, session: Session, count: int) -> LastTurns:
    """Read the last turns from the end of the log. To miss no event, add a listener before the next await."""
    row = await engine.store.read(sessions.get, session.id)
    first, earlier = await engine.store.read(log.last_turns, session.id, count)
    return LastTurns(row, earlier, await session.history(first))


def remember_for_terminal(engine: Engine, session: Session) -> None:
    """Make it what `baton -c` goes on with in this terminal."""
    if session.stored and engine.settings(session.state.root).session.terminal_continue:
        breadcrumbs.save(engine.home, session.id)


async def last_in_terminal(engine: Engine, workspace: str) -> SessionRow | None:
    if engine.settings(workspace).session.terminal_continue and (
        name := breadcrumbs.last_session(engine.home)
    ):
        return await row_of(engine, name)
    return None


async def earlier_prompts(engine: Engine, workspace: str) -> list[str]:
    """The newest first."""
    return await engine.store.read(_prompts, workspace)


def _prompts(db: sqlite3.Connection, workspace: str) -> list[str]:
    found: dict[str, None] = {}
    for row in sessions.recent(db, limit=MOST_SESSIONS, sources=ev.INTERACTIVE, workspace=workspace):
        first, _ = log.last_turns(db, row.id, MOST_TURNS)
        for _, _, event in reversed(log.history(db, row.id, first=first, kinds=("turn_started", "steered"))):
            assert isinstance(event, ev.TurnStarted | ev.Steered)
            found[typed_text(event.prompt.content)] = None
        if len(found) >= MOST_PROMPTS:
            break
    return list(filter(None, found))
