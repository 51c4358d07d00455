"""JSON-RPC with one message a line, for either end of a pipe or socket."""

import asyncio
import itertools
import json
import logging
from typing import Any

import msgspec

from acp_server.acp.connection import (
    CANCELLED,
    INTERNAL_ERROR,
    INVALID_REQUEST,
    PARSE_ERROR,
    Handler,
    Json,
    RpcError,
    as_rpc_error,
)
from acp_server.concurrency import Tasks

log = logging.getLogger(__name__)
LARGEST_MESSAGE = 64 * 2**20  # give it as the reader's limit
LARGEST_BACKLOG = 512 * 2**20  # unread by the other side
_encode = msgspec.json.Encoder().encode


def parse(data: bytes) -> Any:
    """Raises ValueError or RecursionError."""
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        # JavaScript clients send half of a surrogate pair when they cut a string; that need not fail a request.
        return msgspec.json.decode(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))


class LinePeer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader, self._writer = reader, writer
        self._ids = itertools.count(1)
        self._asked: dict[Any, asyncio.Future[Any]] = {}
        self._serving: dict[Any, asyncio.Task[None]] = {}
        self._tasks = Tasks()

    def notify(self, method: str, params: Json) -> None:
        self._send({"jsonrpc": "2.0", "method": method, "params": params})

    async def request(self, method: str, params: Json) -> Any:
        number = next(self._ids)
        future = self._asked[number] = asyncio.get_running_loop().create_future()
        self._send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        try:
            return await future
        except asyncio.CancelledError:
            if future.cancelled():
                self.notify("$/cancel_request", {"requestId": number})
            raise
        finally:
            del self._asked[number]

    async def serve(self, handle: Handler) -> None:
        """Handle messages until the other side closes.

        Requests that are still being handled then go on until `close`.
        """
        while (line := await self._line()) is not None:
            if not line.isspace():
                self._receive(line, handle)
        await asyncio.sleep(0)  # so that the last request at least begins

    async def close(self) -> None:
        for future in self._asked.values():
            if not future.done():
                future.set_exception(RpcError(INTERNAL_ERROR, "The connection closed"))
        await self._tasks.close()

    async def settle(self, seconds: float) -> None:
        """Give requests that are being handled a moment to be answered."""
        if self._serving:
            await asyncio.wait(self._serving.values(), timeout=seconds)

    async def _line(self) -> bytes | None:
        too_long = False
        while True:
            try:
                line = await self._reader.readuntil()
            except asyncio.LimitOverrunError as error:
                await self._reader.readexactly(error.consumed)
                too_long = True
            except asyncio.IncompleteReadError as error:
                return None if too_long else error.partial or None
            except OSError:
                return None
            else:
                if not too_long:
                    return line
                self._fail(
                    None, RpcError(INVALID_REQUEST, f"A message may have at most {LARGEST_MESSAGE:,} bytes")
                )
                too_long = False

    def _receive(self, line: bytes, handle: Handler) -> None:
        try:
            message = parse(line)
        except (ValueError, RecursionError) as error:
            return self._fail(None, RpcError(PARSE_ERROR, f"That line is not valid JSON: {error}"))
        if not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
            return self._fail(
                None, RpcError(INVALID_REQUEST, "A message is a JSON object, and its id a number or string")
            )
        method, number, params = message.get("method"), message.get("id"), message.get("params")
        if method == "$/cancel_request":
            wanted = params.get("requestId") if isinstance(params, dict) else None
            if isinstance(wanted, int | str) and (task := self._serving.get(wanted)):
                asyncio.get_running_loop().call_soon(task.cancel)  # it must have begun, to answer
        elif isinstance(method, str):
            log.debug("received %s", method)
            task = self._tasks.start(self._answer(handle, method, params, number, "id" in message))
            if "id" in message:
                self._serving[number] = task
        elif "result" in message or "error" in message:
            self._resolve(number, message)
        else:
            self._fail(number, RpcError(INVALID_REQUEST, "The message has no method"))
        return None

    def _resolve(self, number: Any, message: Json) -> None:
        if (future := self._asked.get(number)) and not future.done():
            if isinstance(error := message.get("error"), dict):
                code = error.get("code", INTERNAL_ERROR)
                future.set_exception(RpcError(code, str(error.get("message", "")), error.get("data")))
            else:
                future.set_result(message.get("result"))

    async def _answer(self, handle: Handler, method: str, params: Any, number: Any, is_request: bool) -> None:
        try:
            reply = {"result": await handle(method, params)}
        except asyncio.CancelledError:
            reply = {"error": RpcError(CANCELLED, "The request was cancelled").wire()}
        except Exception as error:
            reply = {"error": as_rpc_error(error).wire()}
        if is_request:
            self._serving.pop(number, None)
            self._send({"jsonrpc": "2.0", "id": number, **reply})

    def _fail(self, number: Any, error: RpcError) -> None:
        self._send({"jsonrpc": "2.0", "id": number, "error": error.wire()})

    def _send(self, message: Json) -> None:
        if self._writer.is_closing():
            return
        self._writer.write(_encode(message) + b"\n")
        if self._writer.get_write_buffer_size() > LARGEST_BACKLOG:
            log.error("closing a connection whose other side stopped reading")
            self._writer.abort()
            self._reader.set_exception(ConnectionAbortedError())
