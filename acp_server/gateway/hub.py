"""One platform in the gateway: who is heard there, and the chats that are under way."""

import asyncio
import logging
import time
from collections.abc import Callable

from acp_server.agent.door import chats, mailbox
from acp_server.agent.door.chat_values import Chat, Post
from acp_server.agent.door.core import Engine
from acp_server.errors import BatonError, explained
from acp_server.gateway import incoming, outgoing
from acp_server.gateway.chat_session import ChatSession, platform_settings
from acp_server.gateway.platforms import Account, IncomingMessage, Platform
from acp_server.gateway.task_reports import TaskReports

log = logging.getLogger(__name__)
_IDLE_SECONDS = 3600  # after which a chat's session is let out of memory


class Hub:
    """The platform's `Inbox`. It outlives connections, so turns go on while the platform is down."""

    def __init__(self, engine: Engine, account: Account, on_change: Callable[["Hub"], None]) -> None:
        self.engine, self.account, self.name = engine, account, account.platform
        self.platform: Platform | None = None
        self.connected = False
        self.problem: BatonError | None = None
        self.lock = asyncio.Lock()  # over all its conversations; it keeps messages in order too
        self.conversations: dict[Chat, ChatSession] = {}
        self._task_reports = TaskReports(engine, self.name)
        self._on_change = on_change
        self._closed = False

    def conversation(self, chat: Chat) -> ChatSession:
        return self.conversations.setdefault(chat, ChatSession(self.engine, chat))

    def ready(self) -> None:
        if not self.connected:
            self.connected, self.problem = True, None
            self._on_change(self)

    def reconnecting(self) -> None:
        self.down("the connection was lost")

    def down(self, reason: str) -> None:
        advice = "check the network and the platform's address; the gateway is running and keeps trying"
        self.fail(BatonError(f"Cannot reach {self.name}", self.account.scrubbed(reason), advice))

    def fail(self, problem: BatonError) -> None:
        is_news = self.problem is None or self.problem.summary != problem.summary
        self.connected, self.problem = False, problem
        if is_news:
            self._on_change(self)

    async def hears(self, user: str) -> bool:
        listed = map(str, platform_settings(self.engine, self.name).allow)
        return user in listed or await mailbox.is_paired(self.engine, self.name, user)

    def offers_pairing(self) -> bool:
        return platform_settings(self.engine, self.name).pairing

    async def bookmark(self, account: str) -> str:
        return await mailbox.bookmark(self.engine, account)

    async def set_bookmark(self, account: str, position: str) -> None:
        await mailbox.set_bookmark(self.engine, account, position)

    async def receive(self, message: IncomingMessage) -> None:
        async with self.lock:
            if self._closed:
                raise ConnectionAbortedError("the gateway is stopping")  # left for the next one to read
            if not await self.hears(message.user):
                return await self._meet_stranger(message)
            if await mailbox.has_receipt(self.engine, self.name, message.id) or not await self._is_for_us(
                message
            ):
                return None
            conversation = self.conversation(message.chat)
            try:
                await incoming.handle_message(conversation, message, self.lock)
            except Exception as error:
                await mailbox.add_receipt(self.engine, self.name, message.id)
                await conversation.say(outgoing.error_text(explained(error)))
        return None

    async def _is_for_us(self, message: IncomingMessage) -> bool:
        """In a group, talk among people is passed over until someone brings the bot in."""
        chat = message.chat
        return bool(
            message.direct
            or message.mentioned
            or message.pressed
            or incoming.command_in(message.text)[0]
            or (chat in self.conversations and self.conversations[chat].handle)
            or await chats.route_of(self.engine, chat)
        )

    async def _meet_stranger(self, message: IncomingMessage) -> None:
        def offer(code: str) -> list[Post]:
            text = (
                f"This bot is private. For an hour, its owner can let you in with `baton gateway pair {code}`"
            )
            return outgoing.posts(self.name, text)

        log.info("passed over a message from %r on %s, who is not listed or paired", message.user, self.name)
        if message.direct and not message.pressed and self.offers_pairing():
            await mailbox.offer_pairing(self.engine, message.chat, message.user, offer)

    async def relay(self) -> None:
        """Bring every chat up to date with its session and its background tasks."""
        async with self.lock:
            if self._closed:
                return
            for chat in await chats.with_news(self.engine, self.name):
                try:
                    await self.conversation(chat).relay()
                except BatonError as error:  # one session's trouble must not silence the other chats
                    log.warning("cannot follow the session of %s: %s", chat, error)
            await self._task_reports.relay()
            for chat, conversation in list(self.conversations.items()):
                is_unsaved = conversation.handle and not conversation.handle.session.stored
                if time.monotonic() - conversation.used_at > _IDLE_SECONDS and not is_unsaved:
                    self.conversations.pop(chat).detach()

    async def close(self) -> None:
        """Hear no more. Turns are cancelled, or parked if they wait on an approval, and their chats told."""
        async with self.lock:
            self._closed = True
            for conversation in self.conversations.values():
                if conversation.handle:
                    await conversation.handle.close()
                    await conversation.relay()
            await self._task_reports.relay()
