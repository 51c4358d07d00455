"""Which editor has which file open, and the requests that other processes make of it."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping


def register(db: sqlite3.Connection, process: str, unsaved_by_path: Mapping[str, bool]) -> None:
    before = db.execute(
        "DELETE FROM buffers WHERE process = ? RETURNING path, unsaved", (process,)
    ).fetchall()
    note_saves(db, [path for path, unsaved in before if unsaved and not unsaved_by_path.get(path)])
    rows = [(path, process, unsaved) for path, unsaved in unsaved_by_path.items()]
    db.executemany("INSERT INTO buffers VALUES (?, ?, ?)", rows)


def note_saves(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    now = time.time()
    db.executemany("INSERT OR REPLACE INTO saves VALUES (?, ?)", [(path, now) for path in paths])
    db.execute("DELETE FROM saves WHERE at < ?", (now - 86400,))


def saved_since(db: sqlite3.Connection, at: float) -> tuple[str, ...]:
    return tuple(path for (path,) in db.execute("SELECT path FROM saves WHERE at >= ?", (at,)))


def forget_dead(db: sqlite3.Connection, is_alive: Callable[[str], bool]) -> None:
    for table, column in (("buffers", "process"), ("buffer_requests", "asker")):
        for (process,) in db.execute(f"SELECT DISTINCT {column} FROM {table}").fetchall():
            if not is_alive(process):
                db.execute(f"DELETE FROM {table} WHERE {column} = ?", (process,))


def holders(db: sqlite3.Connection, path: str) -> list[tuple[str, bool]]:
    """Each process that has the file open, and whether it has unsaved changes."""
    return db.execute("SELECT process, unsaved FROM buffers WHERE path = ?", (path,)).fetchall()


def unsaved_paths(db: sqlite3.Connection) -> list[str]:
    return [path for (path,) in db.execute("SELECT DISTINCT path FROM buffers WHERE unsaved")]


def ask(db: sqlite3.Connection, holder: str, asker: str, body: bytes) -> int:
    query = "INSERT INTO buffer_requests (holder, asker, body) VALUES (?, ?, ?)"
    return db.execute(query, (holder, asker, body)).lastrowid or 0


def is_asked(db: sqlite3.Connection, holder: str) -> bool:
    query = "SELECT 1 FROM buffer_requests WHERE holder = ? AND NOT taken"
    return db.execute(query, (holder,)).fetchone() is not None


def take(db: sqlite3.Connection, holder: str) -> list[tuple[int, str, bytes]]:
    """The id, asker and body of each new request. Each is handed out once."""
    query = "UPDATE buffer_requests SET taken = 1 WHERE holder = ? AND NOT taken RETURNING id, asker, body"
    return sorted(db.execute(query, (holder,)).fetchall())


def answer(db: sqlite3.Connection, request: int, reply: bytes) -> None:
    db.execute("UPDATE buffer_requests SET reply = ? WHERE id = ?", (reply, request))


def reply_to(db: sqlite3.Connection, request: int) -> bytes | None:
    row = db.execute("SELECT reply FROM buffer_requests WHERE id = ?", (request,)).fetchone()
    return row[0] if row else None


def drop(db: sqlite3.Connection, request: int) -> None:
    db.execute("DELETE FROM buffer_requests WHERE id = ?", (request,))
