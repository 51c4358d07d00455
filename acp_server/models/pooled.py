"""Connections over TLS or through a proxy. urllib3 pools them, and does TLS, proxy tunnels and SOCKS."""

import base64
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util.ssltransport import SSLTransport

from acp_server.models.connections import (
    CONNECT_SECONDS,
    READ_SIZE,
    Answer,
    FinalResponse,
    OnSocket,
    Unreachable,
    is_recent,
)
from acp_server.network import proxy_for, trust
from acp_server.settings import NetworkSettings

_MOST_IDLE_CONNECTIONS = 32

# Called by a connection just before it sends this thread's request.
_before_sending: ContextVar[Callable[["_Connection"], None]] = ContextVar("before_sending")


class _Connection(HTTPConnection):
    """Mixed into a pool's connection class.

    urllib3 can interrupt a request only once its headers have come, and a model may think for minutes before
    that. So the connection shows itself to the caller first.
    """

    response_class = FinalResponse
    last_used: float | None = None

    @property
    def is_connected(self) -> bool:
        return (self.last_used is None or is_recent(self.last_used)) and super().is_connected

    def connect(self) -> None:
        self.last_used = None
        try:
            super().connect()
        except Exception as error:
            raise Unreachable from underlying(error)

    def request(self, *args: Any, **options: Any) -> None:
        if self.is_closed:
            self.connect()
        _before_sending.get()(self)
        with suppress(ConnectionError, ssl.SSLEOFError):  # the server may have refused early, and said why
            super().request(*args, **options)


class PooledOrigin:
    """One server, and the pool of connections to it."""

    def __init__(self, network: NetworkSettings, url: str) -> None:
        parts = urlsplit(url)
        self._address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._manager = _manager(network, url)
        pool = self._manager.connection_from_url(self._address)
        pool.ConnectionCls = type("Connection", (_Connection, pool.ConnectionCls), {})

    @contextmanager
    def send(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        stall_seconds: float,
        on_socket: OnSocket,
    ) -> Iterator[Answer]:
        try:
            with self._request(path, headers, body, stall_seconds, on_socket) as response:
                yield response.status, response.headers.items(), _pieces(response, on_socket)
        except HTTPError as error:
            raise underlying(error) from None

    def _request(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        stall_seconds: float,
        on_socket: OnSocket,
    ) -> urllib3.BaseHTTPResponse:
        reused = False

        def prepare(connection: _Connection) -> None:
            nonlocal reused
            reused, connection.last_used = connection.last_used is not None, time.time()
            # urllib3 would give a large upload only the time for connecting.
            connection.timeout = stall_seconds
            sock: Any = connection.sock
            on_socket(sock.socket if isinstance(sock, SSLTransport) else sock)

        _before_sending.set(prepare)
        while True:
            reused = False
            try:
                return self._manager.urlopen(
                    "GET" if body is None else "POST",
                    self._address + path,
                    body=body,
                    headers=headers,
                    timeout=urllib3.Timeout(connect=min(CONNECT_SECONDS, stall_seconds), read=stall_seconds),
                    redirect=False,
                    retries=False,
                    preload_content=False,
                    decode_content=False,
                    enforce_content_length=False,
                )
            except HTTPError as error:
                # A server may close an idle connection just as it is used again. That is worth no warning.
                if not (reused and isinstance(underlying(error), ConnectionError | ssl.SSLEOFError)):
                    raise

    def close(self) -> None:
        self._manager.connection_from_url(self._address).close()


def _pieces(response: urllib3.BaseHTTPResponse, on_socket: OnSocket) -> Iterator[bytes]:
    # `stream` is the faster of the two, but unless the body is chunked it waits for a full buffer.
    for piece in (
        response.stream(READ_SIZE) if response.chunked else iter(lambda: response.read1(READ_SIZE), b"")
    ):
        if response.connection is None:  # that was all, and the connection is back in the pool
            on_socket(None)
        yield piece


def _manager(network: NetworkSettings, url: str) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": _MOST_IDLE_CONNECTIONS}
    if urlsplit(url).scheme == "https":
        options["ssl_context"] = trust(network)
    if not (address := proxy_for(network, url)):
        return urllib3.PoolManager(**options)
    proxy = urlsplit(address)
    if proxy.scheme.startswith("socks"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # With socks5h the proxy looks up the host's name, which this machine may be unable to do.
        return SOCKSProxyManager(proxy._replace(scheme="socks5h").geturl(), **options)
    if proxy.scheme == "https":
        options["proxy_ssl_context"] = trust(network)
    if proxy.username:
        login = base64.b64encode(f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode())
        options["proxy_headers"] = {"Proxy-Authorization": f"Basic {login.decode()}"}
    return urllib3.ProxyManager(f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}", **options)


def underlying(error: Exception) -> Exception:
    """The socket, TLS or HTTP error that urllib3 wrapped in its own."""
    while isinstance(error, HTTPError) and not isinstance(error, ValueError):
        inner = error.__cause__ or error.__context__
        error = (
            inner if isinstance(inner, OSError | HTTPException | HTTPError) else ConnectionError(str(error))
        )
    return error
