"""The connection to `state.db`. Each piece of work is one function, run in one hop to its thread."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import aiosqlite

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.store import schema
from acp_server.store.connection import connect, run_on_thread
from acp_server.store.doorbell import Doorbell

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[sqlite3.Connection, P], T]
BUSY_SECONDS = 30
# Stores that this process has open. Closing any other handle on one would drop SQLite's locks, so nothing else may
# open them. This is global because those locks belong to the whole process.
live_files: set[str] = set()


class Store:
    """Opened by its first use. Work runs in the order in which it was asked for."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "state.db"
        self.doorbell = Doorbell(home / "run")
        self.warning = ""  # for the user, once
        self._connection: aiosqlite.Connection | None = None
        self._opening = asyncio.Lock()

    async def read(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda db: _transaction(db, "BEGIN", lambda: work(db, *args, **kwargs)))

    async def write(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` in one transaction, then ring the doorbell."""

        def committed(db: sqlite3.Connection) -> T:
            result = _transaction(db, "BEGIN IMMEDIATE", lambda: work(db, *args, **kwargs))
            self.doorbell.ring()
            return result

        try:
            return await self._run(committed)
        finally:
            self.doorbell.written.fire()

    async def give_space_back(self) -> None:
        """After deleting: shrink the file, and clear what the write-ahead log still holds."""
        script = "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);"
        await self._use(lambda connection: connection.executescript(script))

    async def close(self) -> None:
        async with self._opening:
            if self._connection:
                await self._connection.close()
                self._connection = None
        self.doorbell.close()

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await self._use(lambda connection: run_on_thread(connection, work))

    async def _use(self, work: Callable[[aiosqlite.Connection], Awaitable[T]]) -> T:
        try:
            if self._connection is None or self._opening.locked():
                async with self._opening:
                    self._connection = self._connection or await self._open()
            return await work(self._connection)
        except (sqlite3.OperationalError, OSError) as error:
            advice = "check that the disk has room and that the folder is writable; `baton doctor` says more"
            raise BatonError(f"Cannot use the session store {self.path}", str(error), advice) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses mean a bug, not a damaged file
                raise
            advice = "run `baton doctor --repair`, which keeps the damaged file"
            raise BatonError(f"The session store {self.path} is damaged", str(error), advice) from error

    async def _open(self) -> aiosqlite.Connection:
        private_folder(self.home)
        live_files.update(f"{self.path.resolve()}{suffix}" for suffix in ("", "-wal", "-shm", "-journal"))
        try:
            return await self._ready(wal=True)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(
                ("SQLITE_IOERR_SHM", "SQLITE_CANTOPEN", "SQLITE_READONLY")
            ):
                raise
            # Some file systems accept WAL and then cannot map its index. Only a sole user can turn it off.
            db = await connect(self.path, BUSY_SECONDS)
            try:
                await db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE;")
            finally:
                await db.close()
            self._warn(str(error))
            return await self._ready(wal=False)

    async def _ready(self, *, wal: bool) -> aiosqlite.Connection:
        db = await connect(self.path, BUSY_SECONDS)
        try:
            current = await run_on_thread(db, schema.is_current)
            if not current:
                self.path.chmod(0o600)  # by name: opening the file ourselves would drop SQLite's locks
                await db.execute_fetchall("PRAGMA auto_vacuum = INCREMENTAL")
            if wal:
                await self._start_wal(db)
            await db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            if not current:
                await run_on_thread(
                    db, lambda raw: _transaction(raw, "BEGIN IMMEDIATE", lambda: schema.create(raw))
                )
        except BaseException:
            await db.close()
            raise
        return db

    async def _start_wal(self, db: aiosqlite.Connection) -> None:
        ((before,),) = await db.execute_fetchall("PRAGMA journal_mode")
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                ((cause,),) = await db.execute_fetchall("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                cause = str(error)
                # Changing the journal mode does not wait for other connections by itself.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    break
                await asyncio.sleep(0.005)
        if cause == "wal":
            # A commit then survives any crash of ours without waiting for the disk.
            await db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;")
            if before != "wal":  # only a write shows that it works
                await db.executescript("BEGIN IMMEDIATE; COMMIT;")
        else:
            self._warn(cause)

    def _warn(self, cause: str) -> None:
        self.warning = (
            f"SQLite cannot use its write-ahead log in {self.home} ({cause}), as on a network drive. "
            "Sessions work, but more slowly; set BATON_HOME to a local folder to mend that."
        )


def _transaction(db: sqlite3.Connection, begin: str, work: Callable[[], T]) -> T:
    db.execute(begin)
    with db:
        return work()
