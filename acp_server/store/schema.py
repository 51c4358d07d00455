"""The store's tables, and bringing a store up to this release's version."""

import sqlite3

from acp_server.errors import BatonError
from acp_server.store.gateway import routes

VERSION = 3
APPLICATION_ID = 0x4241544E  # "BATN"

# `events` and `texts` are the record. `sessions`, `names` and `approvals` index it, and are written in
# the same transaction (see log.py). bodies.py and texts.py say how large values are packed into them.
TABLES = """
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,             -- the first id of its line, which never changes
    latest_id TEXT NOT NULL,
    source TEXT NOT NULL,
    parent TEXT NOT NULL,
    root TEXT NOT NULL,
    workspace TEXT NOT NULL,
    directories TEXT NOT NULL DEFAULT '[]',
    model TEXT NOT NULL DEFAULT '',
    title TEXT UNIQUE,
    preview TEXT NOT NULL DEFAULT '',
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    messages INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    pinned INTEGER NOT NULL DEFAULT 0,
    archived INTEGER NOT NULL DEFAULT 0,
    in_turn INTEGER NOT NULL DEFAULT 0,
    turn_seq INTEGER NOT NULL DEFAULT 0,    -- where the latest turn starts
    context_seq INTEGER NOT NULL DEFAULT 0  -- before this, only standing events matter to the model
);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE TABLE names (                 -- the ids of a line, and its earlier titles
    name TEXT NOT NULL,
    is_id INTEGER NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (name, is_id)
) WITHOUT ROWID;
CREATE INDEX names_by_session ON names (session);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    life TEXT,                       -- 'draft' until superseded, 'standing' while in force
    body BLOB NOT NULL               -- JSON
);
CREATE INDEX events_by_session ON events (session, seq, kind);
CREATE INDEX events_by_life ON events (session, life, kind) WHERE life IS NOT NULL;
CREATE TABLE texts (                 -- versions of files that events name by digest
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    digest TEXT NOT NULL,
    data BLOB NOT NULL,              -- UTF-8, zlib
    PRIMARY KEY (session, digest)
);
CREATE TABLE approvals (
    id TEXT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    undecided TEXT,                  -- JSON array of item numbers; NULL once all are decided
    PRIMARY KEY (session, id)
) WITHOUT ROWID;
CREATE INDEX approvals_by_id ON approvals (id);
CREATE INDEX approvals_by_seq ON approvals (seq);
CREATE INDEX approvals_waiting ON approvals (session) WHERE undecided IS NOT NULL;
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    tool TEXT NOT NULL,
    scope TEXT NOT NULL,
    at REAL NOT NULL,
    UNIQUE (workspace, tool, scope)
);
CREATE TABLE buffers (               -- what each live editor has open
    path TEXT NOT NULL,
    process TEXT NOT NULL,
    unsaved INTEGER NOT NULL,
    PRIMARY KEY (path, process)
) WITHOUT ROWID;
CREATE TABLE saves (                 -- when an editor last saved each file, for a day
    path TEXT PRIMARY KEY,
    at REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE buffer_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    holder TEXT NOT NULL,
    asker TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    body BLOB NOT NULL,
    reply BLOB
);
"""
_FTS = "fts5(text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2')"
SEARCH_TABLES = f"""
CREATE VIRTUAL TABLE message_words USING {_FTS};
CREATE VIRTUAL TABLE title_words USING {_FTS};
CREATE TABLE searchable (            -- the events in those two, without their bulk
    seq INTEGER PRIMARY KEY,
    session TEXT NOT NULL
);
CREATE TABLE search_state (
    indexed_seq INTEGER NOT NULL,
    holds_deleted INTEGER NOT NULL
);
INSERT INTO search_state VALUES (0, 0);
"""


# What makes a store of each version from one of the version before. A new store goes the same way.
MIGRATIONS = {
    2: """
ALTER TABLE sessions ADD COLUMN drafted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cost REAL NOT NULL DEFAULT 0;
UPDATE sessions SET cached_tokens = (
    SELECT total(iif(json_valid(CAST(body AS TEXT)), json_extract(CAST(body AS TEXT), '$.usage.cached'), 0))
    FROM events WHERE session = sessions.id AND kind = 'replied'
);
ALTER TABLE approvals ADD COLUMN is_draft INTEGER NOT NULL DEFAULT 0;
""",
    3: "",  # large texts and plans may be stored as differences, which an earlier Baton would take for damage
}


def is_current(db: sqlite3.Connection) -> bool:
    """False for a new store, or one of an earlier version. One that this release cannot read is refused, untouched."""
    (version, owner, tables) = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        advice = "move it away, or choose another home with --home"
        raise BatonError("The session store is not Baton's", "another program wrote state.db", advice)
    if version > VERSION:
        reason = f"its format is version {version}, and this Baton reads up to {VERSION}"
        raise BatonError("The session store is from a newer Baton", reason, "upgrade Baton")
    return bool(version == VERSION)


def create(db: sqlite3.Connection) -> None:
    """Runs inside the write lock, so of two first starts only one makes the tables."""
    if is_current(db):
        return
    if not db.execute("SELECT 1 FROM sqlite_schema").fetchone():
        _run_script(db, TABLES + SEARCH_TABLES + routes.TABLES)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    (found,) = db.execute("PRAGMA user_version").fetchone()
    for version in range(max(found, 1) + 1, VERSION + 1):
        _run_script(db, MIGRATIONS[version])
    db.execute(f"PRAGMA user_version = {VERSION}")


def _run_script(db: sqlite3.Connection, script: str) -> None:
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):  # executescript would end the transaction
            db.execute(statement)
            statement = ""
