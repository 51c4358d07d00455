"""The tools that `baton setup` and `baton doctor` offer a model: those of a real turn, with the MCP servers' own."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from acp_server.agent.turn.toolset import BUILT_IN_SPECS
from acp_server.messages import ToolSpec
from acp_server.settings import Settings
from acp_server.text import plural

START_SECONDS = 30  # longer than a prompt waits, since `npx` and `uvx` download a server at its first start


class ProbeTools(NamedTuple):
    specs: tuple[ToolSpec, ...]
    ready: list[str]  # a line for each server
    failed: list[str]


async def gather(home: Path, settings: Settings, folder: str) -> ProbeTools:
    """Start each server, list its tools and end it again. No tool is called."""
    wanted = {name: one for name, one in settings.mcp.items() if one.enabled}
    if not wanted:
        return ProbeTools(BUILT_IN_SPECS, [], [])
    from acp_server.agent.secrets.known import known_secrets
    from acp_server.tools.mcp import on_demand
    from acp_server.tools.mcp.servers import Claim, McpServers
    from acp_server.tools.mcp.sign_ins import SignInKeeper

    pool = McpServers(SignInKeeper(home, []))
    servers = [Claim(pool).server(name, one, folder, settings.network) for name, one in wanted.items()]
    waits = [asyncio.create_task(server.settled.wait()) for server in servers]
    try:
        await asyncio.wait(waits, timeout=START_SECONDS)
        tools = {one.name: one.tools for one in servers if one.settled.is_set() and not one.problem}
        mask, late = known_secrets(home, folder).mask, f"no answer within {START_SECONDS} s"
        failed = [mask(f"{one.name}: {one.problem or late}") for one in servers if one.name not in tools]
    finally:
        await pool.close()
        for wait in waits:
            wait.cancel()
    specs = (*BUILT_IN_SPECS, *(tool.spec for tool in on_demand.split(tools)[0]))
    return ProbeTools(specs, [f"{name}: {plural(len(own), 'tool')}" for name, own in tools.items()], failed)
