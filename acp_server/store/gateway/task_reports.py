"""The background tasks that report to a chat. Each has a bookmark, which says how far the chat has been told."""

import json
import sqlite3
from typing import NamedTuple

from acp_server.store.gateway import mail
from acp_server.store.gateway.routes import Chat

_PREFIX = "task of "


class Report(NamedTuple):
    chat: Chat
    session: str
    told: int = 0  # the last event that has been turned into posts


def _key(platform: str, session: str) -> str:
    return f"{_PREFIX}{platform}:{session}"


def save(db: sqlite3.Connection, report: Report) -> None:
    chat = report.chat
    mail.set_bookmark(
        db, _key(chat.platform, report.session), json.dumps([chat.id, chat.thread, report.told])
    )


def remove(db: sqlite3.Connection, report: Report) -> None:
    db.execute("DELETE FROM bookmarks WHERE account = ?", (_key(report.chat.platform, report.session),))


def of(db: sqlite3.Connection, platform: str) -> list[Report]:
    prefix, found = _key(platform, ""), []
    for key, position in db.execute(
        "SELECT account, position FROM bookmarks WHERE account GLOB ?", (f"{prefix}*",)
    ):
        chat, thread, told = json.loads(position)
        found.append(Report(Chat(platform, chat, thread), key.removeprefix(prefix), told))
    return found
