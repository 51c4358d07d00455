"""OpenAI's Chat Completions, which most providers and every local server speak."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from acp_server.messages import Image, Reply, ToolResult, Usage, UserMessage
from acp_server.models import stream
from acp_server.models.duplicate_calls import PartialCall
from acp_server.models.failures import ErrorEvent
from acp_server.models.history import (
    History,
    Target,
    Unit,
    call_arguments,
    call_id,
    call_name,
    data_url,
    has_image,
    parts,
    plain,
    result_parts,
)
from acp_server.models.request import OnDelta, Request
from acp_server.models.stream import from_span, to_span
from acp_server.text import digest

ROUTE = "/chat/completions"
DETAIL_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}


def headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request, history: History) -> bytes:
    target = history.target
    fields: dict[str, Any] = {"model": target.model, "stream": True}
    if target.provider == "vertex" and "/" not in target.model:  # it wants the publisher too
        fields["model"] = f"google/{target.model}"
    if "usage" not in target.without:
        fields["stream_options"] = {"include_usage": True}
    if target.max_output:
        name = "max_completion_tokens" if "max_tokens" in target.without else target.quirks.output_limit_field
        fields[name] = target.max_output
    if request.session and target.quirks.session_field:
        fields[target.quirks.session_field] = request.session
    if target.effort != "default" and "effort" not in target.without:
        fields |= _effort(target)
    if request.session and "cache" not in target.without:
        if target.quirks.cache_field == "prompt_cache_key":
            fields["prompt_cache_key"] = request.session
        elif target.quirks.cache_field == "cache_control":
            fields["cache_control"] = {"type": "ephemeral"}
    if request.tools:
        functions = (
            {"name": t.name, "description": t.description, "parameters": t.parameters} for t in request.tools
        )
        fields["tools"] = [{"type": "function", "function": function} for function in functions]
    opening = [{"role": "system", "content": request.system}] if request.system else []
    return history.body(fields, "messages", opening, request.messages)


def _effort(target: Target) -> dict[str, Any]:
    effort = "none" if target.effort == "off" else target.effort
    if target.quirks.effort_field == "reasoning":
        return {"reasoning": {"effort": effort}}
    if target.quirks.thinking_switch and effort == "none":
        return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": effort}


def translate(unit: Unit, target: Target) -> list[Any]:
    if isinstance(unit, UserMessage):
        return [_user(parts(unit.content, target))]
    if isinstance(unit, Reply):
        return [_assistant(unit, target)] if unit.text.strip() or unit.calls else []
    return _results(unit, target)


def _id(issued: str, target: Target) -> str:
    if target.quirks.short_call_ids:
        return issued if re.fullmatch(r"[A-Za-z0-9]{9}", issued) else digest(issued)[:9]
    return call_id(issued)


def _user(content: list[str | Image]) -> dict[str, Any]:
    if not has_image(content):
        return {"role": "user", "content": plain(content)}
    blocks = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": data_url(part)}}
        for part in content
    ]
    return {"role": "user", "content": blocks}


def _assistant(reply: Reply, target: Target) -> dict[str, Any]:
    native, quirks = target.native(reply) or {}, target.quirks
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if details := native.get("details"):
        message["reasoning_details"] = [
            detail
            | {key: from_span(detail[key], reply.thought) for key in DETAIL_TEXTS.values() if detail.get(key)}
            for detail in details
        ]
    elif field := native.get("field"):
        message[field] = reply.thought
    elif quirks.needs_reasoning_content:
        message["reasoning_content"] = " "
    if extra := native.get("extra"):
        message["extra_content"] = extra
    extras = native.get("calls") or []
    if not extras and quirks.placeholder_signature:
        extras = [{"google": {"thought_signature": quirks.placeholder_signature}}]
    for position, call in enumerate(reply.calls):
        function = {"name": call_name(call), "arguments": call_arguments(call)}
        entry = {"id": _id(call.id, target), "type": "function", "function": function}
        if position < len(extras) and extras[position]:
            entry["extra_content"] = extras[position]
        message.setdefault("tool_calls", []).append(entry)
    return message


def _results(results: list[ToolResult], target: Target) -> list[Any]:
    messages: list[Any] = []
    images: list[str | Image] = []
    for result in results:
        content = result_parts(result, target)
        messages.append({"role": "tool", "tool_call_id": _id(result.call, target), "content": plain(content)})
        if has_image(content):  # a tool's message holds only text
            images += [
                f"From tool call {_id(result.call, target)}:",
                *(p for p in content if isinstance(p, Image)),
            ]
    return [*messages, _user(images)] if images else messages


class Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(Struct):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Any = None


class Delta(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallDelta | None] | None = None
    function_call: Function | None = None  # the form before `tool_calls`
    extra_content: Any = None


class Choice(Struct):
    delta: Delta | None = None
    message: Delta | None = None  # from a server that does not stream
    finish_reason: str | None = None
    error: Any = None


class CompletionUsage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: stream.InputDetails | None = None
    prompt_cache_hit_tokens: int | None = None


class Chunk(Struct):
    choices: list[Choice | None] | None = None
    usage: CompletionUsage | None = None
    error: Any = None


_CHUNK = msgspec.json.Decoder(Chunk)


class Reader(stream.Reader):
    def __init__(self, on_delta: OnDelta, request: Request) -> None:
        super().__init__(on_delta, request)
        self._native: dict[str, Any] = {}
        self._at_index: dict[int | None, PartialCall] = {}
        self._extras: dict[int, Any] = {}  # by the identity of the call
        self._refused = self._begun = False

    def take(self, data: bytes) -> None:
        chunk = stream.parse(_CHUNK, data)
        if chunk.error:
            raise ErrorEvent(chunk.error)
        if counts := chunk.usage:
            details = counts.prompt_tokens_details
            cached = (details and details.cached_tokens) or counts.prompt_cache_hit_tokens
            self.usage = Usage(counts.prompt_tokens or 0, counts.completion_tokens or 0, cached or 0)
        if chunk.choices and (choice := chunk.choices[0]):
            if choice.delta:
                self._take_delta(choice.delta)
            if whole := choice.message:  # some servers send it after the deltas, as a summary of them
                self._take_delta(
                    Delta(tool_calls=None if self.calls else whole.tool_calls) if self._begun else whole
                )
            if choice.error:
                raise ErrorEvent(choice.error)
            if choice.finish_reason:
                self._finish(choice.finish_reason.lower())

    def _take_delta(self, delta: Delta) -> None:
        if thought := delta.reasoning_content or delta.reasoning:
            self._native["field"] = "reasoning_content" if delta.reasoning_content else "reasoning"
            self.think(thought)
        for detail in delta.reasoning_details or ():
            _add_detail(self._native.setdefault("details", []), detail)
        if isinstance(delta.content, str):
            self.say(delta.content)
        elif delta.content:
            for part in delta.content:
                if isinstance(thinking := part.get("thinking"), list):  # Mistral
                    self.think(
                        "".join(str(each.get("text") or "") for each in thinking if isinstance(each, dict))
                    )
                self.say(str(part.get("text") or ""))
        if delta.content or delta.tool_calls:
            self._begun = True
        if delta.refusal:
            self._refused = True
            self.say(delta.refusal)
        if delta.extra_content:
            self._native["extra"] = delta.extra_content
        if delta.tool_calls:
            for piece in filter(None, delta.tool_calls):
                self._take_call(piece)
        elif delta.function_call:
            self._take_call(CallDelta(function=delta.function_call))

    def _take_call(self, piece: CallDelta) -> None:
        function = piece.function or Function()
        name, arguments = function.name or "", function.arguments
        if isinstance(arguments, dict):
            arguments = msgspec.json.encode(arguments).decode()
        call = self._at_index.get(piece.index)
        if piece.id and (call is None or call.id != piece.id) and not name:
            call = next((earlier for earlier in self.calls if earlier.id == piece.id), call)
        if call is None or _begins_another(call, piece.id, name, arguments or ""):
            if not (piece.id or name or arguments):
                return
            call = self.begin_call("", "")
        self._at_index[piece.index] = self._at_index[None] = call
        call.id, call.name = call.id or piece.id or "", call.name or name
        self.extend_call(call, arguments or "")
        if piece.extra_content:
            self._extras[id(call)] = piece.extra_content

    def _finish(self, reason: str) -> None:
        if reason in ("error", "insufficient_system_resource") or "malformed_function_call" in reason:
            raise ErrorEvent({"type": "server_error", "message": f"the reply ended with {reason!r}"})
        if reason in ("length", "max_tokens", "model_length"):
            self.stop = "output_limit"
        else:
            if reason.startswith("content_filter"):
                self.why_refused = stream.FILTERED
            self.stop = "refusal" if self._refused or self.why_refused else "completed"
            self.meant_a_call = reason in ("tool_calls", "function_call")

    def native(self, text: str, thought: str) -> Any:
        for detail in self._native.get("details", ()):
            detail |= {
                key: to_span(str(detail[key]), thought) for key in DETAIL_TEXTS.values() if detail.get(key)
            }
        if self._extras:
            self._native["calls"] = [self._extras.get(id(call)) for call in self.calls]
        return self._native


def _begins_another(call: PartialCall, id: str | None, name: str, arguments: str) -> bool:
    """Servers give parallel calls one index or none, and some repeat the name or the id in every piece."""
    if not (name and call.name):
        return False
    if name != call.name or (id and call.id and id != call.id):
        return True
    fresh = arguments.lstrip().startswith("{") or not (arguments or id)
    return fresh and stream.is_json("".join(call.arguments))


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams each block of reasoning in pieces, and wants the whole blocks back."""
    field = DETAIL_TEXTS.get(str(piece.get("type")))
    last = details[-1] if details else {}
    if field and not last.get("signature") and all(last.get(k) == piece.get(k) for k in ("type", "index")):
        whole = f"{last.get(field) or ''}{piece.get(field) or ''}"
        last |= {key: value for key, value in piece.items() if value} | {field: whole}
    else:
        details.append(piece)
