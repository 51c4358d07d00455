"""A session's MCP servers: those in its settings and those that its client brings."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Notice
from acp_server.tools.mcp.servers import Claim, McpConnection, McpServers
from acp_server.tools.tool import Tool


def _claim(engine: Engine, session: Session) -> Claim:
    return engine.resources_of(session).get(Claim, lambda: Claim(engine.resources.get(McpServers)))


def _servers(engine: Engine, session: Session, surface: Surface) -> list[McpConnection]:
    claim, settings = _claim(engine, session), engine.settings(session.state.root)
    wanted = {**settings.mcp, **surface.mcp}
    return [claim.server(name, one, session.state.cwd, settings.network) for name, one in wanted.items()]


def start_in_background(engine: Engine, session: Session, surface: Surface) -> None:
    engine.tasks.start(_wait(session, _claim(engine, session), _servers(engine, session, surface)))


async def mcp_tools(run: RunContext) -> list[Tool[Any]]:
    servers = _servers(run.engine, run.session, run.surface)
    await _wait(run.session, _claim(run.engine, run.session), servers)
    return [tool for server in servers if not server.problem for tool in server.tools]


async def _wait(session: Session, claim: Claim, servers: list[McpConnection]) -> None:
    """For a bounded time, and tell the user once of each server that is not ready."""
    for server in servers:
        with suppress(TimeoutError):
            async with asyncio.timeout(server.deadline - time.monotonic()):
                await server.settled.wait()
        if not claim.closed and (server.problem or not server.settled.is_set()):
            state = f"failed: {server.problem}" if server.problem else "has not answered yet"
            text = f"The MCP server {server.name} {state}. Going on without it."
            if text not in claim.reported:
                claim.reported.add(text)
                session.stream(Notice(text, "warning"))
