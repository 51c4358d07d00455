"""OpenAI's Responses API. Nothing is stored there: reasoning comes back encrypted, and is sent again."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from acp_server.messages import Image, Reply, ToolCall, ToolResult, Usage, UserMessage
from acp_server.models import stream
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
    data_url,
    has_image,
    parts,
    plain,
    result_parts,
)
from acp_server.models.request import OnDelta, Request
from acp_server.models.stream import from_span, to_span

ROUTE = "/responses"
NAMESPACE = "baton"
REASONS = r"gpt-[5-9](?!.*chat)|\bo[1-9]|codex"


def headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request, history: History) -> bytes:
    target = history.target
    fields: dict[str, Any] = {"model": target.model, "stream": True, "store": False}
    if target.max_output and not target.quirks.plan_route:
        fields["max_output_tokens"] = target.max_output
    if (re.search(REASONS, target.model) or target.effort != "default") and "effort" not in target.without:
        fields["reasoning"] = {"summary": "auto"} if request.session else {"effort": "low"}
        fields["include"] = ["reasoning.encrypted_content"]
        if target.effort != "default":
            fields["reasoning"]["effort"] = "none" if target.effort == "off" else target.effort
    if request.session and "cache" not in target.without:
        fields["prompt_cache_key"] = request.session
    if request.system:
        fields["instructions"] = request.system
    if request.tools:  # strict, the default, would make every optional argument a required one
        common = {"type": "function", "strict": False}
        fields["tools"] = [common | msgspec.structs.asdict(tool) for tool in request.tools]
        if target.quirks.plan_route:
            about = {"type": "namespace", "name": NAMESPACE, "description": "Tools on the user's computer."}
            fields["tools"] = [about | {"tools": fields["tools"]}]
    return history.body(fields, "input", [], request.messages)


def translate(unit: Unit, target: Target) -> list[Any]:
    if isinstance(unit, UserMessage):
        return [{"type": "message", "role": "user", "content": _content(parts(unit.content, target))}]
    if isinstance(unit, Reply):
        return _reply(unit, target)
    return [_result(result, target) for result in unit]


def _content(content: list[str | Image]) -> list[dict[str, Any]]:
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
        for part in content
    ]


def _reply(reply: Reply, target: Target) -> list[dict[str, Any]]:
    def restore(item: dict[str, Any]) -> dict[str, Any] | None:
        if item["type"] == "reasoning":
            return _with_texts(item, lambda text: from_span(text, reply.thought))
        if not (text := from_span(item["text"], reply.text)).strip():
            return None
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return message | ({"phase": item["phase"]} if item.get("phase") else {})

    layout = target.native(reply) or [{"type": "message", "text": reply.text}]
    namespace = {"namespace": NAMESPACE} if target.quirks.plan_route else {}
    calls = [_call(call) | namespace for call in reply.calls]
    return rebuild(layout, calls, restore, "function_call", ("reasoning",))


def _with_texts(item: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """A reasoning item, with each text in its summary and content changed."""
    lists = (key for key in ("summary", "content") if key in item)
    return item | {key: [part | {"text": change(part["text"])} for part in item[key]] for key in lists}


def _call(call: ToolCall) -> dict[str, Any]:
    name, arguments = call_name(call), call_arguments(call)
    return {"type": "function_call", "call_id": call_id(call.id), "name": name, "arguments": arguments}


def _result(result: ToolResult, target: Target) -> dict[str, Any]:
    content = result_parts(result, target)
    output = _content(content) if has_image(content) else plain(content)
    return {"type": "function_call_output", "call_id": call_id(result.call), "output": output}


class Part(Struct):
    type: str
    text: str = ""
    refusal: str = ""


class Item(Struct):
    type: str = ""
    id: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    phase: str | None = None
    summary: list[Part] | None = None
    content: list[Part] | None = None
    encrypted_content: str | None = None


class ResponseUsage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: stream.InputDetails | None = None


class Response(Struct):
    output: list[Item] | None = None
    usage: ResponseUsage | None = None
    incomplete_details: dict[str, Any] | None = None
    error: Any = None


class Event(Struct):
    type: str = ""
    delta: Any = None
    item_id: str | None = None
    item: Item | None = None
    response: Response | None = None
    error: Any = None
    code: Any = None
    message: Any = None


class Output(Struct):
    """An item of the response, and what has been streamed of it."""

    item: Item
    pieces: list[str] = []
    call: PartialCall | None = None
    done: bool = False


_EVENT = msgspec.json.Decoder(Event)
_DELTAS = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.function_call_arguments.delta": "function_call",
}


class Reader(stream.Reader):
    def __init__(self, on_delta: OnDelta, request: Request) -> None:
        super().__init__(on_delta, request)
        self._outputs: list[Output] = []
        self._refused = False

    def take(self, data: bytes) -> None:
        event = stream.parse(_EVENT, data)
        if (kind := _DELTAS.get(event.type)) and isinstance(event.delta, str):
            self._add(self._open(kind, event.item_id), event.delta)
        elif event.type == "response.output_item.added" and event.item:
            self._begin(event.item)
        elif event.type == "response.output_item.done" and event.item:
            self._finish(event.item)
        elif event.type == "response.reasoning_summary_part.added" and self.thought:
            self.think("\n\n")
        elif event.type in ("response.completed", "response.incomplete"):
            self._complete(event.response or Response(), event.type == "response.incomplete")
        elif event.type == "response.failed":
            raise ErrorEvent((event.response and event.response.error) or "the response failed")
        elif event.error or event.type == "error":
            raise ErrorEvent(event.error or {"code": event.code, "message": event.message})

    def _begin(self, item: Item) -> Output:
        call = self.begin_call(item.call_id or "", item.name or "") if item.type == "function_call" else None
        self._outputs.append(Output(item, call=call))
        return self._outputs[-1]

    def _open(self, kind: str, id: str | None, call_id: str | None = None) -> Output:
        """The open item that an event is about. Not every server announces items, or keeps their ids."""
        latest = None
        for output in reversed(self._outputs):
            if output.item.type == kind and not output.done:
                if (id and output.item.id == id) or (call_id and output.item.call_id == call_id):
                    return output
                latest = latest or output
        return latest or self._begin(Item(kind, id))

    def _add(self, output: Output, piece: str) -> None:
        if piece:
            output.pieces.append(piece)
        if output.call:
            self.extend_call(output.call, piece)
        elif output.item.type == "message":
            self.say(piece)
        elif output.item.type == "reasoning":
            self.think(piece)

    def _finish(self, item: Item) -> None:
        if item.id and any(output.done and output.item == item for output in self._outputs):
            return
        output = self._open(item.type, item.id, item.call_id)
        output.item, output.done = item, True
        content = item.summary or item.content or []
        self._refused = self._refused or any(part.refusal for part in content)
        if call := output.call:
            call.id, call.name = item.call_id or call.id, item.name or call.name
            if isinstance(item.arguments, str) and item.arguments not in ("", "".join(call.arguments)):
                call.arguments.clear()
                self.extend_call(call, item.arguments)
        elif not output.pieces:
            self._add(output, "".join(part.text or part.refusal for part in content))

    def _complete(self, response: Response, cut: bool) -> None:
        if not self._outputs:
            for item in response.output or ():
                self._finish(item)
        if counts := response.usage:
            cached = counts.input_tokens_details and counts.input_tokens_details.cached_tokens
            self.usage = Usage(counts.input_tokens or 0, counts.output_tokens or 0, cached or 0)
        if (response.incomplete_details or {}).get("reason") == "content_filter":
            self.why_refused = stream.FILTERED
        refused = self._refused or self.why_refused
        self.stop = "refusal" if refused else "output_limit" if cut else "completed"
        self.end()

    def native(self, text: str, thought: str) -> Any:
        layout: list[dict[str, Any]] = []
        for output in self._outputs:
            item = output.item
            if item.type == "reasoning" and output.done and (item.encrypted_content or item.content):
                layout.append(_with_texts(_reasoning(item), lambda piece: to_span(piece, thought)))
            elif item.type == "message":
                layout.append(
                    {"type": "message", "text": to_span("".join(output.pieces), text), "phase": item.phase}
                )
            elif item.type == "function_call":
                layout.append({"type": "function_call"})
        return layout if any(item["type"] == "reasoning" or item.get("phase") for item in layout) else None


def _reasoning(item: Item) -> dict[str, Any]:
    def listed(content: list[Part] | None) -> list[dict[str, str]]:
        return [{"type": part.type, "text": part.text} for part in content or ()]

    optional = {"id": item.id, "content": listed(item.content), "encrypted_content": item.encrypted_content}
    return {"type": "reasoning", "summary": listed(item.summary)} | {k: v for k, v in optional.items() if v}
