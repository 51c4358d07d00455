"""A language server's process and the JSON-RPC to it. Whatever goes wrong there becomes a `BatonError`."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import msgspec
from cattrs import Converter
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async

from acp_server.concurrency import Signal, Tasks
from acp_server.errors import BatonError
from acp_server.text import shorten

T = TypeVar("T")
LARGEST_MESSAGE = 32 << 20  # bytes
MOST_LINES, _FLOOD_SECONDS = 40_000, 10  # of headers, which take two lines a message
_ASK_AGAIN = (-32800, -32801, -32802)  # cancelled, or the content was modified meanwhile
_AGAIN_SECONDS = 0.05


class _Flood(Exception):
    pass


class _LimitedReader:
    def __init__(self, stream: asyncio.StreamReader) -> None:
        self._stream, self._lines, self._since = stream, 0, time.monotonic()

    async def readline(self) -> bytes:
        if time.monotonic() - self._since > _FLOOD_SECONDS:
            self._lines, self._since = 0, time.monotonic()
        self._lines += 1
        if self._lines > MOST_LINES:
            raise _Flood
        if self._lines % 100 == 0:  # reading what is buffered never yields to the turns
            await asyncio.sleep(0)
        return await self._stream.readline()

    async def readexactly(self, size: int) -> bytes:
        if size > LARGEST_MESSAGE:
            raise _Flood
        return await self._stream.readexactly(size)


def _plain_converter() -> Converter:
    """Leaves parameters and results as JSON. Servers stray from the types in parts that we never read."""
    from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

    def structure(data: dict[str, Any], kind: Any) -> Any:
        return kind(**{name: data.get(name) for name in kind.__match_args__})

    converter = Converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, structure)
    return converter


class ServerConnection:
    def __init__(self, name: str, handlers: Mapping[str, Callable[[Any], Any]]) -> None:
        self.name = name
        self.failure: BatonError | None = None  # why it has ended
        self.heard = Signal()  # after each notification, and at its end
        self._client = JsonRPCClient(converter_factory=_plain_converter)
        self._process: asyncio.subprocess.Process | None = None
        self._tasks, self._last_words = Tasks(), b""
        self._requests: set[asyncio.Future[Any]] = set()
        for method, handler in handlers.items():
            self._listen(method, handler)

    def _listen(self, method: str, handler: Callable[[Any], Any]) -> None:
        @self._client.feature(method)
        def handle(params: Any) -> Any:
            self.heard.fire()
            return handler(params)

    async def start(self, argv: Sequence[str], cwd: str, environment: Mapping[str, str]) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            process = self._process = await asyncio.create_subprocess_exec(
                *argv, cwd=cwd, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise self.fail("cannot be started", str(error)) from error
        assert process.stdin and process.stdout and process.stderr
        self._client.protocol.set_writer(process.stdin)
        self._tasks.start(
            self._read(process.stdout, self._tasks.start(self._keep_last_words(process.stderr)))
        )

    async def _read(self, stdout: asyncio.StreamReader, last_words: "asyncio.Task[None]") -> None:
        try:
            with suppress(asyncio.IncompleteReadError):
                await run_async(threading.Event(), cast(Any, _LimitedReader(stdout)), self._client.protocol)
        except (_Flood, ValueError):  # the latter is a line without an end
            self.fail("was stopped", "it sent far too much")
        else:
            await asyncio.wait([last_words], timeout=0.5)
            said = self._last_words.decode(errors="replace").strip().partition("\n\n")[0]
            self.fail("has stopped", shorten(said, 300))

    async def _keep_last_words(self, stderr: asyncio.StreamReader) -> None:
        while data := await stderr.read(1 << 16):
            self._last_words = (self._last_words + data)[-4000:]

    def fail(self, what: str, reason: str = "") -> BatonError:
        """End the server. The first reason given is the one that holds."""
        if self.failure is None:
            self.failure = BatonError(f"The language server {self.name} {what}", reason, "use grep instead")
            if self._process:
                with suppress(ProcessLookupError, PermissionError):
                    if sys.platform == "win32":
                        self._process.kill()
                    else:
                        os.killpg(self._process.pid, signal.SIGKILL)
            for request in self._requests:
                request.cancel()
            self.heard.fire()
        return self.failure

    def check(self) -> None:
        if self.failure:
            raise BatonError(self.failure.summary, self.failure.reason, self.failure.next)

    def notify(self, method: str, params: Any) -> None:
        self.check()
        self._client.protocol.notify(method, params)

    async def request(self, method: str, params: Any, shape: type[T]) -> T | None:
        while True:
            try:
                result = await self._result(method, params)
                return None if result is None else msgspec.convert(result, shape)
            except msgspec.ValidationError as error:
                raise BatonError(
                    f"The language server {self.name} gave a malformed answer", str(error)
                ) from error
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    reason = shorten(str(error.message), 500)
                    raise BatonError(f"The language server {self.name} refused", reason) from error
            await asyncio.sleep(_AGAIN_SECONDS)

    async def _result(self, method: str, params: Any) -> Any:
        self.check()
        name = os.urandom(8).hex()
        request = self._client.protocol.send_request_async(method, params, name)
        self._requests.add(request)
        try:
            await asyncio.wait([request])
            self.check()
            return request.result()
        finally:
            self._requests.discard(request)
            if request.cancel() and not self.failure:
                self.notify("$/cancelRequest", {"id": name})

    async def close(self) -> None:
        """A server keeps nothing that we want, so it is not asked to shut down."""
        self.fail("was ended")
        await self._tasks.close()
        if self._process:
            with suppress(TimeoutError):  # a child that left the group may hold the pipes
                await asyncio.wait_for(self._process.communicate(b""), 2)
