"""Putting a reply together from server-sent events: the part that all dialects share."""

import os
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.events import Said, Thought
from acp_server.messages import Reply, ToolCall, Usage
from acp_server.models.failures import ErrorEvent
from acp_server.models.request import OnDelta

MAX_EVENT_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 256 * 2**20
MAX_REPLY_CHARACTERS = 8 * 2**20
MAX_CALLS = 256

T = TypeVar("T")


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


class PartialCall(Struct):
    """A tool call that is still arriving."""

    id: str = ""
    name: str = ""
    arguments: list[str] = []


class Reader:
    """One reply as it arrives. A dialect adds `take`, which reads an event, and `native`."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.text: list[str] = []
        self.thought: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self.stop: Literal["completed", "output_limit", "refusal"] | None = None
        self.ended = False  # the stream's last event has come
        self._on_delta = on_delta
        self._size = 0

    def take(self, data: bytes) -> None:
        raise NotImplementedError

    def native(self, text: str, thought: str) -> Any:
        """What must go back to the provider with this reply, as plain JSON values."""
        raise NotImplementedError

    def end(self) -> None:
        self.ended = True
        if self.stop is None and (self.text or self.calls):
            self.stop = "completed"

    def read(self, data: bytes) -> None:
        if len(data) < 16 and data.strip() in (b"", b"[DONE]"):
            if data.strip():
                self.end()
        elif not self.ended:
            self.take(data)

    def say(self, text: str) -> None:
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

    def reply(self, issuer: str, used_ids: set[str]) -> Reply:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            fresh = call.id and call.id not in used_ids and call.id not in calls
            id = call.id if fresh else f"call_{os.urandom(12).hex()}"
            # A tool that takes nothing may be called with no arguments at all.
            arguments = "".join(call.arguments) or ("{}" if self.stop == "completed" else "")
            calls[id] = ToolCall(id, call.name, arguments)
        text, thought = "".join(self.text), "".join(self.thought)
        native = self.native(text, thought) or None
        return Reply(text, thought, tuple(calls.values()), issuer if native else "", native)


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
