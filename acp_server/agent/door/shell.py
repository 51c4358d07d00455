"""`!command`: the user's own command, whose output the model gets with the next prompt."""

import asyncio
import os
from collections.abc import Callable

from acp_server.agent.door.handle import Handle
from acp_server.agent.secrets.known import credentials_of
from acp_server.agent.session.session import scratch_folder
from acp_server.agent.turn.run_context import child_environment
from acp_server.events import Noted
from acp_server.text import fenced
from acp_server.tools.shell import process
from acp_server.tools.shell.analysis import readonly


async def run_command(handle: Handle, command: str, cwd: str, heard: Callable[[str], None]) -> process.Ran:
    """Run the user's command, even during a turn.

    Keys are kept out of its environment, since the model gets its output.
    """
    engine, session, surface = handle.engine, handle.session, handle.surface
    spill = scratch_folder(engine.home, session.id) / f"{os.urandom(4).hex()}.log"
    environment = child_environment(engine.settings(session.state.root), surface) | readonly.QUIET_ENV
    session.renew_secrets(credentials_of(surface.environment or {}, surface.mcp))
    said = f"The user ran a command in {cwd}:\n{fenced(command, 'sh')}\n"
    try:
        children = engine.resources_of(session).get(process.Children)
        ran = await process.run(
            children, process.shell_argv(command), cwd, environment, None, heard, spill, session.secrets
        )
    except asyncio.CancelledError:
        await session.append(Noted(f"{said}They stopped it before it ended."))
        raise
    await session.append(Noted(f"{said}It ended with code {ran.code}, and printed:\n{fenced(ran.output)}"))
    return ran
