"""Checking the store, and copying what a damaged one still holds into a new one."""

import asyncio
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from acp_server import events as ev
from acp_server.errors import BatonError
from acp_server.store import bodies, schema, texts
from acp_server.store.database import Store
from acp_server.store.locks import is_held
from acp_server.store.transfer import Replay
from acp_server.text import plural

_LONGEST_GAP = 100_000  # unreadable row numbers in a row, after which a table is given up
_REBUILT = (
    "sessions",
    "names",
    "events",
    "texts",
    "approvals",
    "buffer",
    "search",
    "message_words",
    "title_words",
)


async def check(home: Path) -> list[BatonError]:
    """Reads the whole store and changes nothing. A home with no store yet is healthy."""
    return await asyncio.to_thread(_check, home / "state.db")


def _check(path: Path) -> list[BatonError]:
    if not path.exists():
        return []
    try:
        with closing(_connect(path, "ro")) as db:
            schema.is_current(db)
            faults = [fault for (fault,) in db.execute("PRAGMA integrity_check(5)") if fault != "ok"]
            faults = faults or _unreadable_rows(db)
    except BatonError as error:
        return [error]
    except sqlite3.OperationalError as error:
        advice = "check that the disk has room, and the permissions of the file and its folder"
        return [BatonError(f"Cannot use the session store {path}", str(error), advice)]
    except sqlite3.DatabaseError as error:
        faults = [str(error)]
    advice = "close other Baton windows and run `baton doctor --repair`, which keeps the damaged file"
    return [BatonError(f"The session store {path} is damaged", "\n".join(faults), advice)] if faults else []


def _unreadable_rows(db: sqlite3.Connection) -> list[str]:
    """SQLite checks the shape of its pages, not the bytes in them."""
    if not schema.is_current(db):
        return []
    events = sum(_event(db, *row) is None for row in db.execute("SELECT session, body FROM events"))
    versions = sum(_text(db, *row) is None for row in db.execute("SELECT session, digest FROM texts"))
    counts = {"event": events, "file version": versions}
    return [f"{plural(count, kind)} cannot be read" for kind, count in counts.items() if count]


async def salvage(home: Path) -> str:
    """Put a new store, with all that can be read, in the place of the damaged one. Says what came of it."""
    path = home / "state.db"
    with tempfile.TemporaryDirectory(prefix="repair-", dir=home) as folder:
        new = Store(Path(folder))
        try:
            with closing(_connect(path, "rw")) as old:
                _take_alone(old, home)
                sessions, events = await new.write(_copy, old, home)
        finally:
            await new.close()
        kept = home / f"state.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.db"
        for suffix in ("", "-wal", "-shm", "-journal"):
            with suppress(FileNotFoundError):
                os.rename(f"{path}{suffix}", f"{kept}{suffix}")
        os.rename(new.path, path)
    return f"recovered {plural(sessions, 'session')} ({plural(events, 'event')}); the damaged file is kept as {kept}"


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=2, isolation_level=None, check_same_thread=False)


def _take_alone(old: sqlite3.Connection, home: Path) -> None:
    """Get exclusive use of the store. Refuses one that is in use, another program's, or from a newer release."""
    in_use = any(is_held(presence) for presence in (home / "run").glob("*"))
    try:
        old.execute("PRAGMA writable_schema = ON")  # SQLite then reads a file that was cut short
        old.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;")
        schema.is_current(old)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            in_use = True
        elif isinstance(error, sqlite3.OperationalError):
            raise BatonError(
                "Cannot repair the session store", str(error), "check its permissions"
            ) from error
    if in_use:
        advice = "close your editors and terminals, run `baton gateway stop`, and try again"
        raise BatonError("Cannot repair the session store now", "another process has it open", advice)


def _rows(old: sqlite3.Connection, table: str, columns: str = "*") -> Iterator[tuple[Any, ...]]:
    """Read rows one at a time, so that a damaged page loses only its own rows."""
    after = gap = 0
    while gap < _LONGEST_GAP:
        try:
            query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
            row = old.execute(query, (after,)).fetchone()
        except (sqlite3.DatabaseError, MemoryError):
            after, gap = after + 1, gap + 1
            continue
        if row is None:
            return
        after, gap = max(row[0], after + 1), 0
        yield row[1:]


def _event(db: sqlite3.Connection, session: Any, body: Any) -> ev.Event | None:
    try:
        return bodies.decode(db, session, body)
    except sqlite3.DatabaseError:
        return None


def _text(db: sqlite3.Connection, session: Any, digest: Any) -> str | None:
    try:
        return texts.get(db, session, digest)
    except sqlite3.DatabaseError:
        return None


def _copy(db: sqlite3.Connection, old: sqlite3.Connection, home: Path) -> tuple[int, int]:
    """Replays the record, which rebuilds the tables that index it."""
    columns = "id, source, root, workspace, input_tokens, output_tokens, pinned, archived"
    known = {row[0]: row[1:] for row in _rows(old, "sessions", columns)}
    nowhere = str(home / "unknown-folder")  # resuming then asks for the real one
    writers: dict[str, Replay] = {}
    copied = 0
    for session, at, body in _rows(old, "events", "session, at, body"):
        if (
            (event := _event(old, session, body)) is None
            or not isinstance(session, str)
            or not isinstance(at, float)
        ):
            continue
        with suppress(sqlite3.IntegrityError, BatonError):
            if session not in writers:
                writers[session] = Replay(db, session)
                if not isinstance(event, ev.Started):
                    writers[session].add(at, ev.Started(*known.get(session, ("cli", nowhere, nowhere))[:3]))
            writers[session].add(at, event)
            copied += 1
    for writer in writers.values():
        writer.close()
    query = "UPDATE sessions SET input_tokens = ?, output_tokens = ?, pinned = ?, archived = ? WHERE id = ?"
    db.executemany(query, [(*row[3:], session) for session, row in known.items() if None not in row])
    for session, digest in _rows(old, "texts", "session, digest"):
        if session in writers and (text := _text(old, session, digest)) is not None:
            with suppress(sqlite3.IntegrityError):  # its session could not be rebuilt
                texts.put(db, session, digest, text)
    _copy_other_tables(db, old)
    return len(writers), copied


def _copy_other_tables(db: sqlite3.Connection, old: sqlite3.Connection) -> None:
    """Copy grants, routes and whatever else cannot be rebuilt from the events."""
    for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        if not table.startswith((*_REBUILT, "sqlite_")):
            with suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT * FROM {table}"):
                    with suppress(sqlite3.IntegrityError):
                        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
