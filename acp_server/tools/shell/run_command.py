"""Running a shell command, in the foreground or the background."""

import asyncio
import time
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.plans import RunCommand
from acp_server.text import digest, printable, shorten
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.programs import without_credentials
from acp_server.workspace.roots import relative


class Shell(Struct):
    """Run a bash command in the working folder, with no input. Each call is a new shell. Use the file
    tools, not the shell, to read, search and edit."""

    command: str
    timeout: Annotated[float, Meta(gt=0, le=3600, description="Seconds; 120 by default")] = 120
    background: Annotated[bool, Meta(description="For servers and watchers; see job_output")] = False
    unsandboxed: Annotated[bool, Meta(description="Ask to leave the sandbox, after it blocked this")] = False


def _title(arguments: Shell) -> str:
    return f"Run {shorten(arguments.command, 100)}"


def _need(context: ToolContext, arguments: Shell) -> Need:
    if not arguments.command.strip() or "\0" in arguments.command:
        raise BatonError("The command is empty or holds a NUL character")
    item = RunCommand(arguments.command, context.cwd, context.sandbox and not arguments.unsandboxed)
    notes = ["in the background"] if arguments.background else []
    if context.sandbox and not item.sandboxed:
        notes.append("outside the sandbox")
    summary = arguments.command + (f"\n({', '.join(notes)})" if notes else "")
    # Unasked, either would undo the sandbox: a grant is for a script that sandboxed commands can rewrite,
    # and a command that stays running can swap a folder for a link under the file tools.
    always_ask = context.sandbox and (arguments.unsandboxed or arguments.background)
    return Need("command", _title(arguments), summary, (item,), changes=True, always_ask=always_ask)


async def _run(context: ToolContext, arguments: Shell) -> ToolOutput:
    from acp_server.tools.shell import process
    from acp_server.tools.shell.analysis import readonly

    argv, environment = process.shell_argv(arguments.command), context.environment | readonly.QUIET_ENV
    if sandboxed := context.sandbox and not arguments.unsandboxed:
        from acp_server.tools.sandbox import launch
        from acp_server.tools.shell import committed_secrets

        environment = without_credentials(environment)  # nobody is asked, and `env` would print them
        present = await asyncio.to_thread(launch.self_running, context.roots)
        places = (
            context.cwd,
            context.roots,
            context.home,
            launch.scratch_for(context.scratch),
            context.scratch,
        )
        argv = await asyncio.to_thread(launch.wrap, argv, *places)
        if committed_secrets.may_print_history(arguments.command):
            listing = await asyncio.to_thread(launch.wrap, committed_secrets.LISTING, *places)
            secrets = await asyncio.to_thread(
                committed_secrets.with_committed, context.secrets, listing, environment
            )
            context = replace(context, secrets=secrets)
    spill = context.scratch / f"{digest(context.call)[:8]}.log"
    if arguments.background:
        from acp_server.tools.shell import jobs

        return await jobs.start(context, argv, environment, spill)
    began, children = time.time(), context.resources.get(process.Children)
    try:
        ran = await process.run(
            children, argv, context.cwd, environment, arguments.timeout, context.show, spill, context.secrets
        )
    finally:
        if context.files.client:
            context.files.client.command_ran(began)
    notes = []
    if ran.timed_out:
        notes.append(f"[Stopped after {arguments.timeout:g} s. Raise timeout, or run it in the background.]")
    elif ran.code:
        notes.append(f"[Exit code {ran.code}]")
        if sandboxed:
            notes.append("[It ran in the sandbox, with no network and writes only in the working folder.]")
    text = "\n".join(filter(None, [ran.output.rstrip("\n"), *notes]))
    warnings = await _planted(context, present) if sandboxed else ()
    return ToolOutput(text or "(no output)", failed=bool(notes), events=warnings)


async def _planted(context: ToolContext, before: set[str]) -> tuple[Notice, ...]:
    """A sandbox can freeze only what exists, so it cannot stop these from being made."""
    from acp_server.tools.sandbox import launch

    if not (new := await asyncio.to_thread(launch.self_running, context.roots) - before):
        return ()
    names = printable(shorten(", ".join(relative(path, context.cwd) for path in sorted(new)), 400))
    return (
        Notice(f"That command made {names}, which can run things outside the sandbox. Check it.", "warning"),
    )


TOOL = Tool(describe("shell", Shell), Shell, "execute", title=_title, need=_need, run=_run)
