"""Which session a chat leads to, and what the chat has been told of it. Each change is one transaction."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence

from acp_server import events as ev
from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.agent.turn import prompts
from acp_server.store import log, sessions
from acp_server.store.gateway import handoffs, mail, routes
from acp_server.store.gateway.mail import Post
from acp_server.store.gateway.pending import NewRoute
from acp_server.store.gateway.routes import Chat, Route

# The posts for a chat that loses a session, given the name of the one that it falls back to, if any.
Farewell = Callable[[Chat, str | None], Sequence[Post]]


async def route_of(engine: Engine, chat: Chat) -> Route | None:
    return await engine.store.read(routes.current, chat)


async def with_news(engine: Engine, platform: str) -> list[Chat]:
    """The chats whose session is in a turn, or has events that they were not told."""
    return await engine.store.read(routes.with_news, platform)


async def home(engine: Engine, platform: str) -> Chat | None:
    return await engine.store.read(routes.home, platform)


async def set_home(engine: Engine, chat: Chat) -> None:
    await engine.store.write(routes.set_home, chat)


def route_once_stored(chat: Chat, session: Session) -> None:
    """A new session gets its route in the transaction that stores its first prompt."""
    session.chat_rows.append(NewRoute(chat, session.id))


async def drop_orphaned_prompts(engine: Engine, session: Session) -> None:
    if orphans := prompts.orphaned_prompts(engine, session):
        await session.append(*orphans)


def takes_back(prompt: ev.Prompt, chat: Chat) -> bool:
    """Whether this prompt moves its session out of the chat. A script's leaves it where it is."""
    if prompt.origin is None:  # version 1 of the store has only the sender's name
        return prompt.surface != "baton chat" and not prompt.surface.startswith(f"{chat.platform}:")
    return prompt.origin == "local"


async def events_between(session: Session, told: int, last: int, kinds: Sequence[str]) -> list[ev.Event]:
    entries = await session.store.read(log.history, session.id, first=told + 1, last=last, kinds=kinds)
    return [entry.event for entry in entries]


async def advance(
    session: Session,
    chat: Chat,
    last: int,
    posts: Sequence[Post],
    outcomes: Mapping[str, str],
    farewell: Farewell | None,
) -> None:
    """Store the posts and the last event that they cover together, so that none is lost or doubled.

    `outcomes` close earlier questions, by approval. With `farewell`, the session leaves the chat.
    """

    def write(db: sqlite3.Connection) -> None:
        for approval, outcome in outcomes.items():
            mail.settle(db, session.id, approval, outcome)
        mail.add(db, chat, posts, session.id)
        routes.advance(db, session.id, last)
        if farewell:
            routes.release(db, chat, session.id)
            _say_farewell(db, chat, session, farewell)

    await session.store.write(write)


async def adopt(
    session: Session, chat: Chat, told: int, posts: Sequence[Post], farewell: Farewell, handoff: int | None
) -> bool:
    """Route the chat to a stored session. False, with nothing changed, if `handoff` was withdrawn."""

    def write(db: sqlite3.Connection) -> bool:
        if handoff is not None and not handoffs.finish(db, handoff):
            return False
        before = routes.chat_of(db, session.id)
        routes.bind(db, chat, session.id, told)
        mail.add(db, chat, posts, session.id)
        if before and before != chat:
            _say_farewell(db, before, session, farewell)
        return True

    return await session.store.write(write)


async def start_afresh(engine: Engine, chat: Chat, message_id: str, posts: Sequence[Post]) -> None:
    """Forget the chat's sessions, as the message with this id asked."""

    def write(db: sqlite3.Connection) -> None:
        mail.note_heard(db, chat.platform, message_id)
        routes.start_afresh(db, chat)
        mail.add(db, chat, posts)

    await engine.store.write(write)


def _say_farewell(db: sqlite3.Connection, chat: Chat, session: Session, farewell: Farewell) -> None:
    route = routes.current(db, chat)
    fallback = (sessions.get(db, route.session).title or route.session) if route else None
    mail.add(db, chat, farewell(chat, fallback), session.id)
