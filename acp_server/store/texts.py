"""Versions of files, by digest. A large one is stored as its difference from an earlier version.

A small text's row is zlib data. A large one's is a `_Header` as a line of JSON, and then zlib data.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from acp_server.text import as_bytes, as_string

LARGE = 2**16  # characters
_SAMPLE = 4096  # characters at each end, by which an earlier version of a text is recognised
_LOOKED_AT = 100  # of the session's latest texts
_LONGEST_CHAIN = 32  # differences to apply for one read
_LONGEST_HEADER = 256


class Splice(NamedTuple):
    """A text as a change to another: its first `head` and last `tail` characters, with `middle` in between."""

    head: int
    tail: int
    middle: str

    def applied_to(self, base: str) -> str:
        return "".join((base[: self.head], self.middle, base[len(base) - self.tail :]))


class _Header(msgspec.Struct, omit_defaults=True):
    ends: tuple[int, int]  # checksums of the text's two samples
    base: str = ""  # the digest of the text that this one is a splice of
    head: int = 0
    tail: int = 0
    chain: int = 0
    length: int = 0  # of the whole text; zlib checks its own data, and this the numbers above


def splice(base: str, new: str) -> Splice:
    from rapidfuzz.distance import Postfix, Prefix

    head = Prefix.similarity(base, new)
    tail = Postfix.similarity(base[head:], new[head:])
    return Splice(head, tail, new[head : len(new) - tail])


def put(db: sqlite3.Connection, session: str, digest: str, text: str) -> None:
    if not db.execute("SELECT 1 FROM texts WHERE session = ? AND digest = ?", (session, digest)).fetchone():
        row = _large_row(db, session, text) if len(text) >= LARGE else _compressed(text)
        db.execute("INSERT INTO texts VALUES (?, ?, ?)", (session, digest, row))


def get(db: sqlite3.Connection, session: str, digest: str) -> str | None:
    row = db.execute("SELECT data FROM texts WHERE session = ? AND digest = ?", (session, digest)).fetchone()
    if row is None:
        return None
    try:
        header, compressed = _parts(row[0])
        text = as_string(zlib.decompress(compressed))
    except (msgspec.DecodeError, zlib.error, UnicodeError, TypeError) as error:
        raise _unreadable(str(error)) from error
    if header is None or not header.base:
        return text
    if (base := get(db, session, header.base)) is None:
        raise _unreadable("the version that it builds on is missing")
    text = Splice(header.head, header.tail, text).applied_to(base)
    if header.length not in (0, len(text)):
        raise _unreadable("it does not fit the version that it builds on")
    return text


def of_session(db: sqlite3.Connection, session: str) -> Iterator[tuple[str, str]]:
    for (digest,) in db.execute("SELECT digest FROM texts WHERE session = ? ORDER BY digest", (session,)):
        yield digest, get(db, session, digest) or ""


def _unreadable(why: str) -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError(f"a version of a file cannot be read: {why}")


def _compressed(text: str) -> bytes:
    return zlib.compress(as_bytes(text), 1)


def _large_row(db: sqlite3.Connection, session: str, text: str) -> bytes:
    ends = zlib.crc32(as_bytes(text[:_SAMPLE])), zlib.crc32(as_bytes(text[-_SAMPLE:]))
    with suppress(sqlite3.DatabaseError, msgspec.DecodeError):  # damage to an old version must not spread
        if earlier := _earlier_version(db, session, ends):
            digest, chain = earlier
            head, tail, middle = splice(get(db, session, digest) or "", text)
            if len(middle) < len(text) // 2:
                return _row(_Header(ends, digest, head, tail, chain + 1, len(text)), middle)
    return _row(_Header(ends), text)


def _row(header: _Header, text: str) -> bytes:
    return msgspec.json.encode(header) + b"\n" + _compressed(text)


def _earlier_version(db: sqlite3.Connection, session: str, ends: tuple[int, int]) -> tuple[str, int] | None:
    """The latest text that starts or ends the same way, and the length of its chain, if that has room."""
    query = "SELECT rowid, digest FROM texts WHERE session = ? ORDER BY rowid DESC LIMIT ?"
    for rowid, digest in db.execute(query, (session, _LOOKED_AT)).fetchall():
        with db.blobopen("texts", "data", rowid, readonly=True) as blob:
            header, _ = _parts(blob.read(_LONGEST_HEADER))
        if header and (header.ends[0] == ends[0] or header.ends[1] == ends[1]):
            return (digest, header.chain) if header.chain < _LONGEST_CHAIN else None
    return None


def _parts(row: bytes) -> tuple[_Header | None, bytes]:
    if row[:1] != b"{":
        return None, row
    line, _, compressed = row.partition(b"\n")
    return msgspec.json.decode(line, type=_Header), compressed
