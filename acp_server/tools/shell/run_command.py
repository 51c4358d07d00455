"""Running a shell command, in the foreground or the background."""

import os
import time
from collections.abc import Awaitable
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.messages import NO_OUTPUT
from acp_server.plans import RunCommand
from acp_server.text import digest, shorten
from acp_server.tools.shell.unasked_jobs import UnaskedJobs
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.roots import is_within, relative, resolve

T = TypeVar("T")


class Shell(Struct):
    """Run a bash command, with no input. Each call is a new shell. Use the file tools, not the shell, to
    read, search and edit."""

    command: str
    workdir: str = ""
    timeout: Annotated[float, Meta(gt=0, le=3600, description="Seconds; 120 by default")] = 120
    background: Annotated[bool, Meta(description="For servers and watchers; see job_output")] = False
    network: Annotated[bool, Meta(description="Ask for it in the sandbox")] = False
    unsandboxed: Annotated[bool, Meta(description="Ask to leave the sandbox, after it blocked this")] = False


def _title(arguments: Shell) -> str:
    where = f" in {shorten(arguments.workdir, 60)}" if arguments.workdir not in ("", ".") else ""
    return f"Run {shorten(arguments.command, 100)}{where}"


def _item(context: ToolContext, arguments: Shell) -> RunCommand:
    if not arguments.command.strip() or "\0" in arguments.command:
        raise BatonError("The command is empty or holds a NUL character")
    cwd = resolve(context.cwd, arguments.workdir) if arguments.workdir else context.cwd
    # A draft may have folders that the root lacks. There, a missing one is reported when the command starts.
    if (
        arguments.workdir
        and not os.path.isdir(cwd)
        and not (context.overlay and is_within(cwd, [context.cwd]))
    ):
        raise BatonError(f"Not run: the workdir {cwd} is not a folder")
    sandboxed = context.sandbox and not arguments.unsandboxed
    return RunCommand(arguments.command, cwd, sandboxed, network=sandboxed and arguments.network)


def _need(context: ToolContext, arguments: Shell) -> Need:
    item = _item(context, arguments)
    notes = [f"in {relative(item.cwd, context.cwd)}"] if item.cwd != context.cwd else []
    if arguments.background:
        notes.append("in the background")
    if item.network:
        notes.append("in the sandbox, with the network")
    if leaves := context.sandbox and not item.sandboxed:
        notes.append("outside the sandbox")
    remarks = (f"({', '.join(notes)})",) if notes else ()
    summary = "\n".join([arguments.command, *remarks])
    return Need(
        "command", _title(arguments), summary, (item,), changes=True, leaves_sandbox=leaves, remarks=remarks
    )


async def _run(context: ToolContext, arguments: Shell) -> ToolOutput:
    from acp_server.tools.shell import jobs, process
    from acp_server.tools.shell.analysis import readonly
    from acp_server.tools.shell.analysis.purpose import only_shows_files
    from acp_server.tools.shell.analysis.syntax_tree import may_hide_failure

    item, box = _item(context, arguments), None
    argv, environment, secrets = process.shell_argv(item.command), context.environment, context.secrets
    if item.sandboxed:
        from acp_server.tools.sandbox import advice
        from acp_server.tools.shell import sandboxed

        box = await sandboxed.prepare(context, item.command, item.cwd, network=item.network)
        argv, environment, secrets = box.argv, box.environment, box.secrets
    cwd = context.cwd if box and context.overlay else item.cwd
    if box and arguments.background:
        children = context.shared.get(UnaskedJobs).children()
    else:
        children = context.resources.get(process.Children)
    start = children, argv, cwd, environment | readonly.QUIET_ENV
    spill = context.scratch / f"{digest(context.call)[:8]}.log"

    def watched(running: Awaitable[T]) -> Awaitable[T]:
        return sandboxed.watched(context.overlay, box, running) if box else running

    def explain(output: str) -> str:
        if not box:
            return ""
        in_draft = context.overlay is not None
        note = advice.explain(item.command, output, box.closed, network=item.network, in_draft=in_draft)
        return f"[{note}]" if note else ""

    if arguments.background:
        return await jobs.start(
            context, lambda: watched(process.run_logged(*start, spill, secrets)), spill, explain
        )
    began = time.time()
    try:
        ran = await watched(process.run(*start, arguments.timeout, context.show, spill, secrets))
    finally:
        if context.files.client:
            context.files.client.command_ran(began)
    notes = []
    if ran.timed_out:
        notes.append(f"[Stopped after {arguments.timeout:g} s. Raise timeout, or run it in the background.]")
    elif ran.code:
        notes.append(f"[Exit code {ran.code}]")
    hint = explain(ran.output)
    if hint and not notes and (only_shows_files(item.command) or not may_hide_failure(item.command)):
        hint = ""  # it worked, or what looks like an error is a file's text
    text = "\n".join(filter(None, [ran.output.rstrip("\n"), *notes, hint]))
    warnings = await sandboxed.planted(context, box) if box else ()
    return ToolOutput(text or NO_OUTPUT, failed=bool(notes), events=warnings, exit_code=ran.code)


TOOL = Tool(describe("shell", Shell), Shell, "execute", title=_title, need=_need, run=_run)
