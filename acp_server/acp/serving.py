"""One ACP connection from its first line to its end, on standard input or a socket."""

import asyncio

from acp_server.acp.json_lines import LinePeer
from acp_server.acp.server import AcpServer
from acp_server.agent.door.core import Engine

_LAST_REPLIES_SECONDS = 0.5


async def serve(engine: Engine, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
    peer = LinePeer(reader, writer)
    server = AcpServer(engine, peer)
    try:
        await peer.serve(server.handle)
    finally:
        await server.close()
        await peer.settle(_LAST_REPLIES_SECONDS)
        await peer.close()
        await server.close()  # a session that those last requests opened
