"""One chat and the session that it leads to. The store says which that is; this only follows it."""

import time
from pathlib import Path

from acp_server.agent.door import chats, mailbox, sessions
from acp_server.agent.door.chat_values import Chat, Post
from acp_server.agent.door.core import Engine, Session, Surface
from acp_server.agent.door.handle import Handle
from acp_server.gateway import outgoing
from acp_server.home import private_folder
from acp_server.settings import PlatformSettings
from acp_server.text import digest, shorten


def platform_settings(engine: Engine, platform: str) -> PlatformSettings:
    """As they are on disk now, so that removing a user takes effect at once."""
    return getattr(engine.settings().gateway, platform) or PlatformSettings()


def configured_root(engine: Engine, platform: str) -> str:
    root = platform_settings(engine, platform).root or engine.settings().gateway.root
    return root and str(engine.home / Path(root).expanduser())


async def _close_after_turn(handle: Handle) -> None:
    try:
        await handle.session.until(lambda: not handle.session.running)
    finally:
        await handle.close()


class ChatSession:
    """Its caller holds the platform's lock, so nothing here runs twice at once."""

    def __init__(self, engine: Engine, chat: Chat) -> None:
        self.engine, self.chat = engine, chat
        self.handle: Handle | None = None
        self.used_at = time.monotonic()

    @property
    def is_working(self) -> bool:
        return bool(self.handle and self.handle.session.running and not self.handle.session.state.waiting)

    async def current(self) -> Handle:
        """The chat's session, which is a new one if it has none."""
        await self.relay()
        return self.handle or self.attach(self.new_session())

    def new_session(self) -> Session:
        engine, platform = self.engine, self.chat.platform
        scratch = engine.home / "workspaces" / f"{platform}-{digest(repr(tuple(self.chat)))[:12]}"
        root = configured_root(engine, platform) or str(private_folder(scratch))
        role = platform_settings(engine, platform).role
        return sessions.create(engine, root, platform, role=role)

    def attach(self, session: Session) -> Handle:
        self.detach()
        if not session.stored:
            chats.route_once_stored(self.chat, session)
        self.handle = Handle(
            self.engine, session, Surface(self.chat.platform, source=self.chat.platform)
        ).open()
        return self.handle

    def detach(self) -> None:
        if self.handle:
            self.handle.drop_queued()
            self.engine.tasks.start(_close_after_turn(self.handle))
            self.handle = None

    async def say(self, markdown: str) -> None:
        about = self.handle.session.id if self.handle else ""
        await mailbox.add_posts(self.engine, self.chat, outgoing.posts(self.chat.platform, markdown), about)

    async def relay(self) -> None:
        """Follow the route, and turn what is new in its session into posts."""
        self.used_at = time.monotonic()
        while route := await chats.route_of(self.engine, self.chat):
            session = await self.engine.open(route.session)
            if not self.handle or self.handle.session is not session:
                self.attach(session)
                await chats.drop_orphaned_prompts(self.engine, session)
            if await self._post_news(session, route.told):
                return
        if self.handle and self.handle.session.stored:
            self.detach()

    async def _post_news(self, session: Session, told: int) -> bool:
        """False if the session was taken back."""
        chat, last = self.chat, session.cursor
        if last <= told:
            return True
        news = await outgoing.news(
            chat, session, await chats.events_between(session, told, last, outgoing.KINDS)
        )
        farewell = None
        if news.taken_by is not None:
            dropped = " What you sent meanwhile did not run." if self.handle and self.handle.queued else ""
            farewell = _farewell(session, f"was taken back by {shorten(news.taken_by, 40)}.{dropped}")
        await chats.advance(session, chat, last, news.posts, news.settled, farewell)
        return news.taken_by is None

    async def adopt(self, session: Session, handoff: int | None = None) -> bool:
        """Go on with a stored session from here on. A chat that had it is told."""
        chat = self.chat
        await self.relay()
        await session.catch_up()
        told, waiting = session.cursor, session.state.waiting
        asked = [
            post for review in waiting for post in await outgoing.question(chat.platform, session, review)
        ]
        farewell = _farewell(session, f"moved to another chat, on {chat.platform}.")
        adopted = await chats.adopt(session, chat, told, asked, farewell, handoff)
        await self.relay()
        return adopted


def _farewell(session: Session, what: str) -> chats.Farewell:
    def posts(chat: Chat, fallback: str | None) -> list[Post]:
        then = f"goes on with “{fallback}”" if fallback else "starts a new session"
        text = f"Session {outgoing.name_of(session)} {what} Your next message here {then}."
        return outgoing.posts(chat.platform, text)

    return posts
