"""Holding a session's turn lock for work other than a turn."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError

if TYPE_CHECKING:
    from acp_server.agent.turn.run_context import RunContext


@asynccontextmanager
async def between_turns(
    engine: Engine, session: Session, surface: Surface, doing: str
) -> AsyncIterator["RunContext"]:
    """Hold the turn lock for something other than a turn. A parked turn is left as it is."""
    from acp_server.agent.turn.run_context import RunContext

    for _ in range(10):  # others hold the lock for a moment when they look whether it is free
        if lock := session.try_lock():
            break
        await session.changed.wait(0.02)
    else:
        raise BatonError(f"Cannot {doing} now", "a turn is running", "wait for it to end, or cancel it")
    with lock:
        await session.catch_up()
        yield RunContext(engine, session, surface)
