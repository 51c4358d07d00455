"""A scripted step as the server-sent events of each dialect."""

import json
import uuid

from tests.support.model_requests import signature


def encode(request, parts, issuer, numbers):
    """Yields the response's head and bytes, with the step's gates, pauses and drops in their places."""
    settings = {"stop": "completed", "usage": (len(request.data) // 4, 10)} | dict(parts)
    if request.dialect == "openai" and not request.body.get("stream"):
        yield "head", (200, {"content-type": "application/json"})
        yield "bytes", _whole_chat(request, parts, settings["usage"])
        return
    dialect = {"openai": _Chat, "anthropic": _Anthropic, "responses": _Responses}[request.dialect]
    stream = dialect(request, settings["usage"], lambda text: signature(issuer, request.dialect, text))
    yield "head", (200, {"content-type": "text/event-stream"})
    yield from stream.start()
    block, chunks = None, []
    for kind, value in parts:
        if kind in ("gate", "pause", "drop"):
            yield kind, value
        elif kind == "error":
            yield from stream.error(value)
            return
        elif kind in ("text", "thought", "call"):
            if kind != block or kind == "call":
                yield from stream.close(block, "".join(chunks)) if block else ()
                block, chunks = kind, []
                name, id = (value[0], f"call_{next(numbers)}") if kind == "call" else ("", "")
                yield from stream.open(kind, name, id)
            # Arguments arrive in pieces, as they do from real models.
            for chunk in (value[1][:7], value[1][7:]) if kind == "call" else (value,):
                chunks.append(chunk)
                yield from stream.delta(kind, chunk)
    yield from stream.close(block, "".join(chunks)) if block else ()
    yield from stream.end(
        "calls" if "call" in settings and settings["stop"] == "completed" else settings["stop"]
    )


def _chat_usage(usage):
    return {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}


def _whole_chat(request, parts, usage):
    message = {"role": "assistant", "content": "".join(value for kind, value in parts if kind == "text")}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    body = {"id": "chat", "object": "chat.completion", "created": 0, "model": request.model}
    return json.dumps(body | {"choices": choices, "usage": _chat_usage(usage)}).encode()


class _Stream:
    def __init__(self, request, usage, sign):
        self.request, self.usage, self.sign = request, usage, sign
        self.index = -1

    def event(self, type, **fields):
        return "bytes", f"event: {type}\ndata: {json.dumps({'type': type} | fields)}\n\n".encode()


class _Chat(_Stream):
    def data(self, **fields):
        body = {"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": self.request.model}
        return "bytes", f"data: {json.dumps(body | fields)}\n\n".encode()

    def chunk(self, finish=None, **delta):
        return self.data(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def start(self):
        yield self.chunk(role="assistant", content="")

    def open(self, kind, name, id):
        if kind == "call":
            self.index += 1
            function = {"name": name, "arguments": ""}
            yield self.chunk(
                tool_calls=[{"index": self.index, "id": id, "type": "function", "function": function}]
            )

    def delta(self, kind, chunk):
        if kind == "call":
            yield self.chunk(tool_calls=[{"index": self.index, "function": {"arguments": chunk}}])
        else:
            yield self.chunk(**{"content" if kind == "text" else "reasoning_content": chunk})

    def close(self, kind, whole):
        return ()

    def error(self, message):
        yield "bytes", f"data: {json.dumps({'error': {'message': message, 'code': 400}})}\n\n".encode()

    def end(self, stop):
        reasons = {"calls": "tool_calls", "output_limit": "length", "refusal": "content_filter"}
        yield self.chunk(reasons.get(stop, "stop"))
        if (self.request.body.get("stream_options") or {}).get("include_usage"):
            yield self.data(choices=[], usage=_chat_usage(self.usage))
        yield "bytes", b"data: [DONE]\n\n"


class _Anthropic(_Stream):
    def start(self):
        name = f"msg_{uuid.uuid4().hex}"  # a client may join replies that share one
        message = {"id": name, "type": "message", "role": "assistant", "model": self.request.model}
        usage = {"input_tokens": self.usage[0], "output_tokens": 1}
        yield self.event("message_start", message=message | {"content": [], "usage": usage})
        yield self.event("ping")

    def open(self, kind, name, id):
        self.index += 1
        block = {
            "text": {"type": "text", "text": ""},
            "thought": {"type": "thinking", "thinking": "", "signature": ""},
            "call": {"type": "tool_use", "id": id, "name": name, "input": {}},
        }[kind]
        yield self.event("content_block_start", index=self.index, content_block=block)

    def delta(self, kind, chunk):
        type, name = {
            "text": ("text_delta", "text"),
            "thought": ("thinking_delta", "thinking"),
            "call": ("input_json_delta", "partial_json"),
            "signature": ("signature_delta", "signature"),
        }[kind]
        yield self.event("content_block_delta", index=self.index, delta={"type": type, name: chunk})

    def close(self, kind, whole):
        if kind == "thought":
            yield from self.delta("signature", self.sign(whole))
        yield self.event("content_block_stop", index=self.index)

    def error(self, message):
        yield self.event("error", error={"type": "invalid_request_error", "message": message})

    def end(self, stop):
        reasons = {"calls": "tool_use", "output_limit": "max_tokens", "refusal": "refusal"}
        delta = {"stop_reason": reasons.get(stop, "end_turn"), "stop_sequence": None}
        yield self.event("message_delta", delta=delta, usage={"output_tokens": self.usage[1]})
        yield self.event("message_stop")


class _Responses(_Stream):
    def response(self, status, **fields):
        body = {"id": "resp", "object": "response", "model": self.request.model, "output": self.items}
        return self.event(f"response.{status}", response=body | {"status": status} | fields)

    def start(self):
        self.items = []
        yield self.response("created")

    def open(self, kind, name, id):
        self.index += 1
        item = {
            "text": {"id": f"msg_{self.index}", "type": "message", "role": "assistant", "content": []},
            "thought": {"id": f"rs_{self.index}", "type": "reasoning", "summary": []},
            "call": {"id": f"fc_{id}", "type": "function_call", "call_id": id, "name": name, "arguments": ""},
        }[kind]
        self.items.append(item)
        yield self.event("response.output_item.added", output_index=self.index, item=item)

    def delta(self, kind, chunk):
        name, place = {
            "text": ("output_text", {"content_index": 0}),
            "thought": ("reasoning_summary_text", {"summary_index": 0}),
            "call": ("function_call_arguments", {}),
        }[kind]
        place |= {"item_id": self.items[-1]["id"], "output_index": self.index}
        yield self.event(f"response.{name}.delta", delta=chunk, **place)

    def close(self, kind, whole):
        item = self.items[-1]
        if kind == "text":
            item |= {
                "status": "completed",
                "content": [{"type": "output_text", "text": whole, "annotations": []}],
            }
        elif kind == "thought":
            item |= {
                "summary": [{"type": "summary_text", "text": whole}],
                "encrypted_content": self.sign(whole),
            }
        else:
            item |= {"status": "completed", "arguments": whole}
        yield self.event("response.output_item.done", output_index=self.index, item=item)

    def error(self, message):
        yield self.response("failed", error={"code": "invalid_prompt", "message": message})

    def end(self, stop):
        usage = {
            "input_tokens": self.usage[0],
            "output_tokens": self.usage[1],
            "total_tokens": sum(self.usage),
        }
        if reason := {"output_limit": "max_output_tokens", "refusal": "content_filter"}.get(stop):
            yield self.response("incomplete", usage=usage, incomplete_details={"reason": reason})
        else:
            yield self.response("completed", usage=usage)
