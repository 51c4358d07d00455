"""What was said while the gateway was away, for platforms that deliver only to an open connection."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import msgspec

from acp_server.gateway.platforms import Inbox, IncomingMessage

MOST_CHATS = 40  # that are remembered; each costs a request on every connection
MOST_MESSAGES = 1000  # of one chat


class Place(NamedTuple):
    chat: str
    thread: str = ""
    direct: bool = False


class Timed(NamedTuple):
    at: int  # on the platform's own clock
    message: IncomingMessage


class _Bookmark(msgspec.Struct):
    at: int = 0  # of the newest message that was read
    places: list[Place] = []  # where a known user wrote, the latest last


class Backlog:
    """`connection` is any value that changes when messages may have been missed."""

    def __init__(
        self, inbox: Inbox, account: str, said_since: Callable[[int, Sequence[Place]], Awaitable[list[Timed]]]
    ) -> None:
        self._inbox, self._account, self._said_since = inbox, account, said_since
        self._lock = asyncio.Lock()
        self._connection: object = None
        self._bookmark = _Bookmark()

    async def catch_up(self, connection: object, then: Timed | None = None) -> None:
        """Deliver missed messages before `then`, which has just come. Otherwise the bookmark would move past them."""
        async with self._lock:
            if connection != self._connection:
                saved = await self._inbox.bookmark(self._account)
                self._bookmark = bookmark = msgspec.json.decode(saved or "{}", type=_Bookmark)
                missed = await self._said_since(bookmark.at, bookmark.places) if bookmark.at else []
                for one in sorted(missed, key=lambda one: one.at):
                    await self._receive(one)
                self._connection = connection
            if then:
                await self._receive(then)

    async def _receive(self, timed: Timed) -> None:
        message, bookmark = timed.message, self._bookmark
        await self._inbox.receive(message)
        bookmark.at = max(bookmark.at, timed.at)
        if await self._inbox.hears(message.user):
            place = Place(message.chat.id, message.chat.thread, message.direct)
            bookmark.places = [*(one for one in bookmark.places if one[:2] != place[:2]), place][-MOST_CHATS:]
        await self._inbox.set_bookmark(self._account, msgspec.json.encode(bookmark).decode())
