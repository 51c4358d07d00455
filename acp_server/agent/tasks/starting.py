"""Sending work to the resident process, from any other."""

import asyncio
import os
from collections.abc import Sequence

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.messages import Block, Text
from acp_server.resident import task_sending
from acp_server.resident.task_request import TaskRequest, TaskSession

_GO_ON = "Go on with the task from where you stopped."


async def start_beside(engine: Engine, session: Session, surface: Surface, content: Sequence[Block]) -> str:
    """Start a task in a new session with this one's folders, role and model. Returns its id."""
    state = session.state
    new = TaskSession(state.root, state.role, state.model, state.directories)
    return await _send(engine, _request(session, surface, new, content))


async def go_on(engine: Engine, session: Session, surface: Surface) -> None:
    """Move the session's unfinished turn to the background or, if it has ended, start one that goes on."""
    content = () if session.state.turn else (Text(_GO_ON),)
    await _send(engine, _request(session, surface, session.id, content))
    await session.catch_up()


def _request(
    session: Session, surface: Surface, target: TaskSession | str, content: Sequence[Block]
) -> TaskRequest:
    return TaskRequest(
        target,
        surface.name,
        dict(os.environ if surface.environment is None else surface.environment),
        dict(surface.mcp),
        tuple(content),
        surface.origin,
        plan_only=session.state.turn_mode == "plan",
    )


async def _send(engine: Engine, request: TaskRequest) -> str:
    refuse_the_agent("start a background task")
    return await asyncio.to_thread(task_sending.send, engine.home, request)
