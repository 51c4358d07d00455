"""A model's tool call, checked against the tool that it means."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from acp_server.agent.approvals.policy import tool_rule
from acp_server.agent.turn import aliases, lenient_json
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import ToolEnded
from acp_server.messages import ToolCall, ToolResult, new_call_id
from acp_server.text import shorten
from acp_server.tools import apply_patch, edit_file, write_file
from acp_server.tools.tool import Tool
from acp_server.workspace.roots import relative, resolve

# Any model may edit in any of these ways, whichever it was offered.
_EDITING: dict[str, Tool[Any]] = {
    tool.spec.name: tool for tool in (edit_file.TOOL, edit_file.SEVERAL, write_file.TOOL, apply_patch.TOOL)
}


class Invocation(NamedTuple):
    call: ToolCall  # under the tool's real name, which rules and grants go by
    tool: Tool[Any]
    arguments: Any

    @property
    def parts(self) -> list["Invocation"]:
        """The calls that it stands for; for most tools only itself."""
        if not self.tool.parts:
            return [self]
        parts = self.tool.parts(self.arguments)
        return [Invocation(replace(self.call, name=tool.spec.name), tool, own) for tool, own in parts]


def invocation(run: RunContext, call: ToolCall) -> Invocation:
    """Raises a BatonError, worded for the model, if the call cannot run."""
    tools, given = _EDITING | run.tools, _decoded(call)
    if call.name == "mcp_call" and run.on_demand:
        return _on_demand(run, call, given)
    tool = tools.get(call.name) or run.on_demand.get(call.name)
    if tool and tool.arguments is dict:  # an MCP tool, whose server checks the arguments
        return Invocation(call, tool, given)
    if given.keys() == {"arguments"} and isinstance(given["arguments"], dict):
        given = given["arguments"]
    # Models send null for an argument that they leave out.
    given = {name: value for name, value in given.items() if value is not None}
    built_in = [name for name, one in tools.items() if one.arguments is not dict]
    name, given = aliases.real_tool(call.name, given, built_in)
    if (tool := tools.get(name)) is None:
        raise BatonError(f"There is no tool {call.name!r}", next=f"use one of {', '.join(run.tools)}")
    found = Invocation(replace(call, name=name), tool, _converted(tool, given))
    for part in found.parts if tool.changes_files else ():
        if tool_rule(run.state.role, part.call.name) == "deny":
            reason = "the role forbids it"
            raise BatonError(
                f"There is no tool {part.call.name!r}", reason, f"use one of {', '.join(run.tools)}"
            )
    return found


def _on_demand(run: RunContext, call: ToolCall, given: dict[str, Any]) -> Invocation:
    name, arguments = str(given.get("name")), given.get("arguments") or {}
    tool = run.on_demand.get(name) or run.tools.get(name)
    if tool is None or tool.arguments is not dict or not tool.run:
        raise BatonError(f"There is no MCP tool {name!r}", next="find its name with mcp_search")
    text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    call = replace(call, name=name, arguments=text)
    return Invocation(call, tool, _decoded(call))


def _decoded(call: ToolCall) -> dict[str, Any]:
    if call.arguments.lstrip().startswith("*** Begin Patch"):
        return {"input": call.arguments}
    try:
        given = lenient_json.loads(call.arguments or "{}")
        if isinstance(given, str):  # encoded twice, or a bare patch
            given = {"input": given} if given.startswith("*** Begin Patch") else lenient_json.loads(given)
    except (msgspec.DecodeError, RecursionError) as error:
        summary = f"The arguments for {call.name} are cut off or not JSON, so it did not run"
        raise BatonError(summary, str(error), "send it again, in smaller parts if it was long") from error
    if not isinstance(given, dict):
        raise BatonError(f"Bad arguments for {call.name}, so it did not run", "they must be a JSON object")
    return given


@cache
def _field_types(arguments: type) -> dict[str, inspect.Type]:
    shape = inspect.type_info(arguments)
    assert isinstance(shape, inspect.StructType)
    return {field.encode_name: field.type for field in shape.fields}


def _converted(tool: Tool[Any], given: dict[str, Any]) -> Any:
    arguments: type = tool.arguments
    types = _field_types(arguments)
    summary = f"Bad arguments for {tool.spec.name}, so it did not run"
    given = aliases.real_arguments(tool.spec.name, given, types)
    if unknown := [f"`{key}`" for key in given if key not in types]:
        raise BatonError(summary, f"it has no {' or '.join(unknown)}", f"use only {', '.join(types)}")
    fitted = {key: fit for key, value in given.items() if (fit := _fitted(value, types[key])) is not None}
    try:
        return msgspec.convert(fitted, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        raise BatonError(summary, str(error)) from error


def _fitted(value: Any, kind: inspect.Type) -> Any:
    """A number within its range, or None where no nearest one exists and the default serves."""
    kind = kind.type if isinstance(kind, inspect.Metadata) else kind
    if isinstance(value, str) and isinstance(
        kind, inspect.CollectionType | inspect.IntType | inspect.FloatType
    ):
        with suppress(msgspec.DecodeError, RecursionError):
            value = lenient_json.loads(value)
    if not isinstance(kind, inspect.IntType | inspect.FloatType) or type(value) not in (int, float):
        return value
    if kind.gt is not None and value <= kind.gt:
        return None
    value = value if kind.ge is None else max(value, kind.ge)
    return value if kind.le is None else min(value, kind.le)


def failure(call: ToolCall, text: str) -> ToolEnded:
    return ToolEnded(ToolResult(call.id, text, failed=True))


def labelled(run: RunContext, calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """Calls with what surfaces show of them, and with ids that are new to the session."""
    done: dict[str, ToolCall] = {}
    for call in calls:
        repeated = call.id in done or call.id in run.state.call_ids
        name = new_call_id() if repeated else call.id
        done[name] = ToolCall(name, call.name, _as_json(call), title=shorten(call.name, 120))
        with suppress(BatonError):  # running it reports the error
            done[name] = _described(done[name], invocation(run, done[name]), run.state.cwd)
    return tuple(done.values())


def _as_json(call: ToolCall) -> str:
    """The arguments as a strict JSON object, which is all that providers accept in the history."""
    with suppress(msgspec.DecodeError, RecursionError):
        msgspec.json.decode(call.arguments, type=dict[str, msgspec.Raw])
        return call.arguments
    with suppress(BatonError):
        return call.arguments and msgspec.json.encode(_decoded(call)).decode()
    return call.arguments


def _described(call: ToolCall, one: Invocation, cwd: str) -> ToolCall:
    title, paths = one.tool.title(one.arguments), []
    for _, tool, arguments in one.parts:
        if named := tool.path and tool.path(arguments):
            paths.append(resolve(cwd, named, follow_last=tool.kind not in ("delete", "move")))
            title = title.replace(named, relative(named, cwd))
    return replace(call, title=shorten(title, 120), kind=one.tool.kind, paths=tuple(dict.fromkeys(paths)))
