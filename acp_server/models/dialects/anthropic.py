"""Anthropic's Messages API, with prompt caching and thinking."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from acp_server.messages import Image, Reply, ToolCall, ToolResult, Usage
from acp_server.models import stream
from acp_server.models.dialects.block_messages import block_messages
from acp_server.models.dialects.layout import rebuild
from acp_server.models.duplicate_calls import PartialCall
from acp_server.models.failures import ErrorEvent
from acp_server.models.history import (
    History,
    Target,
    Unit,
    call_arguments,
    call_id,
    call_name,
    has_image,
    plain,
    result_parts,
)
from acp_server.models.request import OnDelta, Request
from acp_server.models.stream import from_span, to_span

ROUTE = "/messages"
CACHE = {"cache_control": {"type": "ephemeral"}}
MAX_OUTPUT, MAX_ADAPTIVE_OUTPUT = 32_000, 64_000
# From version 4.6 on, models decide how long to think. Earlier ones are given a budget.
ADAPTIVE = r"claude-[a-z]+-([5-9]|4[.-][6-9])"
BUDGETS = {"low": 2_048, "medium": 8_192, "high": 24_000, "xhigh": 32_000, "max": 48_000}
LEAST_BUDGET = 1_024


def headers(key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(request: Request, history: History) -> bytes:
    target = history.target
    fields: dict[str, Any] = {"model": target.model, "stream": True, "max_tokens": output_limit(target)}
    if target.provider == "vertex":  # the model is named in the address
        del fields["model"]
        fields["anthropic_version"] = "vertex-2023-10-16"
    fields |= thinking_fields(target, request)
    # A top-level cache mark applies to the last message, so messages that are already encoded stay as they are.
    if request.session and "cache" not in target.without:
        fields |= CACHE
    if request.tools:
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    if request.system.strip():  # with its own cache mark, which new and compacted sessions reuse
        fields["system"] = [_block(request.system) | (CACHE if request.session else {})]
    return history.body(fields, "messages", [], request.messages)


def output_limit(target: Target) -> int:
    return target.max_output or (MAX_ADAPTIVE_OUTPUT if re.search(ADAPTIVE, target.model) else MAX_OUTPUT)


def thinking_fields(target: Target, request: Request) -> dict[str, Any]:
    effort = target.effort if request.session else "off"
    if "effort" in target.without:
        return {}
    if not re.search(ADAPTIVE, target.model):
        budget = min(BUDGETS.get(effort, 0), output_limit(target) * 3 // 4)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= LEAST_BUDGET else {}
    if effort == "off":  # the newest models refuse to have thinking disabled
        return {"output_config": {"effort": "low"}}
    fields: dict[str, Any] = {"thinking": {"type": "adaptive", "display": "summarized"}}
    return fields if effort == "default" else fields | {"output_config": {"effort": effort}}


def translate(unit: Unit, target: Target) -> list[Any]:
    return block_messages(unit, target, _block, _reply, _result)


def _block(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": part.mime, "data": part.data}}


def _reply(reply: Reply, target: Target) -> list[dict[str, Any]]:
    def restore(block: dict[str, Any]) -> dict[str, Any] | None:
        if block["type"] == "thinking":
            return block | {"thinking": from_span(block["thinking"], reply.thought)}
        if block["type"] == "redacted_thinking":
            return block
        text = from_span(block["text"], reply.text)
        return _block(text) if text.strip() else None

    layout = target.native(reply) or [{"type": "text", "text": reply.text}]
    calls = [_call(call) for call in reply.calls]
    return rebuild(layout, calls, restore, "tool_use", ("thinking", "redacted_thinking"))


def _call(call: ToolCall) -> dict[str, Any]:
    arguments = msgspec.Raw(call_arguments(call))
    return {"type": "tool_use", "id": call_id(call.id), "name": call_name(call), "input": arguments}


def _result(result: ToolResult, target: Target) -> dict[str, Any]:
    content = result_parts(result, target)
    shown = [_block(part) for part in content] if has_image(content) else plain(content)
    block = {"type": "tool_result", "tool_use_id": call_id(result.call), "content": shown}
    return block | {"is_error": True} if result.failed else block


class Piece(Struct):
    """The start of a block, an addition to one, or the end of the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None


class MessageUsage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class Opening(Struct):
    usage: MessageUsage | None = None


class Event(Struct):
    type: str = ""
    index: int = 0
    message: Opening | str | None = None
    content_block: Piece | None = None
    delta: Piece | None = None
    usage: MessageUsage | None = None
    error: Any = None


class Block(Struct):
    start: Piece
    pieces: list[str] = []
    signature: str = ""
    call: PartialCall | None = None


_EVENT = msgspec.json.Decoder(Event)


class Reader(stream.Reader):
    def __init__(self, on_delta: OnDelta, request: Request) -> None:
        super().__init__(on_delta, request)
        self._blocks: list[Block] = []
        self._at_index: dict[int, Block] = {}
        self._counts = [0, 0, 0, 0]

    def take(self, data: bytes) -> None:
        event = stream.parse(_EVENT, data)
        if event.type == "content_block_delta" and event.delta:
            self._add(self._at_index.get(event.index) or self._begin(event.index, Piece("text")), event.delta)
        elif event.type == "content_block_start" and event.content_block:
            self._add(self._begin(event.index, event.content_block), event.content_block)
        elif event.type == "content_block_stop" and (block := self._at_index.get(event.index)):
            if block.call and not block.call.arguments and block.start.input:  # it came whole, at the start
                self.extend_call(block.call, msgspec.json.encode(block.start.input).decode())
        elif event.type == "message_start" and isinstance(event.message, Opening):
            self._count(event.message.usage)
        elif event.type == "message_delta":
            self._count(event.usage)
            if reason := event.delta and event.delta.stop_reason:
                cut = reason in ("max_tokens", "model_context_window_exceeded")
                self.stop = "output_limit" if cut else "refusal" if reason == "refusal" else "completed"
                self.meant_a_call = reason == "tool_use"
            if details := event.delta and event.delta.stop_details:
                self.why_refused = str(details.get("explanation") or details.get("category") or "")
        elif event.type == "message_stop":
            self.end()
        elif event.error or event.type == "error":
            raise ErrorEvent(event.error or event.message)

    def _begin(self, index: int, start: Piece) -> Block:
        call = self.begin_call(start.id or "", start.name or "") if start.type == "tool_use" else None
        self._at_index[index] = block = Block(start, call=call)
        self._blocks.append(block)
        return block

    def _add(self, block: Block, piece: Piece) -> None:
        if piece.text:
            block.pieces.append(piece.text)
            self.say(piece.text)
        elif piece.thinking:
            if self.thought and not block.pieces:
                self.think("\n\n")
            block.pieces.append(piece.thinking)
            self.think(piece.thinking)
        elif piece.partial_json and block.call:
            self.extend_call(block.call, piece.partial_json)
        if piece.signature:
            block.signature += piece.signature

    def _count(self, counts: MessageUsage | None) -> None:
        if counts:  # they are totals so far, and each event may leave some out
            given = msgspec.structs.astuple(counts)
            self._counts = [new or old for new, old in zip(given, self._counts, strict=True)]
            fresh, output, written, read = self._counts
            self.usage = Usage(fresh + written + read, output, read, written)

    def native(self, text: str, thought: str) -> Any:
        layout: list[dict[str, Any]] = []
        for block in self._blocks:
            kind, whole = block.start.type, "".join(block.pieces)
            if kind == "thinking" and block.signature:
                layout.append(
                    {"type": kind, "thinking": to_span(whole, thought), "signature": block.signature}
                )
            elif kind == "redacted_thinking":
                layout.append({"type": kind, "data": block.start.data})
            elif kind == "text":
                layout.append({"type": kind, "text": to_span(whole, text)})
            elif kind == "tool_use":
                layout.append({"type": kind})
        return layout if any("thinking" in block["type"] for block in layout) else None
