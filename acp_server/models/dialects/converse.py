"""Amazon Bedrock's Converse API. It alone takes inference profiles and ARNs, and models such as Nova."""

import re
from base64 import b64encode
from typing import Any

import msgspec
from msgspec import Struct

from acp_server.messages import Image, Reply, ToolCall, ToolResult, ToolSpec, Usage
from acp_server.models import stream
from acp_server.models.dialects import anthropic
from acp_server.models.dialects.block_messages import block_messages
from acp_server.models.dialects.event_stream import Frames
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
    encode,
    result_parts,
)
from acp_server.models.request import OnDelta, Request
from acp_server.models.stream import from_span, to_span

ROUTE = "/converse-stream"  # after the model's name
CACHE = {"cachePoint": {"type": "default"}}
CACHING = r"claude|nova|^arn:"  # the others refuse a cache point; an ARN does not tell its model
_LAST_MESSAGE_ENDS = b"]}]}"


def headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request, history: History) -> bytes:
    target = history.target
    cached = request.session and "cache" not in target.without and re.search(CACHING, target.model)
    limit, fields = target.max_output, dict[str, Any]()
    if "claude" in target.model:
        limit = anthropic.output_limit(target)
        if thinking := anthropic.thinking_fields(target, request):
            fields["additionalModelRequestFields"] = thinking
    elif target.effort not in ("default", "off") and "effort" not in target.without:
        fields["outputConfig"] = {"effort": target.effort}
    if limit:
        fields["inferenceConfig"] = {"maxTokens": limit}
    if request.tools:
        fields["toolConfig"] = {"tools": [_tool(tool) for tool in request.tools]}
    if request.system.strip():
        fields["system"] = [{"text": request.system}, *([CACHE] if cached else [])]
    whole = history.body(fields, "messages", [], request.messages)
    if not cached:
        return whole
    # The cache point moves with the last message, so it is no part of the messages that are kept encoded.
    return b"".join((whole.removesuffix(_LAST_MESSAGE_ENDS), b",", encode(CACHE), _LAST_MESSAGE_ENDS))


def _tool(tool: ToolSpec) -> dict[str, Any]:
    described = {"name": tool.name, "description": tool.description or tool.name}
    return {"toolSpec": described | {"inputSchema": {"json": tool.parameters}}}


def translate(unit: Unit, target: Target) -> list[Any]:
    return block_messages(unit, target, _block, _reply, _result)


def _block(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"image": {"format": part.mime.removeprefix("image/"), "source": {"bytes": part.data}}}


def _reply(reply: Reply, target: Target) -> list[dict[str, Any]]:
    def restore(part: dict[str, Any]) -> dict[str, Any] | None:
        if part["type"] == "text":
            text = from_span(part["text"], reply.text)
            return {"type": "text", "value": text} if text.strip() else None
        if "redacted" in part:
            return {"type": "reasoningContent", "value": {"redactedContent": part["redacted"]}}
        signed = {"text": from_span(part["text"], reply.thought), "signature": part["signature"]}
        return {"type": "reasoningContent", "value": {"reasoningText": signed}}

    layout = target.native(reply) or [{"type": "text", "text": reply.text}]
    calls = [{"type": "toolUse", "value": _call(call)} for call in reply.calls]
    rebuilt = rebuild(layout, calls, restore, "toolUse", ("reasoningContent",))
    return [{part["type"]: part["value"]} for part in rebuilt]


def _call(call: ToolCall) -> dict[str, Any]:
    arguments = msgspec.Raw(call_arguments(call))
    return {"toolUseId": call_id(call.id), "name": call_name(call), "input": arguments}


def _result(result: ToolResult, target: Target) -> dict[str, Any]:
    content = [_block(part) for part in result_parts(result, target)]
    has_status = result.failed and re.search("claude|nova", target.model)  # the others refuse the field
    status = {"status": "error"} if has_status else {}
    return {"toolResult": {"toolUseId": call_id(result.call), "content": content} | status}


class ToolUse(Struct, rename="camel"):
    tool_use_id: str = ""
    name: str = ""
    input: str = ""


class Reasoning(Struct, rename="camel"):
    text: str = ""
    signature: str = ""
    redacted_content: bytes = b""


class Piece(Struct, rename="camel"):
    """The start of a block, or an addition to one."""

    text: str = ""
    tool_use: ToolUse | None = None
    reasoning_content: Reasoning | None = None


class TokenUsage(Struct, rename="camel"):
    input_tokens: int = 0  # without the cached ones
    output_tokens: int = 0
    cache_read_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None


class Event(Struct, rename="camel"):
    content_block_index: int = 0
    start: Piece | None = None
    delta: Piece | None = None
    stop_reason: str = ""
    usage: TokenUsage | None = None
    message: str = ""


class Block(Struct):
    text: list[str] = []
    thought: list[str] = []
    signature: str = ""
    redacted: bytes = b""
    call: PartialCall | None = None


_EVENT = msgspec.json.Decoder(dict[str, Event])
_STATUSES = {"throttlingException": 429, "validationException": 400}


class Reader(stream.Reader):
    framing = Frames

    def __init__(self, on_delta: OnDelta, request: Request) -> None:
        super().__init__(on_delta, request)
        self._blocks: dict[int, Block] = {}

    def take(self, data: bytes) -> None:
        for kind, event in stream.parse(_EVENT, data).items():
            if kind.endswith("Exception"):
                raise ErrorEvent({"code": _STATUSES.get(kind, 500), "message": event.message or kind})
            if piece := event.start or event.delta:
                self._add(self._blocks.setdefault(event.content_block_index, Block()), piece)
            elif kind == "messageStop":
                self._finish(event.stop_reason)
            elif counts := event.usage:
                read, written = counts.cache_read_input_tokens or 0, counts.cache_write_input_tokens or 0
                self.usage = Usage(counts.input_tokens + read + written, counts.output_tokens, read, written)
                self.end()

    def _add(self, block: Block, piece: Piece) -> None:
        if piece.text:
            block.text.append(piece.text)
            self.say(piece.text)
        elif use := piece.tool_use:
            block.call = block.call or self.begin_call(use.tool_use_id, use.name)
            self.extend_call(block.call, use.input)
        elif reasoning := piece.reasoning_content:
            block.thought.append(reasoning.text)
            self.think(reasoning.text)
            block.signature += reasoning.signature
            block.redacted += reasoning.redacted_content

    def _finish(self, reason: str) -> None:
        if reason.startswith("malformed_"):
            raise ErrorEvent({"type": "server_error", "message": f"the reply ended with {reason!r}"})
        if reason in ("guardrail_intervened", "content_filtered", "refusal"):
            self.why_refused = stream.FILTERED
        cut = reason in ("max_tokens", "model_context_window_exceeded")
        self.stop = "output_limit" if cut else "refusal" if self.why_refused else "completed"
        self.meant_a_call = reason == "tool_use"

    def native(self, text: str, thought: str) -> Any:
        layout: list[dict[str, Any]] = []
        for block in self._blocks.values():
            if block.redacted:
                layout.append({"type": "reasoning", "redacted": b64encode(block.redacted).decode()})
            elif block.signature:
                span = to_span("".join(block.thought), thought)
                layout.append({"type": "reasoning", "text": span, "signature": block.signature})
            elif block.call:
                layout.append({"type": "toolUse"})
            elif block.text:
                layout.append({"type": "text", "text": to_span("".join(block.text), text)})
        return layout if any(part["type"] == "reasoning" for part in layout) else None
