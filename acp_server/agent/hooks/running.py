"""Running one hook where the model's own commands would run, and telling the model what it changed."""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from acp_server.agent.draft.commands import run_in_overlay
from acp_server.agent.edits.command_changes import following_command
from acp_server.agent.turn.run_context import RunContext
from acp_server.config import write_private
from acp_server.errors import BatonError
from acp_server.events import Noted, Notice, Seen
from acp_server.settings import Hook
from acp_server.text import shorten
from acp_server.tools.shell import process
from acp_server.tools.tool import ToolOutput
from acp_server.workspace.diff import hunks
from acp_server.workspace.roots import relative

LONGEST_OUTPUT = 8000  # characters that the model is told
_LONGEST_DIFF = 4000
_COULD_NOT_RUN = (None, 126, 127)


class HookResult(NamedTuple):
    complaint: str = ""  # for the model; empty if the hook succeeded
    broken: bool = False  # it did not start or did not end, and the user was told


class _Answer(msgspec.Struct, rename="camel"):
    decision: str | None = None
    reason: str | None = None
    additional_context: str | None = None
    permission_decision: str | None = None
    permission_decision_reason: str | None = None
    hook_specific_output: "_Answer | None" = None


def label(hook: Hook) -> str:
    return f"`{shorten(hook.command, 80)}`"


async def run_hook(
    run: RunContext, hook: Hook, event: str, facts: dict[str, Any], file: str = ""
) -> HookResult:
    """`facts` and `file` reach it as data; nothing is ever put into its command line."""
    facts = {"hook_event_name": event, "session_id": run.session.id, "cwd": run.state.cwd, **facts}
    known = dict(run.state.seen)

    async def work() -> ToolOutput:
        return await _execute(run, hook, facts, file)

    try:
        if hook.sandbox and run.overlay:
            output = await run_in_overlay(run, hook.command, work, is_check=event == "turn_end")
        else:
            async with run.checkpointer.covering(), following_command(run, tell=False):
                output = await work()
    except (BatonError, OSError) as error:
        output = ToolOutput(str(error))
    await run.session.append(*output.events, *await _changes(run, hook, known))
    if output.exit_code == 0:
        return await _after_success(run, hook, event, output.text)
    said = output.text.strip()[-LONGEST_OUTPUT:] or "(no output)"
    if broken := output.exit_code in _COULD_NOT_RUN:
        text = f"The {event} hook {label(hook)} could not run: {shorten(said[-400:], 400)}"
        await run.session.append(Notice(text, "warning"))
    return HookResult(f"The user's {event} hook {label(hook)} failed:\n{said}", broken)


async def _after_success(run: RunContext, hook: Hook, event: str, output: str) -> HookResult:
    """A hook may answer in JSON, in the form that other agents' hooks have."""
    for text in (output, output.strip().rpartition("\n")[2]):  # what it logged comes in the same stream
        with suppress(msgspec.DecodeError, RecursionError):
            answer = msgspec.json.decode(text, type=_Answer)
            break
    else:
        return HookResult()
    inner, speaker = answer.hook_specific_output or answer, f"The user's {event} hook {label(hook)}"
    if context := inner.additional_context or answer.additional_context:
        await run.session.append(Noted(f"{speaker} says:\n{context[:LONGEST_OUTPUT]}"))
    if answer.decision in ("block", "deny") or inner.permission_decision in ("deny", "ask"):
        reason = inner.permission_decision_reason or answer.reason or "(no reason)"
        return HookResult(f"{speaker} objects:\n{reason[:LONGEST_OUTPUT]}")
    return HookResult()


async def _execute(run: RunContext, hook: Hook, facts: dict[str, Any], file: str) -> ToolOutput:
    context, name = run.context(""), f"hook-{os.urandom(4).hex()}"
    given, spill = context.scratch / f"{name}.json", context.scratch / f"{name}.log"
    variables = {"BATON_HOOK_INPUT": str(given), "BATON_TOOL": facts.get("tool_name", ""), "BATON_FILE": file}
    command = hook.command if os.name == "nt" else f'exec <"$BATON_HOOK_INPUT"; {hook.command}'
    children, began = context.resources.get(process.Children), time.time()
    argv, environment, box = process.shell_argv(command), context.environment, None
    write_private(given, msgspec.json.encode(facts).decode())
    try:
        if hook.sandbox and context.sandbox:
            from acp_server.tools.shell import sandboxed

            box = await sandboxed.prepare(context, command, context.cwd, network=False)
            argv, environment = box.argv, box.environment
        running = process.run(
            children,
            argv,
            context.cwd,
            environment | variables,
            hook.timeout,
            lambda _: None,
            spill,
            context.secrets,
        )
        ran = await (sandboxed.watched(context.overlay, box, running) if box else running)
    finally:
        with suppress(OSError):
            given.unlink()
        if context.files.client:
            context.files.client.command_ran(began)
    text = f"{ran.output}\n[Stopped after {hook.timeout:g} s]" if ran.timed_out else ran.output
    return ToolOutput(text, events=await sandboxed.planted(context, box) if box else (), exit_code=ran.code)


async def _changes(run: RunContext, hook: Hook, known: dict[str, Seen]) -> list[Noted]:
    notes = []
    for path, now in list(run.state.seen.items()):
        if (before := known.get(path)) and before.digest != now.digest:
            old, new = await run.session.text(before.digest), await run.session.text(now.digest)
            diff = "".join(map(hunks.unified, hunks.diff(old, new))).rstrip()
            account = f":\n{diff}" if len(diff) <= _LONGEST_DIFF else ". Read it again before you edit it."
            notes.append(
                Noted(f"The user's hook {label(hook)} changed {relative(path, run.state.cwd)}{account}")
            )
    return notes
