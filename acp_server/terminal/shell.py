"""`!command`: the user's own command, whose output the model gets with the next prompt."""

import asyncio
import os
from collections.abc import Callable

from acp_server.agent.session.session import scratch_folder
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Noted
from acp_server.text import fenced
from acp_server.tools.shell import process
from acp_server.tools.shell.analysis import readonly


async def run_command(run: RunContext, command: str, cwd: str, heard: Callable[[str], None]) -> process.Ran:
    """Keys are kept out of its environment, since what it prints is sent on."""
    spill = scratch_folder(run.engine.home, run.session.id) / f"{os.urandom(4).hex()}.log"
    environment = run.environment | readonly.QUIET_ENV
    said = f"The user ran a command in {cwd}:\n{fenced(command, 'sh')}\n"
    try:
        children = run.resources.get(process.Children)
        ran = await process.run(
            children, process.shell_argv(command), cwd, environment, None, heard, spill, run.session.secrets
        )
    except asyncio.CancelledError:
        await run.session.append(Noted(f"{said}They stopped it before it ended."))
        raise
    await run.session.append(
        Noted(f"{said}It ended with code {ran.code}, and printed:\n{fenced(ran.output)}")
    )
    return ran
