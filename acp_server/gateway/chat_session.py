"""One chat and the session that it leads to. The store says which that is; this only follows it."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from acp_server import events as ev
from acp_server.agent.context import roles
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.turn import queue
from acp_server.gateway import outgoing
from acp_server.home import private_folder
from acp_server.settings import PlatformSettings
from acp_server.store import log, sessions
from acp_server.store.gateway import mail, routes
from acp_server.store.gateway.routes import Chat
from acp_server.text import digest, shorten


def platform_settings(engine: Engine, platform: str) -> PlatformSettings:
    """As they are on disk now, so that removing a user takes effect at once."""
    return getattr(engine.settings().gateway, platform) or PlatformSettings()


def configured_root(engine: Engine, platform: str) -> str:
    root = platform_settings(engine, platform).root or engine.settings().gateway.root
    return root and str(engine.home / Path(root).expanduser())


class Attendance:
    """A session held open for a chat, and the prompts that the chat has under way in it."""

    def __init__(self, engine: Engine, session: Session, platform: str) -> None:
        self.session, self.surface = session, Surface(platform, source=platform)
        self.prompts: dict[str, asyncio.Task[ev.TurnEnded]] = {}
        self._leave = queue.keep_open(engine, session, self.surface)

    def drop_queued(self) -> None:
        for name in self.prompts.keys() & self.session.state.queue.keys():
            self.prompts[name].cancel()

    async def end(self) -> None:
        """A running turn is cancelled, or parked if it waits on an approval."""
        tasks = [self._leave(), *self.prompts.values()]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    async def end_after_turn(self) -> None:
        try:
            await self.session.until(lambda: not self.session.running)
        finally:
            await self.end()


class ChatSession:
    """Its user holds the platform's lock, so nothing here runs twice at once."""

    def __init__(self, engine: Engine, chat: Chat) -> None:
        self.engine, self.chat = engine, chat
        self.attending: Attendance | None = None
        self.used_at = time.monotonic()

    @property
    def is_working(self) -> bool:
        return bool(
            self.attending and self.attending.session.running and not self.attending.session.state.waiting
        )

    async def present(self) -> Attendance:
        """The chat's session, which is a new one if it has none."""
        await self.relay()
        return self.attending or self.attend(self.new_session())

    def new_session(self) -> Session:
        engine, platform = self.engine, self.chat.platform
        scratch = engine.home / "workspaces" / f"{platform}-{digest(repr(tuple(self.chat)))[:12]}"
        root = configured_root(engine, platform) or str(private_folder(scratch))
        role = platform_settings(engine, platform).role
        return lifecycle.new_session(
            engine, root, platform, role=roles.load(engine.home, role) if role else None
        )

    def attend(self, session: Session) -> Attendance:
        """A session that is not stored yet gets its route in the transaction that stores it."""
        self.let_go()
        if not session.stored:
            session.along_with.append(lambda db: routes.bind(db, self.chat, session.id, 0))
        self.attending = Attendance(self.engine, session, self.chat.platform)
        return self.attending

    def let_go(self) -> None:
        if self.attending:
            self.attending.drop_queued()
            self.engine.tasks.start(self.attending.end_after_turn())
            self.attending = None

    async def say(self, markdown: str) -> None:
        about = self.attending.session.id if self.attending else ""
        await self.engine.store.write(
            mail.add, self.chat, outgoing.posts(self.chat.platform, markdown), about
        )

    async def relay(self) -> None:
        """Follow the route, and turn what is new in its session into posts."""
        self.used_at = time.monotonic()
        while route := await self.engine.store.read(routes.current, self.chat):
            session = await self.engine.open(route.session)
            if not self.attending or self.attending.session is not session:
                self.attend(session)
                if orphans := queue.orphaned_prompts(self.engine, session):
                    await session.append(*orphans)
            if await self._tell(session, route.told):
                return
        if self.attending and self.attending.session.stored:
            self.let_go()

    async def _tell(self, session: Session, told: int) -> bool:
        """False if the session was taken back. Posts and the mark move together, so none is lost or doubled."""
        chat, last = self.chat, session.cursor
        if last <= told:
            return True
        entries = await self.engine.store.read(
            log.history, session.id, first=told + 1, last=last, kinds=outgoing.KINDS
        )
        news = await outgoing.news(chat.platform, session, (entry.event for entry in entries))
        queued = len(self.attending.prompts.keys() & session.state.queue.keys()) if self.attending else 0

        def write(db: sqlite3.Connection) -> None:
            mail.add(db, chat, news.posts, session.id)
            for approval, outcome in news.settled.items():
                mail.settle(db, session.id, approval, outcome)
            routes.advance(db, session.id, last)
            if news.taken_by is not None:
                routes.release(db, chat, session.id)
                dropped = " What you sent meanwhile did not run." if queued else ""
                _farewell(db, chat, session, f"was taken back by {shorten(news.taken_by, 40)}.{dropped}")

        await self.engine.store.write(write)
        return news.taken_by is None

    async def adopt(
        self, session: Session, only_if: Callable[[sqlite3.Connection], bool] = lambda _: True
    ) -> bool:
        """Go on with a stored session from here on. A chat that had it is told."""
        chat = self.chat
        await self.relay()
        await session.catch_up()
        told, waiting = session.cursor, session.state.waiting
        asked = [
            post for review in waiting for post in await outgoing.question(chat.platform, session, review)
        ]

        def write(db: sqlite3.Connection) -> bool:
            if not only_if(db):
                return False
            before = routes.chat_of(db, session.id)
            routes.bind(db, chat, session.id, told)
            mail.add(db, chat, asked, session.id)
            if before and before != chat:
                _farewell(db, before, session, f"moved to another chat, on {chat.platform}.")
            return True

        adopted = await self.engine.store.write(write)
        await self.relay()
        return adopted


def _farewell(db: sqlite3.Connection, chat: Chat, session: Session, what: str) -> None:
    then = "starts a new session"
    if route := routes.current(db, chat):
        then = f"goes on with “{sessions.get(db, route.session).title or route.session}”"
    text = f"Session {outgoing.name_of(session)} {what} Your next message here {then}."
    mail.add(db, chat, outgoing.posts(chat.platform, text), session.id)
