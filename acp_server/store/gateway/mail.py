"""What chats are yet to be sent, and what was already heard from them."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from acp_server.store.gateway.routes import IN_CHAT, Chat

_REMEMBERED_SECONDS = 30 * 86400  # far longer than any platform goes on delivering


class Button(NamedTuple):
    label: str
    approval: str
    option: str

    @property
    def data(self) -> str:
        return f"{self.approval} {self.option}"


class Post(NamedTuple):
    """One message, in Markdown."""

    text: str
    buttons: tuple[Button, ...] = ()
    key: str = ""  # the same at every try, for platforms that can drop a repeat
    message: str = ""  # the platform's id, if this changes a message that was sent
    id: int = 0


def new_key() -> str:
    return os.urandom(10).hex()


def add(db: sqlite3.Connection, chat: Chat, posts: Iterable[Post], session: str = "") -> None:
    query = """INSERT INTO posts (platform, chat, thread, session, key, text, approval, buttons)
        VALUES (?, ?, ?, (SELECT id FROM sessions WHERE id = ?), ?, ?, ?, ?)"""
    for post in posts:
        approval = post.buttons[0].approval if post.buttons else ""
        db.execute(query, (*chat, session, new_key(), post.text, approval, json.dumps(post.buttons)))


def settle(db: sqlite3.Connection, session: str, approval: str, outcome: str) -> None:
    """Change a posted question so that it has no buttons and shows its outcome."""
    query = """UPDATE posts SET text = text || char(10) || ?, approval = '', buttons = '[]', due = 1
        WHERE session = ? AND approval = ?"""
    db.execute(query, (outcome, session, approval))


def chats_due(db: sqlite3.Connection, platform: str) -> list[Chat]:
    query = "SELECT DISTINCT platform, chat, thread FROM posts WHERE platform = ? AND due"
    return [Chat(*row) for row in db.execute(query, (platform,))]


def next_due(db: sqlite3.Connection, chat: Chat) -> Post | None:
    query = f"SELECT text, buttons, key, message, id FROM posts WHERE {IN_CHAT} AND due ORDER BY id LIMIT 1"
    if row := db.execute(query, chat).fetchone():
        return Post(row[0], tuple(Button(*button) for button in json.loads(row[1])), *row[2:])
    return None


def sent(db: sqlite3.Connection, post: Post, message: str) -> None:
    """Mark a post as sent. A question that was answered meanwhile stays due, so that its message is updated."""
    db.execute("UPDATE posts SET message = ?, due = text != ? WHERE id = ?", (message, post.text, post.id))
    db.execute("DELETE FROM posts WHERE id = ? AND approval = '' AND NOT due", (post.id,))


def drop(db: sqlite3.Connection, post: Post) -> None:
    db.execute("DELETE FROM posts WHERE id = ?", (post.id,))


def was_heard(db: sqlite3.Connection, platform: str, message: str) -> bool:
    query = "SELECT 1 FROM heard WHERE platform = ? AND message = ?"
    return db.execute(query, (platform, message)).fetchone() is not None


def note_heard(db: sqlite3.Connection, platform: str, message: str) -> None:
    db.execute("DELETE FROM heard WHERE at < ?", (time.time() - _REMEMBERED_SECONDS,))
    db.execute("INSERT OR IGNORE INTO heard VALUES (?, ?, ?)", (platform, message, time.time()))


def bookmark(db: sqlite3.Connection, account: str) -> str:
    row = db.execute("SELECT position FROM bookmarks WHERE account = ?", (account,)).fetchone()
    return row[0] if row else ""


def set_bookmark(db: sqlite3.Connection, account: str, position: str) -> None:
    db.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", (account, position))
