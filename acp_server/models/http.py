"""A streamed HTTP response for asyncio, read in a thread.

The async clients each take longer to load than all the rest of a first request.
"""

import asyncio
import socket
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress

from acp_server.concurrency import Signal
from acp_server.models.connections import Answer, Origin

_MOST_UNREAD_CHUNKS = 2048


class _Dropped(Exception):
    """The request was cancelled before it was sent."""


class Response:
    """Starts its request at once. Reading raises what the connection raised."""

    def __init__(
        self, origin: Origin, path: str, headers: dict[str, str], body: bytes | None, stall: float
    ) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self._loop, self._arrived = asyncio.get_running_loop(), Signal()
        self._chunks: deque[bytes] = deque()
        self._error: Exception | None = None
        self._socket: socket.socket | None = None
        self._ended = self._dropped = self._woken = False
        request = (origin, path, headers, body, stall)
        threading.Thread(target=self._work, args=request, name="http", daemon=True).start()

    async def begun(self) -> None:
        while not (self.status or self._ended):
            await self._wait()
        if self._error and not self.status:
            raise self._error

    async def chunks(self) -> AsyncIterator[bytes]:
        """Yield the body, each time with all that has arrived since the last, so that many small chunks cost little."""
        while not self._ended or self._chunks:
            if count := len(self._chunks):
                yield b"".join([self._chunks.popleft() for _ in range(count)])
                await asyncio.sleep(0)
            else:
                await self._wait()
        if self._error:
            raise self._error

    def drop(self) -> None:
        """Cut the connection, unless the response is complete."""
        self._dropped = True
        if (held := self._socket) is not None:
            with suppress(OSError):
                # Not SSLSocket's own method, which is unsafe while another thread reads.
                socket.socket.shutdown(held, socket.SHUT_RDWR)

    async def _wait(self) -> None:
        if self._woken:
            self._woken = False  # the caller checks again, and later data wakes it again
        else:
            await self._arrived.wait()

    def _wake(self) -> None:
        if not self._woken and not self._dropped:
            self._woken = True
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._arrived.fire)

    def _work(
        self, origin: Origin, path: str, headers: dict[str, str], body: bytes | None, stall: float
    ) -> None:
        try:
            with origin.send(path, headers, body, stall, self._hold) as response:
                self._read(response)
        except Exception as error:
            self._error = error
        finally:
            self._socket, self._ended = None, True
            self._wake()

    def _hold(self, sock: socket.socket | None) -> None:
        self._socket = sock
        if sock and self._dropped:
            raise _Dropped

    def _read(self, response: Answer) -> None:
        status, headers, pieces = response
        self.headers = {name.lower(): value for name, value in headers}
        self.status = status
        self._wake()
        for chunk in pieces:
            if self._dropped:
                return
            self._chunks.append(chunk)
            self._wake()
            while len(self._chunks) > _MOST_UNREAD_CHUNKS and not self._dropped:
                time.sleep(0.001)
