"""The socket: ACP for `baton chat`, after one line that says what this gateway is."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from acp_server import __version__
from acp_server.acp.json_lines import LARGEST_MESSAGE
from acp_server.acp.serving import serve
from acp_server.agent.door import providers
from acp_server.agent.door.core import Engine
from acp_server.concurrency import Tasks
from acp_server.resident import address

_BACKLOG = 1024
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PROCESS_VARIABLES = {
    *("BATON_PROVIDER", "BATON_MODEL", "BATON_BASE_URL", "HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *(*_PROXIES, *map(str.lower, _PROXIES)),
}


@asynccontextmanager
async def listening(
    engine: Engine, folder: Path, states: Callable[[], list[address.PlatformState]]
) -> AsyncIterator[Tasks]:
    """Listen, and yield the tasks that serve the clients.

    The caller holds the gateway's lock, so a socket that is already there is a dead one's.
    """
    path, clients = address.socket_path(folder), Tasks()

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            hello = {"jsonrpc": "2.0", "method": address.GREETING, "params": _greeting(engine, states())}
            writer.write(json.dumps(hello).encode() + b"\n")
            await serve(engine, reader, writer.transport)
        finally:
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.start(talk(reader, writer))

    path.unlink(missing_ok=True)
    with address.unix_socket() as listener:
        with address.short_address(path) as name:
            listener.bind(name)
        path.chmod(0o600)  # nobody can connect before it listens
        server = await asyncio.start_server(accept, sock=listener, limit=LARGEST_MESSAGE, backlog=_BACKLOG)
        try:
            yield clients
        finally:
            path.unlink(missing_ok=True)
            server.close()
            await clients.close()


def variables_of(engine: Engine) -> list[str]:
    return sorted(_PROCESS_VARIABLES | providers.variables(engine))


def _greeting(engine: Engine, platforms: list[address.PlatformState]) -> address.Greeting:
    variables = variables_of(engine)
    return address.Greeting(
        pid=os.getpid(),
        version=__version__,
        variables=variables,
        fingerprint=address.fingerprint(variables),
        platforms=platforms,
    )
