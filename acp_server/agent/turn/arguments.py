"""A model's tool call, checked against the tool that it names."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import ToolEnded
from acp_server.messages import ToolCall, ToolResult
from acp_server.text import shorten
from acp_server.tools.tool import Tool
from acp_server.workspace.roots import relative, resolve


class Invocation(NamedTuple):
    call: ToolCall
    tool: Tool[Any]
    arguments: Any


def invocation(run: RunContext, call: ToolCall) -> Invocation:
    tool = run.tools.get(call.name)
    if tool is None:
        raise BatonError(f"There is no tool {call.name!r}", next=f"use one of {', '.join(run.tools)}")
    try:
        given = msgspec.json.decode(call.arguments or "{}")
        if isinstance(given, dict) and tool.arguments is not dict:  # models send null for what they leave out
            given = {name: value for name, value in given.items() if value is not None}
        return Invocation(call, tool, msgspec.convert(given, tool.arguments, strict=False))
    except msgspec.ValidationError as error:
        raise BatonError(f"Bad arguments for {call.name}, so it did not run", str(error)) from error
    except (msgspec.DecodeError, RecursionError) as error:
        summary = f"The arguments for {call.name} are cut off or not JSON, so it did not run"
        raise BatonError(summary, str(error), "send it again, in smaller parts if it was long") from error


def failure(call: ToolCall, text: str) -> ToolEnded:
    return ToolEnded(ToolResult(call.id, text, failed=True))


def labelled(run: RunContext, calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """Calls with what surfaces show of them, and with ids that are new to the session."""
    done: dict[str, ToolCall] = {}
    for call in calls:
        repeated = call.id in done or call.id in run.state.call_ids
        name = f"call_{os.urandom(12).hex()}" if repeated else call.id
        done[name] = ToolCall(name, call.name, call.arguments, title=shorten(call.name, 120))
        with suppress(BatonError):  # running it reports the error
            _, tool, arguments = invocation(run, call)
            cwd = run.state.cwd
            named = tool.path(arguments) if tool.path else None
            paths = (resolve(cwd, named, follow_last=tool.kind not in ("delete", "move")),) if named else ()
            title = (
                tool.title(arguments).replace(named, relative(named, cwd)) if named else tool.title(arguments)
            )
            done[name] = ToolCall(name, call.name, call.arguments, shorten(title, 120), tool.kind, paths)
    return tuple(done.values())
