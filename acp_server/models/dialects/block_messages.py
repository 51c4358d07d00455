"""Messages as lists of content blocks, with tools' results in a user's message, as Anthropic and Bedrock have them."""

from collections.abc import Callable
from typing import Any

from acp_server.messages import Image, Reply, ToolResult, UserMessage
from acp_server.models.history import Target, Unit, parts

WireBlock = dict[str, Any]


def block_messages(
    unit: Unit,
    target: Target,
    block: Callable[[str | Image], WireBlock],
    reply: Callable[[Reply, Target], list[WireBlock]],
    result: Callable[[ToolResult, Target], WireBlock],
) -> list[Any]:
    """The three functions give the dialect's own form of each part."""
    if isinstance(unit, UserMessage):
        return [{"role": "user", "content": [block(part) for part in parts(unit.content, target)]}]
    if isinstance(unit, Reply):
        spoken = unit.text.strip() or unit.calls
        return [{"role": "assistant", "content": reply(unit, target)}] if spoken else []
    return [{"role": "user", "content": [result(one, target) for one in unit]}]
