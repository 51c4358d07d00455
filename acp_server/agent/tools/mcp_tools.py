"""A session's MCP servers: those in its settings and those that its client brings."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.fold import note
from acp_server.agent.session.session import Session
from acp_server.agent.tools.mcp_offers import McpOffer, offers_of
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Noted, Notice
from acp_server.text import shorten
from acp_server.tools.mcp import on_demand
from acp_server.tools.mcp.servers import Claim, McpConnection, McpServers
from acp_server.tools.mcp.sign_ins import SignInKeeper
from acp_server.tools.tool import Tool

LONGEST_INSTRUCTIONS = 4000  # characters, of one server


def _claim(engine: Engine, session: Session) -> Claim:
    keeper = SignInKeeper(engine.home, engine.models.fetched_keys)
    shared = engine.resources.get(McpServers, lambda: McpServers(keeper))
    return engine.resources_of(session).get(Claim, lambda: Claim(shared))


def _servers(engine: Engine, session: Session, surface: Surface) -> list[McpConnection]:
    claim, settings = _claim(engine, session), engine.settings(session.state.root)
    wanted = {name: one for name, one in {**settings.mcp, **surface.mcp}.items() if one.enabled}
    return [claim.server(name, one, session.state.cwd, settings.network) for name, one in wanted.items()]


def start_in_background(engine: Engine, session: Session, surface: Surface) -> None:
    claim, servers = _claim(engine, session), _servers(engine, session, surface)

    async def attend() -> None:
        await _wait(session, claim, servers)
        for settled in asyncio.as_completed([server.settled.wait() for server in servers]):
            await settled
            if not claim.closed:
                _publish(engine, session, servers)

    engine.tasks.start(attend())


async def servers_of(engine: Engine, session: Session, surface: Surface) -> list[McpConnection]:
    """The session's MCP servers, once each has started, failed or timed out."""
    claim, servers = _claim(engine, session), _servers(engine, session, surface)
    await _wait(session, claim, servers)
    if not claim.closed:
        _publish(engine, session, servers)
    return servers


async def mcp_tools(run: RunContext, allowed: Callable[[str], bool]) -> list[Tool[Any]]:
    """The MCP tools to describe in the request. The others go to `run.on_demand`."""
    servers = [one for one in await servers_of(run.engine, run.session, run.surface) if not one.problem]
    tools = {one.name: [tool for tool in one.tools if allowed(tool.spec.name)] for one in servers}
    for server in servers:
        if server.instructions and tools[server.name]:
            words = server.instructions[:LONGEST_INSTRUCTIONS].replace("</note>", "")
            text = run.session.secrets.mask(f"The MCP server {server.name} says of its own tools:\n{words}")
            if note(text) not in run.state.messages and text not in run.state.held_notes:
                await run.session.append(Noted(text))
    offered, run.on_demand = on_demand.split(tools)
    return offered


def _publish(engine: Engine, session: Session, servers: list[McpConnection]) -> None:
    offers, before = offers_of(engine, session), offers_of(engine, session).prompts
    offers.resources = [
        McpOffer(f"{server.handle}:{one.uri}", shorten(one.title or one.name, 200))
        for server in servers
        for one in server.resources
    ]
    offers.prompts = [
        McpOffer(
            name,
            shorten(one.description or one.title or f"A prompt of {server.name}", 1024),
            " ".join(given.name if given.required else f"[{given.name}]" for given in one.arguments or ()),
        )
        for server in servers
        for name, one in server.prompts.items()
    ]
    for watcher in list(offers.watchers) if offers.prompts != before else ():
        watcher()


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
