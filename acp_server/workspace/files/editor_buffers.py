"""Serving an editor's open buffers to Baton's other processes, through the store."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

import msgspec

from acp_server.concurrency import Tasks, uninterrupted
from acp_server.diagnostics import Diagnostic
from acp_server.errors import BatonError
from acp_server.messages import Value
from acp_server.plans import Hunk
from acp_server.store import buffers
from acp_server.store.database import Store

_RETRY_SECONDS = 1.0
# Both sides also look unprompted, so that even with no doorbell a read is answered long before it gives up.
_REQUEST_POLL_SECONDS, _REPLY_POLL_SECONDS = 0.25, 0.05


class Buffer(Value, frozen=True):
    text: str  # with LF line ends and no BOM
    unsaved: bool
    crlf_lines: int = 0  # how many of its lines the editor would save with CRLF


class Editor(Protocol):
    """An editor's open documents, by real path."""

    async def read(self, path: str) -> Buffer | None:
        """None if it is not open."""

    async def write(self, path: str, before: str, hunks: tuple[Hunk, ...]) -> bool:
        """Apply hunks if the text's digest is still `before`. True once the text shows them."""

    async def save(self, path: str) -> bool:
        """False if the editor cannot be asked to."""

    async def problems(self, path: str) -> list[Diagnostic]:
        """Errors that other language servers have found since our writes, each told once."""


class _Read(Value, frozen=True, tag="read"):
    path: str


class _Write(Value, frozen=True, tag="write"):
    path: str
    before: str
    hunks: tuple[Hunk, ...]


class _Save(Value, frozen=True, tag="save"):
    path: str


class _Problems(Value, frozen=True, tag="problems"):
    path: str


_Request = _Read | _Write | _Save | _Problems
_Reply = Buffer | bool | list[Diagnostic] | None


async def _keep_retrying(
    work: Callable[[], Awaitable[object]], complain: Callable[[str], None] | None = None
) -> None:
    """Retry while the store fails, as on a full disk, since other processes wait for a live editor."""
    while True:
        try:
            await work()
            return
        except (BatonError, OSError) as error:
            if complain:
                complain(str(error))
            complain = None
        await asyncio.sleep(_RETRY_SECONDS)


async def announce(
    store: Store, unsaved_by_path: Callable[[], Mapping[str, bool]], complain: Callable[[str], None]
) -> None:
    """Tell other processes all that this one has open. Call it when that, or what is unsaved, changes."""

    async def register() -> None:
        store.doorbell.join()
        await store.write(buffers.register, store.doorbell.process, unsaved_by_path())

    await _keep_retrying(register, complain)


async def serve_buffers(store: Store, editor: Editor, tasks: Tasks) -> None:
    """Serve other processes' requests until cancelled."""
    await _keep_retrying(lambda: _serve_requests(store, editor, tasks))


async def _serve_requests(store: Store, editor: Editor, tasks: Tasks) -> None:
    bell = store.doorbell
    bell.listen()
    await store.write(buffers.forget_dead, bell.is_alive)
    while True:
        seen = bell.rung.count
        if await store.read(buffers.is_asked, bell.process):
            for number, asker, body in await store.write(buffers.take, bell.process):
                if bell.is_alive(asker):
                    tasks.start(_serve(store, editor, number, msgspec.json.decode(body, type=_Request)))
        await bell.rung.wait(_REQUEST_POLL_SECONDS, since=seen)


async def _serve(store: Store, editor: Editor, number: int, request: _Request) -> None:
    reply: _Reply = None
    try:
        match request:
            case _Read(path):
                reply = await editor.read(path)
            case _Write(path, before, hunks):
                reply = await editor.write(path, before, hunks)
            case _Save(path):
                reply = await editor.save(path)
            case _Problems(path):
                reply = await editor.problems(path)
    finally:
        await _keep_retrying(lambda: store.write(buffers.answer, number, msgspec.json.encode(reply)))


class Unanswered(BatonError):
    """The editor may or may not have made the edit."""


class RemoteEditor:
    """The editor of another process. Each call waits for as long as that process lives."""

    def __init__(self, store: Store, process: str) -> None:
        self._store, self._process = store, process

    async def read(self, path: str) -> Buffer | None:
        reply = await self._ask(_Read(path))
        return reply if isinstance(reply, Buffer) else None

    async def write(self, path: str, before: str, hunks: tuple[Hunk, ...]) -> bool:
        if (reply := await self._ask(_Write(path, before, hunks))) is None:
            raise Unanswered(f"The editor went away while it changed {path}", next="look at the file")
        return reply is True

    async def save(self, path: str) -> bool:
        return await self._ask(_Save(path)) is True

    async def problems(self, path: str) -> list[Diagnostic]:
        reply = await self._ask(_Problems(path))
        return reply if isinstance(reply, list) else []

    async def _ask(self, request: _Request) -> _Reply:
        store, bell = self._store, self._store.doorbell
        bell.join()
        bell.listen()
        asked = asyncio.ensure_future(
            store.write(buffers.ask, self._process, bell.process, msgspec.json.encode(request))
        )
        try:
            number = await uninterrupted(asked)
            while True:
                seen, alive = bell.rung.count, bell.is_alive(self._process)
                if reply := await store.read(buffers.reply_to, number):
                    answer: _Reply = msgspec.json.decode(reply, type=_Reply)
                    return answer
                if not alive:
                    return None
                await bell.rung.wait(_REPLY_POLL_SECONDS, since=seen)
        finally:
            # An editor that wakes up later must not act on a request that was given up.
            await uninterrupted(store.write(buffers.drop, asked.result()))
