"""Full-text search over titles, prompts and replies.

The index holds no copy of the text, and trails the log: a turn never waits for it, and a search first
catches up. Results come newest first, so a search stops early however large the store is.
"""

import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from acp_server import events as ev
from acp_server.messages import typed_text
from acp_server.store import bodies, sessions
from acp_server.store.database import Store
from acp_server.store.sessions import SessionRow

MOST_TERMS, LONGEST_QUERY = 32, 1000
_BATCH = 2000  # events in one transaction, so that other writers get their turn
_SHORTEST_PREFIX = 3
_KINDS = "('titled', 'turn_started', 'steered', 'replied')"
# Thai, kana, Hangul and Han, where words run together. Each character is a token, and a word is a phrase.
_UNSPACED = "[\u0e00-\u0e7f\u3005-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af]+"


class Hit(NamedTuple):
    row: SessionRow
    excerpt: str


async def search(
    store: Store, query: str, *, workspace: str | None = None, sources: Sequence[str] = (), limit: int = 20
) -> list[Hit]:
    """One hit a session: titles first, then whole words, then beginnings of words. Quotes keep a phrase."""
    await catch_up(store)
    return await store.read(_find, terms(query), workspace, sources, limit)


async def catch_up(store: Store) -> None:
    if await store.read(is_behind):
        while await store.write(index_new, _BATCH):
            pass


def is_behind(db: sqlite3.Connection) -> bool:
    query = f"SELECT 1 FROM events WHERE seq > (SELECT indexed_seq FROM search_state) AND kind IN {_KINDS}"
    return db.execute(query).fetchone() is not None


def index_new(db: sqlite3.Connection, most: int) -> bool:
    """Index up to `most` titles and messages. True if more are left."""
    query = f"""SELECT seq, session, body FROM events
        WHERE seq > (SELECT indexed_seq FROM search_state) AND kind IN {_KINDS} ORDER BY seq LIMIT ?"""
    for seq, session, body in db.execute(query, (most,)):
        table, text = _words(db, session, body)
        if text:
            db.execute(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", (seq, _spaced(text)))
            db.execute("INSERT INTO searchable VALUES (?, ?)", (seq, session))
        db.execute("UPDATE search_state SET indexed_seq = ?", (seq,))
    return is_behind(db)


def forget(db: sqlite3.Connection, session: str) -> None:
    """Take a session out of the index, before its events are deleted. `scrub` then erases its words."""
    query = "SELECT seq, body FROM events CROSS JOIN searchable USING (seq) WHERE events.session = ?"
    for seq, body in db.execute(query, (session,)).fetchall():
        table, text = _words(db, session, body)
        db.execute(
            f"INSERT INTO {table} ({table}, rowid, text) VALUES ('delete', ?, ?)", (seq, _spaced(text))
        )
        db.execute("DELETE FROM searchable WHERE seq = ?", (seq,))
        db.execute("UPDATE search_state SET holds_deleted = 1")


def scrub(db: sqlite3.Connection) -> None:
    """FTS5 only marks words as deleted. This rewrites the index without them: once, after many `forget`s."""
    if db.execute("UPDATE search_state SET holds_deleted = 0 WHERE holds_deleted").rowcount:
        for table in ("message_words", "title_words"):
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def terms(query: str) -> list[str]:
    """Words and quoted phrases. Nothing in a query is an operator."""
    text = re.sub("[\0\ud800-\udfff]", " ", unicodedata.normalize("NFKC", query[:LONGEST_QUERY]))
    found = (phrase or word for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', text))
    return [term for term in found if any(map(str.isalnum, term))][:MOST_TERMS]


def _words(db: sqlite3.Connection, session: str, body: bytes) -> tuple[str, str]:
    """An event's table and text."""
    match bodies.decode(db, session, body):
        case ev.Titled(title):
            return "title_words", title
        case ev.TurnStarted(prompt) | ev.Steered(prompt):
            return "message_words", typed_text(prompt.content)
        case ev.Replied(reply):
            return "message_words", reply.text
    return "message_words", ""


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_UNSPACED, lambda run: f" {' '.join(run[0])} ", unicodedata.normalize("NFKC", text))


def _find(
    db: sqlite3.Connection, wanted: list[str], workspace: str | None, sources: Sequence[str], limit: int
) -> list[Hit]:
    if not wanted or limit < 1:
        return []
    hits: dict[str, Hit] = {}
    for seq, session in _matches(db, wanted, workspace, sources):
        if session in hits:
            continue
        life, body = db.execute("SELECT life, body FROM events WHERE seq = ?", (seq,)).fetchone()
        table, text = _words(db, session, body)
        if table == "message_words" or life == "standing":  # not a title that it no longer has
            hits[session] = Hit(sessions.get(db, session), _excerpt(text, wanted))
            if len(hits) == limit:
                break
    return list(hits.values())


def _matches(
    db: sqlite3.Connection, wanted: list[str], workspace: str | None, sources: Sequence[str]
) -> Iterator[tuple[int, str]]:
    whole = " ".join(f'"{_spaced(term)}"' for term in wanted)
    begun = " ".join(f'"{_spaced(term)}"' + ("*" if _is_useful_prefix(term) else "") for term in wanted)
    chosen = """AND session IN (SELECT id FROM sessions WHERE (:workspace IS NULL OR workspace = :workspace)
        AND (:sources = '[]' OR source IN (SELECT value FROM json_each(:sources))))"""
    # In a young workspace, most of the index is too old to be worth reading.
    oldest = "SELECT min((SELECT min(seq) FROM events WHERE session = id)) FROM sessions WHERE workspace = ?"
    (first,) = db.execute(oldest, (workspace,)).fetchone() if workspace else (0,)
    values = {"first": first, "workspace": workspace, "sources": json.dumps(sources)}
    passes = [("title_words", begun), ("message_words", whole), ("message_words", begun)]
    for table, match in dict.fromkeys(passes) if first is not None else ():
        query = f"""SELECT seq, session FROM {table} w CROSS JOIN searchable ON seq = w.rowid
            WHERE {table} MATCH :match AND w.rowid >= :first {chosen if workspace or sources else ""}
            ORDER BY w.rowid DESC"""
        yield from db.execute(query, {"match": match, **values})


def _is_useful_prefix(term: str) -> bool:
    """Whether the term is long enough to search as a prefix. A short one matches too many words, slowly."""
    return len(re.findall(r"[^\W_]+", _spaced(term))[-1]) >= _SHORTEST_PREFIX


def _excerpt(text: str, wanted: list[str], before: int = 40, length: int = 160) -> str:
    folded = _folded(text)
    parts = (re.findall(r"[^\W_]+", _spaced(_folded(term))) for term in wanted)
    found = re.search("|".join(r"(?<![a-z])" + r"[\W_]*".join(words) for words in parts), folded)
    start = max(found.start() - before, 0) if found and found.start() > before + before // 2 else 0
    if start and (space := text.find(" ", start, start + before // 2)) >= 0:
        start = space
    cut_before = "…" if start > 0 else ""
    cut_after = "…" if start + length < len(text) else ""
    return cut_before + " ".join(text[start : start + length].split()) + cut_after


def _folded(text: str) -> str:
    """In lower case and without accents, with each character in its place."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(c): unicodedata.normalize("NFKD", c)[0].lower()[0] for c in set(text)})
