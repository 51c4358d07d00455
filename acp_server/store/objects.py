"""Bytes by their hash, in a database of their own: what one root's checkpoints are made of."""

import sqlite3
import weakref
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from acp_server.errors import BatonError

_WORTH_COMPRESSING = 1024  # bytes
_SETUP = """PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4194304; PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS objects (name TEXT PRIMARY KEY, compressed INTEGER NOT NULL, data BLOB NOT NULL)"""


class Damaged(BatonError):
    pass


class Objects:
    """For one thread at a time, and only within `transaction`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch(0o600)
        self._inode = path.stat().st_ino
        with self._explained():
            self._db = sqlite3.connect(path, check_same_thread=False)
            self.close = weakref.finalize(self, self._db.close)
            self._db.executescript(_SETUP)

    def was_removed(self) -> bool:
        return not self._path.exists() or self._path.stat().st_ino != self._inode

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self._db:
            yield

    def put(self, name: str, data: bytes) -> None:
        compressed = len(data) >= _WORTH_COMPRESSING
        row = (name, compressed, zlib.compress(data, 1) if compressed else data)
        self._db.execute("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", row)

    def get(self, name: str) -> bytes | None:
        row = self._db.execute("SELECT compressed, data FROM objects WHERE name = ?", (name,)).fetchone()
        return None if row is None else zlib.decompress(row[1]) if row[0] else row[1]

    def keep_only(self, names: Container[str]) -> None:
        unused = [row for row in self._db.execute("SELECT name FROM objects") if row[0] not in names]
        self._db.executemany("DELETE FROM objects WHERE name = ?", unused)
        self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # such as a full disk
            raise BatonError(f"Cannot use {self._path}", str(error)) from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise Damaged(f"{self._path} is damaged", str(error)) from error
