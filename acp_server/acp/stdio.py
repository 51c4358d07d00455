"""Standard input and output as a protocol's own channel."""

import asyncio
import os
import signal
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

_FLUSH_SECONDS = 0.5


@asynccontextmanager
async def channel(limit: int) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.WriteTransport]]:
    """Take standard input and output for the protocol.

    From here on a stray `print`, or a child's output, goes to stderr, and SIGTERM reads as the end of input.
    """
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit)
    pump = None
    writer: asyncio.WriteTransport
    if sys.platform != "win32" and all(map(_is_pipe, (incoming, outgoing))):
        await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(incoming, "rb", 0)
        )
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(outgoing, "wb", 0))
    else:
        writer, pump = await _through_threads(reader, incoming, outgoing)
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            loop.add_signal_handler(number, reader.set_exception, ConnectionAbortedError())
    try:
        yield reader, writer
    finally:
        deadline = loop.time() + _FLUSH_SECONDS
        while not writer.is_closing() and writer.get_write_buffer_size() and loop.time() < deadline:
            await asyncio.sleep(0.005)
        writer.close()
        if pump:
            await asyncio.to_thread(pump.join, _FLUSH_SECONDS)


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)  # Node gives its children sockets


async def _through_threads(
    reader: asyncio.StreamReader, incoming: int, outgoing: int
) -> tuple[asyncio.WriteTransport, threading.Thread]:
    """Read and write in threads, for what asyncio cannot watch: files, terminals, and pipes on Windows."""
    import socket

    ours, theirs = socket.socketpair()

    def feed() -> None:
        while data := os.read(incoming, 2**16):
            theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)

    def drain() -> None:
        with os.fdopen(outgoing, "wb") as output:
            while data := theirs.recv(2**16):
                output.write(data)
                output.flush()

    _in_thread(feed)
    loop = asyncio.get_running_loop()
    writer, _ = await loop.create_connection(lambda: asyncio.StreamReaderProtocol(reader), sock=ours)
    return writer, _in_thread(drain)


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=_quietly, args=(work,), daemon=True)
    thread.start()
    return thread


def _quietly(work: Callable[[], None]) -> None:
    with suppress(OSError):  # the other side has gone
        work()
