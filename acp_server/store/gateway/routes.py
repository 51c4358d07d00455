"""Which chat leads to which session, and the gateway's other tables."""

import sqlite3
from typing import NamedTuple

TABLES = """
CREATE TABLE routes (                -- a chat's sessions since its last /new; the latest is its present one
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    platform TEXT NOT NULL,
    chat TEXT NOT NULL,
    thread TEXT NOT NULL,
    session TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    told INTEGER NOT NULL            -- the last event that has been turned into posts
);
CREATE INDEX routes_by_chat ON routes (platform, chat, thread);
CREATE TABLE home_chats (platform TEXT PRIMARY KEY, chat TEXT NOT NULL, thread TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE posts (                 -- kept until sent; a question, until it shows its answer
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    platform TEXT NOT NULL,
    chat TEXT NOT NULL,
    thread TEXT NOT NULL,
    session TEXT REFERENCES sessions ON DELETE CASCADE,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    approval TEXT NOT NULL,
    buttons TEXT NOT NULL,           -- JSON
    message TEXT NOT NULL DEFAULT '',
    due INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE heard (                 -- messages that were acted on
    platform TEXT NOT NULL,
    message TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (platform, message)
) WITHOUT ROWID;
CREATE TABLE bookmarks (account TEXT PRIMARY KEY, position TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE pairings (
    platform TEXT NOT NULL,
    user TEXT NOT NULL,
    code TEXT,                       -- NULL once paired
    at REAL NOT NULL,
    PRIMARY KEY (platform, user)
) WITHOUT ROWID;
CREATE TABLE handoffs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    platform TEXT NOT NULL,
    asker TEXT NOT NULL,
    taker TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL DEFAULT 'waiting',
    reason TEXT NOT NULL DEFAULT '',
    advice TEXT NOT NULL DEFAULT ''
);
"""
IN_CHAT = "platform = ? AND chat = ? AND thread = ?"


class Chat(NamedTuple):
    """Identifies a chat, or a thread in one. Each leads to one session at a time."""

    platform: str
    id: str
    thread: str = ""


class Route(NamedTuple):
    session: str
    told: int


def current(db: sqlite3.Connection, chat: Chat) -> Route | None:
    query = f"SELECT session, told FROM routes WHERE {IN_CHAT} ORDER BY id DESC LIMIT 1"
    row = db.execute(query, chat).fetchone()
    return Route(*row) if row else None


def chat_of(db: sqlite3.Connection, session: str) -> Chat | None:
    row = db.execute("SELECT platform, chat, thread FROM routes WHERE session = ?", (session,)).fetchone()
    return Chat(*row) if row else None


def bind(db: sqlite3.Connection, chat: Chat, session: str, told: int) -> None:
    """Make a session the chat's present one. It leaves any other chat."""
    query = "INSERT OR REPLACE INTO routes (platform, chat, thread, session, told) VALUES (?, ?, ?, ?, ?)"
    db.execute(query, (*chat, session, told))


def advance(db: sqlite3.Connection, session: str, told: int) -> None:
    db.execute("UPDATE routes SET told = ? WHERE session = ?", (told, session))


def release(db: sqlite3.Connection, chat: Chat, session: str) -> None:
    db.execute(f"DELETE FROM routes WHERE {IN_CHAT} AND session = ?", (*chat, session))


def start_afresh(db: sqlite3.Connection, chat: Chat) -> None:
    db.execute(f"DELETE FROM routes WHERE {IN_CHAT}", chat)


def with_news(db: sqlite3.Connection, platform: str) -> list[Chat]:
    """The chats whose present session is in a turn, or has events that they were not told."""
    query = """SELECT platform, chat, thread FROM routes r JOIN sessions s ON s.id = r.session
        WHERE r.id IN (SELECT max(id) FROM routes WHERE platform = ? GROUP BY chat, thread)
        AND (in_turn OR EXISTS (
            SELECT 1 FROM events WHERE session = r.session AND seq > told AND life IS NOT 'draft'))"""
    return [Chat(*row) for row in db.execute(query, (platform,))]


def home(db: sqlite3.Connection, platform: str) -> Chat | None:
    row = db.execute(
        "SELECT platform, chat, thread FROM home_chats WHERE platform = ?", (platform,)
    ).fetchone()
    return Chat(*row) if row else None


def set_home(db: sqlite3.Connection, chat: Chat) -> None:
    db.execute("INSERT OR REPLACE INTO home_chats VALUES (?, ?, ?)", chat)
