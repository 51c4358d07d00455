"""A chat platform's traffic: posts to be sent, receipts for what was received, and who is let in."""

import sqlite3
from collections.abc import Callable, Sequence

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.store.gateway import mail, pairing
from acp_server.store.gateway.mail import Post
from acp_server.store.gateway.pending import Receipt
from acp_server.store.gateway.routes import Chat


async def add_posts(engine: Engine, chat: Chat, posts: Sequence[Post], session_id: str = "") -> None:
    """Posts about a session are deleted with it."""
    await engine.store.write(mail.add, chat, posts, session_id)


async def chats_due(engine: Engine, platform: str) -> list[Chat]:
    return await engine.store.read(mail.chats_due, platform)


async def next_post(engine: Engine, chat: Chat) -> Post | None:
    return await engine.store.read(mail.next_due, chat)


async def mark_sent(engine: Engine, post: Post, message_id: str) -> None:
    await engine.store.write(mail.sent, post, message_id)


async def drop_post(engine: Engine, post: Post) -> None:
    await engine.store.write(mail.drop, post)


async def has_receipt(engine: Engine, platform: str, message_id: str) -> bool:
    """Whether the message was acted on before. Platforms deliver some twice."""
    return await engine.store.read(mail.was_heard, platform, message_id)


async def add_receipt(engine: Engine, platform: str, message_id: str) -> None:
    await engine.store.write(mail.note_heard, platform, message_id)


def add_receipt_with_prompt(session: Session, platform: str, message_id: str) -> None:
    """Store a message's receipt in the same transaction as the next prompt, so a crash neither loses nor repeats it."""
    session.chat_rows.append(Receipt(platform, message_id))


async def bookmark(engine: Engine, account: str) -> str:
    """How far the account's messages have been read."""
    return await engine.store.read(mail.bookmark, account)


async def set_bookmark(engine: Engine, account: str, position: str) -> None:
    await engine.store.write(mail.set_bookmark, account, position)


async def is_paired(engine: Engine, platform: str, user: str) -> bool:
    return await engine.store.read(pairing.is_paired, platform, user)


async def offer_pairing(
    engine: Engine, chat: Chat, user: str, offer: Callable[[str], Sequence[Post]]
) -> None:
    """Post a new code, worded by `offer`, unless the user has one or too many wait."""

    def write(db: sqlite3.Connection) -> None:
        if code := pairing.new_code(db, chat.platform, user):
            mail.add(db, chat, offer(code))

    await engine.store.write(write)
