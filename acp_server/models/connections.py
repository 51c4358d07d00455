"""Connections to one server. urllib3 pools them, and does TLS, proxy tunnels and SOCKS."""

import base64
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util.ssltransport import SSLTransport

from acp_server.network import proxy_for, trust
from acp_server.settings import NetworkSettings

CONNECT_SECONDS = 15
IDLE_SECONDS = 120
_MOST_IDLE_CONNECTIONS = 32

# Called by a connection just before it sends this thread's request.
_before_sending: ContextVar[Callable[["_Connection"], None]] = ContextVar("before_sending")


class Unreachable(Exception):
    """No connection could be made; the cause says why."""


class _FinalResponse(HTTPResponse):
    """Skips every interim (1xx) status. The standard library skips only `100 Continue`."""

    def begin(self) -> None:
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


class _Connection(HTTPConnection):
    """Mixed into a pool's connection class.

    urllib3 can interrupt a request only once its headers have come, and a model may think for minutes before
    that. So the connection shows itself to the caller first.
    """

    response_class = _FinalResponse
    last_used: float | None = (
        None  # by the wall clock, since the monotonic one stops while the machine sleeps
    )

    @property
    def is_connected(self) -> bool:
        """Routers forget idle connections silently, and a request on one would stall."""
        recent = self.last_used is None or 0 <= time.time() - self.last_used < IDLE_SECONDS
        return recent and super().is_connected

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


class Origin:
    """One server, and the pool of connections to it."""

    def __init__(self, network: NetworkSettings, url: str) -> None:
        parts = urlsplit(url)
        self._address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._manager = _manager(network, url)
        pool = self._manager.connection_from_url(self._address)
        pool.ConnectionCls = type("Connection", (_Connection, pool.ConnectionCls), {})

    def send(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        stall_seconds: float,
        on_socket: Callable[[socket.socket], None],
    ) -> urllib3.BaseHTTPResponse:
        """Blocks until the response's headers have come. `on_socket` is called first, and may raise."""
        reused = False

        def prepare(connection: _Connection) -> None:
            nonlocal reused
            reused, connection.last_used = connection.last_used is not None, time.time()
            connection.timeout = (
                stall_seconds  # urllib3 would give a large upload only the time for connecting
            )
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
