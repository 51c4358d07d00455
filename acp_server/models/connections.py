"""Connections to one server: what every kind offers, and plain HTTP.

Local model servers need neither TLS nor a proxy, so they are spared the time that urllib3 takes to load.
"""

import selectors
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse, InvalidURL
from typing import Protocol
from urllib.parse import urlsplit

CONNECT_SECONDS = 15
IDLE_SECONDS = 120
READ_SIZE = 2**16

# Given the socket before a request is sent, and None once the socket may serve another request. It may raise.
OnSocket = Callable[[socket.socket | None], None]
Answer = tuple[int, Iterable[tuple[str, str]], Iterable[bytes]]  # status, headers, and the body as it comes


class Origin(Protocol):
    def send(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        stall_seconds: float,
        on_socket: OnSocket,
    ) -> AbstractContextManager[Answer]:
        """Blocks until the response's headers have come."""

    def close(self) -> None: ...


class Unreachable(Exception):
    """No connection could be made; the cause says why."""


class FinalResponse(HTTPResponse):
    """Skips every interim (1xx) status. The standard library skips only `100 Continue`."""

    def begin(self) -> None:
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


def is_recent(last_used: float) -> bool:
    """Whether an idle connection may be reused. Routers drop old ones silently, and a request on one would stall.

    By the wall clock, since the monotonic one stops while the machine sleeps.
    """
    return 0 <= time.time() - last_used < IDLE_SECONDS


class PlainOrigin:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._host, self._port = parts.hostname or "", parts.port or 80
        self._idle: deque[tuple[HTTPConnection, float]] = deque()

    @contextmanager
    def send(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        stall_seconds: float,
        on_socket: OnSocket,
    ) -> Iterator[Answer]:
        while True:
            connection = (reused := self._kept()) or self._connect(min(CONNECT_SECONDS, stall_seconds))
            try:
                connection.sock.settimeout(stall_seconds)
                on_socket(connection.sock)
                with suppress(ConnectionError):  # the server may have refused early, and said why
                    connection.request("GET" if body is None else "POST", path, body, headers)
                response = connection.getresponse()
                break
            except Exception as error:
                connection.close()
                # A server may close an idle connection just as it is used again. That is worth no warning.
                if not (reused and isinstance(error, ConnectionError)):
                    raise
        finished = False

        def pieces() -> Iterator[bytes]:
            nonlocal finished
            yield from iter(lambda: response.read1(READ_SIZE), b"")
            finished = True

        try:
            yield response.status, response.getheaders(), pieces()
        finally:
            response.close()
            on_socket(None)
            if finished and connection.sock:
                self._idle.append((connection, time.time()))
            else:
                connection.close()

    def close(self) -> None:
        while kept := self._kept():
            kept.close()

    def _kept(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, last_used = self._idle.pop()
                if is_recent(last_used) and not _has_spoken(connection.sock):
                    return connection
                connection.close()
        return None

    def _connect(self, seconds: float) -> HTTPConnection:
        try:
            connection = HTTPConnection(self._host, self._port, seconds)
            connection.response_class = FinalResponse
            connection.connect()
        except InvalidURL as error:
            raise ValueError(error) from None
        except OSError as error:
            raise Unreachable from error
        return connection


def _has_spoken(idle: socket.socket) -> bool:
    """Whether an idle connection has data to read, which means that the server is closing it."""
    with selectors.DefaultSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return bool(selector.select(0))
