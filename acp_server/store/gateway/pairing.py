"""Chat users whom the owner let in with a code, and those who wait for that."""

import secrets
import sqlite3
import time
from typing import NamedTuple

from acp_server.errors import BatonError

CODE_SECONDS = 3600
MOST_WAITING = 20  # on one platform; further strangers get no code
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # none that looks like another


class Pairing(NamedTuple):
    platform: str
    user: str
    paired: bool


def is_paired(db: sqlite3.Connection, platform: str, user: str) -> bool:
    query = "SELECT 1 FROM pairings WHERE platform = ? AND user = ? AND code IS NULL"
    return db.execute(query, (platform, user)).fetchone() is not None


def new_code(db: sqlite3.Connection, platform: str, user: str) -> str | None:
    """None if the user has one already, or too many wait."""
    _expire(db)
    query = "SELECT count(*) FROM pairings WHERE platform = ? AND code IS NOT NULL"
    if db.execute(query, (platform,)).fetchone()[0] >= MOST_WAITING:
        return None
    code = "".join(secrets.choice(_LETTERS) for _ in range(8))
    added = db.execute(
        "INSERT OR IGNORE INTO pairings VALUES (?, ?, ?, ?)", (platform, user, code, time.time())
    )
    return code if added.rowcount else None


def pair(db: sqlite3.Connection, code: str) -> Pairing:
    _expire(db)
    query = "UPDATE pairings SET code = NULL WHERE code = ? RETURNING platform, user"
    for platform, user in db.execute(query, (code.strip().upper(),)).fetchall():
        return Pairing(platform, user, True)
    reason = "it is mistyped, used, or more than an hour old"
    raise BatonError(f"No pairing code {code!r}", reason, "write to the bot again for a new one", "not_found")


def unpair(db: sqlite3.Connection, platform: str, user: str) -> None:
    if not db.execute("DELETE FROM pairings WHERE platform = ? AND user = ?", (platform, user)).rowcount:
        advice = "see `baton gateway pair`; a user in `allow` is removed in config.toml"
        raise BatonError(
            f"{user} is not paired on {platform}", "there is nothing to undo", advice, "not_found"
        )


def everyone(db: sqlite3.Connection) -> list[Pairing]:
    query = "SELECT platform, user, code IS NULL FROM pairings WHERE code IS NULL OR at >= ? ORDER BY 1, 2"
    return [Pairing(*row) for row in db.execute(query, (time.time() - CODE_SECONDS,))]


def _expire(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM pairings WHERE code IS NOT NULL AND at < ?", (time.time() - CODE_SECONDS,))
