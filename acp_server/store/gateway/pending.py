"""Rows that must be stored in the same transaction as a chat's prompt."""

import sqlite3
from typing import NamedTuple

from acp_server.store.gateway import mail, routes


class NewRoute(NamedTuple):
    chat: routes.Chat
    session: str

    def write(self, db: sqlite3.Connection) -> None:
        routes.bind(db, self.chat, self.session, 0)


class Receipt(NamedTuple):
    platform: str
    message: str

    def write(self, db: sqlite3.Connection) -> None:
        mail.note_heard(db, self.platform, self.message)


ChatRow = NewRoute | Receipt
