"""A connection to an engine: the gateway's, or one in a thread of this process. Both are sockets."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.resident import address, workers
from acp_server.resident.link import Link

_CLOSING_SECONDS = 10


@contextmanager
def connected(home: Path, explicit: str | None, *, resident: bool = False) -> Iterator[Link]:
    find = workers.connect if resident else address.connect_if_alike
    connection = find(home) if explicit is None else _named_gateway(explicit)
    with connection or _embedded(home) as ours:
        ours.settimeout(None)
        yield Link(ours)


def _named_gateway(path: str) -> socket.socket:
    try:
        return address.connect(Path(path).expanduser())[0]
    except OSError as error:
        advice = "run `baton gateway start`, or drop --socket to go without one"
        raise BatonError(f"No gateway answers at {path}", error.strerror or str(error), advice) from error


@contextmanager
def _embedded(home: Path) -> Iterator[socket.socket]:
    import asyncio
    import threading

    from acp_server.acp.json_lines import LARGEST_MESSAGE
    from acp_server.acp.serving import serve
    from acp_server.agent.engine import Engine

    ours, theirs = socket.socketpair()

    async def run_engine() -> None:
        reader, writer = await asyncio.open_connection(sock=theirs, limit=LARGEST_MESSAGE)
        with closing(writer):
            async with Engine(home) as engine:
                await serve(engine, reader, writer.transport)

    thread = threading.Thread(target=asyncio.run, args=(run_engine(),), name="engine", daemon=True)
    thread.start()
    try:
        yield ours
    finally:
        ours.close()
        thread.join(_CLOSING_SECONDS)
