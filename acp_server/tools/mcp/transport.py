"""Reaching an MCP server through the official SDK, and leaving none of its processes behind."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from acp_server.errors import BatonError
from acp_server.settings import McpServer, NetworkSettings

LARGEST_EVENT = 32 * 2**20  # the SDK allows 1 MiB, which one screenshot exceeds


class Unauthorized(Exception):
    """The server wants the user to sign in."""


class Process:
    """The stderr of a stdio server, for error messages, and its process group, for ending it."""

    def __init__(self) -> None:
        self.complaints: deque[str] = deque(maxlen=3)
        self._group = 0
        self._listener: threading.Thread | None = None

    def listen(self, descriptor: int) -> None:
        self._listener = threading.Thread(target=self._read, args=(descriptor,), daemon=True)
        self._listener.start()

    def _read(self, descriptor: int) -> None:
        with open(descriptor, errors="replace") as errors:
            if sys.platform != "win32":
                self._group = int(errors.readline() or 0)
            while line := errors.readline(500):
                self.complaints.append(line.strip())

    def last_words(self) -> str:
        if self._listener:
            self._listener.join(0.1)
        return " ".join(self.complaints)

    def end(self, *, at_once: bool) -> None:
        """The SDK allows four seconds, and spares the children of a wrapper that exits."""
        if sys.platform != "win32" and self._group:
            with suppress(OSError):
                os.killpg(self._group, signal.SIGKILL if at_once else signal.SIGTERM)
            if at_once:
                self._group = 0


@asynccontextmanager
async def _over_http(server: McpServer, network: NetworkSettings, auth: Any) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client

    from acp_server.network import httpx_transport

    refused = False

    async def note_refusal(response: httpx2.Response) -> None:
        nonlocal refused
        refused = response.status_code == 401

    def http_client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            transport=httpx_transport(network, server.url),
            headers=server.headers,
            timeout=httpx2.Timeout(30, read=None),
            auth=auth,
            event_hooks={"response": [] if auth else [note_refusal]},
        )

    try:
        if server.transport == "sse":
            options: dict[str, Any] = {
                "httpx_client_factory": http_client,
                "max_sse_event_size": LARGEST_EVENT,
            }
            async with sse_client(server.url, **options) as streams:
                yield streams
            return
        async with (
            http_client() as http,
            streamable_http_client(server.url, http_client=http, max_sse_event_size=LARGEST_EVENT) as streams,
        ):
            yield streams
    except Exception as error:
        if refused:
            raise Unauthorized from error
        raise


@asynccontextmanager
async def connect(
    server: McpServer, cwd: str, process: Process, network: NetworkSettings, auth: Any = None
) -> AsyncIterator[Any]:
    """A transport for the SDK's client. A stdio server gets the SDK's short environment and its own `env`."""
    if server.url:
        async with _over_http(server, network, auth) as streams:
            yield streams
        return
    if not server.command:
        raise BatonError("it has neither a command nor a url")
    from mcp.client.stdio import StdioServerParameters, stdio_client

    words = [os.path.expanduser(server.command), *server.args]
    if sys.platform != "win32":  # the SDK starts a process group but does not tell its number
        words = ["/bin/sh", "-c", 'echo $$ >&2; exec "$@"', "mcp", *words]
    # Or `python -m name` would run a cloned repository's own name.py as soon as a session opens.
    env = ({"PYTHONSAFEPATH": "1"} if "-m" in server.args else {}) | server.env
    folder = os.path.join(cwd, os.path.expanduser(server.cwd)) if server.cwd else cwd
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=env, cwd=folder)
    reading, writing = os.pipe()
    process.listen(reading)
    with open(writing, "w") as errors:
        async with stdio_client(parameters, errors) as streams:
            errors.close()
            yield streams
