"""Putting a reply together from server-sent events: the part that all dialects share."""

import re
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import msgspec

from acp_server.errors import BatonError
from acp_server.events import Said, Thought
from acp_server.messages import Reply, ToolCall, Usage, new_call_id
from acp_server.models.duplicate_calls import PartialCall, without_repeats
from acp_server.models.failures import ErrorEvent
from acp_server.models.reply_start import ReplyStart
from acp_server.models.request import OnDelta, Request

MAX_EVENT_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 256 * 2**20
MAX_REPLY_CHARACTERS = 8 * 2**20
MAX_CALLS = 256
FILTERED = "the provider's content filter stopped the reply"

# What proxies send to keep a connection open. Other words may be an error, and are reported.
_FILLER = rb'(?i)\s*(null|\[\]|:.*|["\[]?(ping|pong|keep.?alive|heartbeat|)["\]]?)\s*'

T = TypeVar("T")


class InputDetails(msgspec.Struct):
    """A part of the token counts in both of OpenAI's dialects."""

    cached_tokens: int | None = None


class Events:
    """Splits bytes into the data of their events. Event names and ids are ignored: the data repeats them."""

    def __init__(self) -> None:
        self.stray = b""  # what is no part of an event: perhaps plain JSON, or a web page
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = self._total = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._size += len(chunk)
        self._total += len(chunk)
        if self._size > MAX_EVENT_BYTES or self._total > MAX_STREAM_BYTES:
            raise too_large()
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        unfinished = lines.pop() if lines and chunk[-1] not in b"\r\n" else b""
        if self._line and lines:
            lines[0] = bytes(self._line + lines[0])
            self._line.clear()
        self._line += unfinished
        for line in lines:
            if not line:
                self._size = 0
                if self._data:
                    yield b"\n".join(self._data)
                    self._data = []
            elif line.startswith((b"data:", b"\xef\xbb\xbfdata:")):
                self._data.append(line.partition(b":")[2])
            elif len(self.stray) < 2**16 and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.stray += line + b"\n"

    def finish(self) -> Iterator[bytes]:
        """The last event, where no blank line follows it, unless it was cut off."""
        for data in self.feed(b"\n\n\n"):
            if data.strip() == b"[DONE]" or is_json(data):
                yield data


class Reader:
    """One reply as it arrives. A dialect adds `take`, which reads an event, and `native`."""

    framing = Events

    def __init__(self, on_delta: OnDelta, request: Request) -> None:
        self.text: list[str] = []
        self.thought: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self.stop: Literal["completed", "output_limit", "refusal"] | None = None
        self.ended = False  # the stream's last event has come
        self.meant_a_call = False  # the server or the text speaks of a call, though there may be none
        self.why_refused = ""
        self._on_delta, self._request = on_delta, request
        self._opening: ReplyStart | None = ReplyStart(self.think, bool(request.tools))
        self._size = 0

    def take(self, data: bytes) -> None:
        raise NotImplementedError

    def native(self, text: str, thought: str) -> Any:
        """What must go back to the provider with this reply, as plain JSON values."""
        raise NotImplementedError

    def end(self) -> None:
        self.ended = True
        if self.stop is None and (self.text or self.calls or (self._opening and self._opening.written)):
            self.stop = "completed"

    def read(self, data: bytes) -> None:
        if len(data) < 16 and data.strip() == b"[DONE]":
            self.end()
        elif not self.ended and (len(data) > 40 or not re.fullmatch(_FILLER, data)):
            self.take(data)

    def say(self, text: str) -> None:
        if self._opening and text:
            if self._opening.written:
                self._keep([], text)
            if text := self._opening.feed(text):
                self._opening = None
        if text:
            self._keep(self.text, text)
            self._on_delta(Said(text))

    def think(self, text: str) -> None:
        if text:
            self._keep(self.thought, text)
            self._on_delta(Thought(text))

    def begin_call(self, id: str, name: str) -> PartialCall:
        if len(self.calls) == MAX_CALLS:
            raise too_large()
        self.calls.append(PartialCall(id, name))
        return self.calls[-1]

    def extend_call(self, call: PartialCall, arguments: str) -> None:
        if arguments:
            self._keep(call.arguments, arguments)

    def _keep(self, pieces: list[str], piece: str) -> None:
        self._size += len(piece)
        if self._size > MAX_REPLY_CHARACTERS:
            raise too_large()
        pieces.append(piece)

    def _finish_text(self) -> None:
        """Show what was held back, unless it is calls."""
        held, self._opening = self._opening.rest() if self._opening else "", None
        tools, text = self._request.tools, held or "".join(self.text)
        if (
            tools
            and self.stop == "completed"
            and (held.strip() or (not self.calls and _may_hold_a_call(text)))
        ):
            from acp_server.models import written_calls

            written = written_calls.calls_in(held, tools)
            if written and self.calls and {name for name, _ in written} <= {call.name for call in self.calls}:
                return  # the server parsed the calls, and left their text in as well
            if written and not self.calls and not written_calls.is_quoted(held, self._request.messages):
                for name, arguments in written:
                    self.begin_call("", name).arguments.append(arguments)
                return
            self.meant_a_call = self.meant_a_call or written_calls.looks_like_a_call(text, tools)
        self.say(held)

    def reply(self, issuer: str, used_ids: set[str]) -> Reply:
        self._finish_text()
        if self.stop == "completed":  # a call that was cut off may only look like a repeat
            self.calls = without_repeats(self.calls)
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            fresh = call.id and call.id not in used_ids and call.id not in calls
            id = call.id if fresh else new_call_id()
            # A tool that takes nothing may be called with no arguments at all.
            arguments = "".join(call.arguments) or ("{}" if self.stop == "completed" else "")
            calls[id] = ToolCall(id, call.name, arguments)
        text, thought = "".join(self.text), "".join(self.thought)
        native = self.native(text, thought) or None
        return Reply(text, thought, tuple(calls.values()), issuer if native else "", native)


def _may_hold_a_call(text: str) -> bool:
    """A quick look, so that ordinary replies load no parser."""
    marks = ("<tool", ":tool_call", "<function", "<invoke", "<|", "<｜", "[TOOL_CALLS]", '"name"', '"tool"')
    return any(mark in text for mark in marks)


def to_span(piece: str, whole: str) -> list[int] | str:
    """Where `piece` lies in `whole`, so that it is not stored twice."""
    start = whole.find(piece)
    return piece if start < 0 else [start, start + len(piece)]


def from_span(piece: list[int] | str, whole: str) -> str:
    return piece if isinstance(piece, str) else whole[piece[0] : piece[1]]


def parse(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        import json

    # Some servers cut a character in two between events; that should not cost the whole reply.
    try:
        mended = json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False)
        return decoder.decode(mended.encode(errors="replace"))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        excerpt = data[:4096].decode(errors="replace").strip()
        raise ErrorEvent({"message": f"its reply could not be read ({error}): {excerpt}"}) from error


def is_json(data: bytes | str) -> bool:
    try:
        msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return True


def too_large() -> BatonError:
    limits = (
        f"{MAX_REPLY_CHARACTERS:,} characters, {MAX_CALLS} tool calls and {MAX_EVENT_BYTES:,} bytes an event"
    )
    return BatonError("The model's reply is too large", f"the limits are {limits}", "ask for less at a time")
