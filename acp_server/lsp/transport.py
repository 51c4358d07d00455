"""pygls' JSON-RPC protocol over asyncio streams, with LSP's life cycle and frames of a limited size.

pygls' own reader has no limit, and does not answer a message that it cannot parse.
"""

import asyncio
import json
import logging
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from lsprotocol import types
from pygls.protocol import JsonRPCNotification, JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage

from acp_server.acp.connection import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR
from acp_server.acp.json_lines import LARGEST_BACKLOG, LARGEST_MESSAGE, parse

log = logging.getLogger(__name__)
# pygls routes by exact name, so every `acp/...` and `baton/...` method is handed to this one feature.
OWN_METHODS = "baton/*"
_OWN_PREFIXES = ("acp/", "baton/")
_NOT_INITIALIZED = -32002
# Not anchored: after a frame whose length was too short, the next header follows the rest of its body.
_LENGTH = re.compile(rb"content-length: *(\d{1,15})\s*$", re.IGNORECASE)
_CHUNK, _SAMPLE = 2**20, 8192


class OwnCall(NamedTuple):
    """What the `OWN_METHODS` feature is given. `params` is plain JSON."""

    method: str
    params: Any


class _FrameWriter:
    def __init__(self, output: asyncio.WriteTransport) -> None:
        self._output = output

    def write(self, data: bytes) -> None:
        if self._output.is_closing():
            return
        self._output.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        if self._output.get_write_buffer_size() > LARGEST_BACKLOG:
            log.error("closing the connection, as the editor stopped reading")
            self._output.abort()

    def close(self) -> None:
        self._output.close()


class LspTransport(JsonRPCProtocol):
    """Not a `LanguageServerProtocol`, which would keep a second copy of each document and exit the process."""

    stage: Literal["new", "initialized", "shut_down"] = "new"
    on_unreadable: Callable[[bytes], None]  # given the message, or its two ends
    _frames: _FrameWriter
    _exiting = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> int:
        """Handle messages until `exit` or the end of input. Returns the exit code that LSP asks for."""
        self._frames = _FrameWriter(writer)
        self.set_writer(self._frames, include_headers=False)
        try:
            while not self._exiting:
                length = await _next_length(reader)
                if length > LARGEST_MESSAGE:
                    self.on_unreadable(await _skip(reader, length))
                    self._fail(None, INVALID_REQUEST, f"A message may have at most {LARGEST_MESSAGE:,} bytes")
                else:
                    self._receive(await reader.readexactly(length))
        except (asyncio.IncompleteReadError, OSError):
            return 0
        return 0 if self.stage == "shut_down" else 1

    def get_message_type(self, method: str) -> type[Any] | None:
        return types.METHOD_TO_TYPES[method][0] if method in types.METHOD_TO_TYPES else None

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Results, and the parameters of methods that LSP does not define, stay plain JSON."""
        method, number, params = data.get("method"), data.get("id"), data.get("params")
        if method is None and not data.get("error"):
            return JsonRPCResponseMessage(data["id"], self.VERSION, data.get("result"))
        if method is None or self.get_message_type(method):
            return super().structure_message(data | {"jsonrpc": self.VERSION})
        if method.startswith(_OWN_PREFIXES):
            method, params = OWN_METHODS, OwnCall(method, params)
        if number is None:
            return JsonRPCNotification(method, self.VERSION, params)
        return JsonRPCRequestMessage(number, method, self.VERSION, params)

    def _receive(self, body: bytes) -> None:
        try:
            data = parse(body)
        except (ValueError, RecursionError) as error:
            self.on_unreadable(body)
            return self._fail(None, PARSE_ERROR, f"That message is not valid JSON: {error}")
        if not isinstance(data, dict) or not isinstance(data.get("id"), int | str | None):
            return self._fail(None, INVALID_REQUEST, "A message is an object, and its id a number or string")
        method, number = data.get("method"), data.get("id")
        if method == types.EXIT:
            self._exiting = True
            return None
        if refusal := self._refusal(method):
            return None if number is None else self._fail(number, *refusal)
        try:
            self.handle_message(self.structure_message(data))
        except Exception as error:
            log.warning("cannot read a %.100s message: %r", method, error.__cause__ or error)
            self.on_unreadable(body)
            if number is not None and method is not None:
                self._fail(number, INVALID_PARAMS, f"Invalid parameters for {method!s:.100}")
        return None

    def _refusal(self, method: object) -> tuple[int, str] | None:
        if method is None:
            return None
        if self.stage == "shut_down":
            return INVALID_REQUEST, "The server has been shut down"
        if self.stage == "new":
            return None if method == types.INITIALIZE else (_NOT_INITIALIZED, "Send initialize first")
        return (INVALID_REQUEST, "The server is already initialized") if method == types.INITIALIZE else None

    def _fail(self, number: Any, code: int, message: str) -> None:
        """Answers a message that never reached pygls."""
        reply = {"jsonrpc": self.VERSION, "id": number, "error": {"code": code, "message": message}}
        self._frames.write(json.dumps(reply).encode())


async def _next_length(reader: asyncio.StreamReader) -> int:
    """Reads a frame's headers, passing over anything that is not one."""
    length = None
    while True:
        try:
            line = await reader.readuntil()
        except asyncio.LimitOverrunError as error:
            await reader.readexactly(error.consumed)
            continue
        if found := _LENGTH.search(line[-64:]):
            length = int(found[1])
        elif length is not None and line.isspace():
            return length


async def _skip(reader: asyncio.StreamReader, length: int) -> bytes:
    head = await reader.readexactly(_SAMPLE)
    for left in range(length - 2 * _SAMPLE, 0, -_CHUNK):
        await reader.readexactly(min(left, _CHUNK))
    return head + await reader.readexactly(_SAMPLE)
