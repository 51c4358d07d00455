"""The end of an OAuth sign-in: a server on this machine, to which the browser is sent back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from acp_server.errors import BatonError

WAIT_SECONDS = 600
_THANKS = b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\nYou can go back to Baton now."
_NOT_FOUND = b"HTTP/1.0 404 Not Found\r\n\r\n"
# Browsers also open connections on which they send nothing.
_NO_REQUEST = (OSError, ValueError, IndexError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError)


class Redirect:
    """Any web page can send a request here, so only one that brings one of `states` counts."""

    def __init__(self, path: str) -> None:
        self.path, self.port = path, 0
        self.states: list[str] = []
        self._answers = asyncio.Queue[dict[str, str]]()

    async def answer(self) -> dict[str, str]:
        """Wait for the browser, and return its query. Raises unless that holds a `code`."""
        try:
            answer = await asyncio.wait_for(self._answers.get(), WAIT_SECONDS)
        except TimeoutError:
            raise BatonError(f"the browser did not come back within {WAIT_SECONDS // 60} minutes") from None
        if "code" not in answer:
            raise BatonError(answer.get("error_description") or answer.get("error", "no code came back"))
        return answer

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(*_NO_REQUEST):
            request = await reader.readuntil(b"\r\n\r\n")
            address = urlsplit(request.decode().split()[1])
            answer = dict(parse_qsl(address.query))
            if address.path == self.path and answer.get("state") in self.states:
                writer.write(_THANKS)
                self._answers.put_nowait(answer)
            else:
                writer.write(_NOT_FOUND)
        writer.close()


@asynccontextmanager
async def listening(path: str, port: int = 0) -> AsyncIterator[Redirect]:
    """Listen on 127.0.0.1; on any free port unless one is given."""
    redirect = Redirect(path)
    server = await asyncio.start_server(redirect.serve, "127.0.0.1", port)
    try:
        redirect.port = server.sockets[0].getsockname()[1]
        yield redirect
    finally:
        server.close()
