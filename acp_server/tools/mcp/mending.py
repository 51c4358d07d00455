"""Answers that break the specification a little. The SDK would refuse a whole list or result over one part."""

import json
from typing import Any

from mcp import types
from pydantic import TypeAdapter, ValidationError

from acp_server.tools.mcp.schema import acceptable

_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
_LISTS: dict[str, tuple[str, TypeAdapter[Any]]] = {
    "prompts/list": ("prompts", TypeAdapter(types.Prompt)),
    "resources/list": ("resources", TypeAdapter(types.Resource)),
}


async def mend(message: Any, call_next: Any) -> dict[str, Any]:
    """Middleware for the SDK's client."""
    result: dict[str, Any] = await call_next(message)
    if message.method == "tools/list":
        return result | {"tools": list(filter(None, map(_tool, _as_list(result.get("tools")))))}
    if message.method == "tools/call" and result.get("resultType", "complete") == "complete":
        return _call_result(result)
    if message.method in _LISTS:
        key, shape = _LISTS[message.method]
        return result | {key: [one for one in _as_list(result.get(key)) if _fits(one, shape)]}
    return result


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _fits(value: Any, shape: TypeAdapter[Any]) -> bool:
    try:
        shape.validate_python(value, by_name=False)
    except ValidationError:
        return False
    return True


def _tool(listed: Any) -> dict[str, Any] | None:
    """A listed tool with only the fields that Baton uses; None if it has no name."""
    if not (isinstance(listed, dict) and isinstance(listed.get("name"), str) and listed["name"]):
        return None
    words = {key: listed[key] for key in ("name", "title", "description") if isinstance(listed.get(key), str)}
    schema, hints = listed.get("inputSchema"), listed.get("annotations")
    try:
        schema = acceptable(schema if isinstance(schema, dict) else {})
    except RecursionError:
        schema = acceptable({})
    reads = isinstance(hints, dict) and hints.get("readOnlyHint") is True
    return words | {"inputSchema": schema, "annotations": {"readOnlyHint": reads}}


def _call_result(result: dict[str, Any]) -> dict[str, Any]:
    """What has no proper form goes to the model as text."""

    def as_text(value: Any) -> dict[str, str]:
        return {
            "type": "text",
            "text": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
        }

    blocks = [
        block if _fits(block, _BLOCK) and "type" in block else as_text(block)
        for block in _as_list(result.get("content"))
    ]
    mended = result | {"content": blocks, "isError": bool(result.get("isError"))}
    if not isinstance(mended.get("structuredContent", {}), dict):
        data = mended.pop("structuredContent")
        mended |= {} if data is None else {"structuredContent": {"result": data}}
    return mended
