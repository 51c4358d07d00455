"""Sending work to the resident process, from any other."""

import asyncio
import os
import time
from collections.abc import Sequence

import msgspec

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.tasks.request import METHOD, TaskRequest, TaskSession
from acp_server.errors import BatonError
from acp_server.messages import Block, Text
from acp_server.resident import workers
from acp_server.resident.link import Link

_ANSWER_SECONDS = 60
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

    def send() -> str:
        with workers.connect(engine.home) as connection:
            link = Link(connection)
            link.deadline = time.monotonic() + _ANSWER_SECONDS
            return str(link.request(METHOD, msgspec.to_builtins(request))["sessionId"])

    try:
        return await asyncio.to_thread(send)
    except TimeoutError as error:
        reason = f"it said nothing for {_ANSWER_SECONDS} s"
        raise BatonError("The background process does not answer", reason, "see `baton tasks`") from error
