"""Clean, unique titles."""

import itertools
import re
import sqlite3
import unicodedata

from acp_server.errors import BatonError
from acp_server.events import Titled

LONGEST = 100
_JOINER = "\u200d"
# Between two emoji a joiner is part of the picture, as are the tag characters of a region's flag.
_PICTURE = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}|\U0001f3f4[\U000e0020-\U000e007f]{2,8}"
_EMOJI = f"{_PICTURE}(?:[\ufe0f\U0001f3fb-\U0001f3ff]|{_JOINER}{_PICTURE})*"
_GLYPH = f"{_FLAG}|{_EMOJI}|."


def clean(title: str, limit: int = LONGEST) -> str:
    """The title without control, zero-width and direction characters, cut to `limit` between whole glyphs."""
    glyphs = re.findall(_GLYPH, " ".join(title[: limit * 20].split()))
    kept = ""
    for glyph in glyphs:
        if unicodedata.category(glyph[0]) in ("Cc", "Cf", "Cs") or (glyph == " " and kept[-1:] in ("", " ")):
            continue
        if len(kept) + len(glyph) > limit:
            break
        kept += glyph
    return kept.rstrip()


def with_suffix(title: str, suffix: str) -> str:
    return clean(title, LONGEST - len(suffix)) + suffix


def owner(db: sqlite3.Connection, title: str) -> str | None:
    query = """SELECT id FROM sessions WHERE title = ?1
        UNION SELECT session FROM names WHERE name = ?1 AND NOT is_id"""
    row = db.execute(query, (title,)).fetchone()
    return row[0] if row else None


def typed(db: sqlite3.Connection, session: str, title: str) -> str:
    """A user's title, cleaned, or the reason why it cannot be used."""
    cleaned = clean(title, LONGEST * 2)
    if not cleaned or len(cleaned) > LONGEST:
        reason = f"a title has 1 to {LONGEST} visible characters"
        raise BatonError("Cannot use that title", reason, "choose another", "usage")
    if cleaned == "latest":
        reason = "`latest` always names the newest session"
        raise BatonError("Cannot use that title", reason, "choose another", "usage")
    if (other := owner(db, cleaned)) not in (None, session):
        raise BatonError(
            f"The title {cleaned!r} is taken", f"session {other} has it", "choose another", "usage"
        )
    return cleaned


def claim(db: sqlite3.Connection, session: str, event: Titled) -> Titled | None:
    if event.origin == "user":
        title = typed(db, session, event.title)
    else:
        (present,) = db.execute("SELECT title FROM sessions WHERE id = ?", (session,)).fetchone()
        wanted = clean(event.title)
        if not wanted or (present and event.origin == "model"):
            return None
        stems: dict[int, str] = {}  # cleaning is the slow part, and depends only on the suffix's length

        def numbered(number: int) -> str:
            suffix = f" ({number})" if number > 1 else ""
            if len(suffix) not in stems:
                stems[len(suffix)] = clean(wanted, LONGEST - len(suffix))
            return stems[len(suffix)] + suffix

        title = next(name for name in map(numbered, itertools.count(1)) if owner(db, name) in (None, session))
    db.execute("UPDATE sessions SET title = ? WHERE id = ?", (title, session))
    return Titled(title, event.origin)
