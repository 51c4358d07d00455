"""Creating, finding, listing, moving and deleting sessions."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Literal

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.context import roles
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.lifecycle import (
    archive_idle,
    copy_settings,
    find,
    opening_notes,
)
from acp_server.agent.session.root_checks import belongs_in, check_root, check_workspace
from acp_server.agent.session.session import Session, scratch_folder
from acp_server.errors import BatonError
from acp_server.events import INTERACTIVE, SOURCES, Mode, Titled
from acp_server.store import footprints, sessions
from acp_server.store.footprints import Footprint
from acp_server.store.sessions import SessionRow

__all__ = [
    "Footprint",
    "SessionRow",
    "archive_idle",
    "belongs_in",
    "check_root",
    "check_workspace",
    "copy_settings",
    "find",
    "opening_notes",
    "repin",
]


def create(
    engine: Engine,
    root: str,
    source: str,
    *,
    role: str | None = None,
    model: str | None = None,
    mode: Mode | None = None,
    title: str = "",
) -> Session:
    """Make a session, which is stored only with its first prompt. It opens even with no model; see `require_model`."""
    if mode not in (None, "plan"):
        refuse_the_agent("choose the mode")
    loaded = roles.load(engine.home, role) if role else None
    session = lifecycle.new_session(engine, root, source, role=loaded, model=model, mode=mode)
    if title:
        session.hold(Titled(title, "rule"))
    return session


def require_model(engine: Engine, session: Session) -> None:
    """Raises the error that says how to set a model up, if there is none."""
    if session.state.model is None:
        lifecycle.first_model(engine, session)


async def row_of(engine: Engine, session_id: str) -> SessionRow | None:
    try:
        return await engine.store.read(sessions.get, session_id)
    except BatonError as error:
        if error.kind != "not_found":
            raise
        return None


async def find_row(engine: Engine, name: str, workspace: str | None) -> SessionRow:
    """As `find`, without reading the session's log."""
    return await engine.store.read(sessions.find, name, workspace)


async def latest(engine: Engine, workspace: str | None) -> SessionRow:
    """Raises if there are no sessions."""
    return await engine.store.read(sessions.latest, workspace)


async def recent(
    engine: Engine,
    limit: int,
    workspace: str | None = None,
    *,
    sources: Sequence[str] = INTERACTIVE,
    before: tuple[float, str] | None = None,
) -> list[SessionRow]:
    return await engine.store.read(
        sessions.recent, limit=limit, sources=sources, workspace=workspace, before=before
    )


async def for_picker(engine: Engine, limit: int, workspace: str | None) -> list[SessionRow]:
    """The latest editor and terminal sessions, and any older one that is pinned, running or waiting."""
    rows = {row.id: row for row in await recent(engine, limit, workspace)}
    notable = await engine.store.read(
        sessions.recent, limit=limit, subagents=False, notable=True, workspace=workspace
    )
    rows |= {row.id: row for row in notable if row.pinned or activity(engine, row) != "idle"}
    return sorted(rows.values(), key=lambda row: (row.updated_at, row.id), reverse=True)


async def search(
    engine: Engine, query: str, workspace: str | None, limit: int
) -> Sequence[tuple[SessionRow, str]]:
    """Each session with an excerpt of where it matched."""
    from acp_server.store.search import search

    sources = [source for source in SOURCES if source != "tool"]
    return await search(engine.store, query, workspace=workspace, sources=sources, limit=limit)


async def footprints_of(engine: Engine, rows: Sequence[SessionRow]) -> dict[str, Footprint]:
    return await engine.store.read(footprints.of, [row.id for row in rows])


def activity(engine: Engine, row: SessionRow) -> Literal["idle", "running", "waiting"]:
    return sessions.activity(engine.home, row)


async def set_pinned(engine: Engine, session_id: str, pinned: bool) -> None:
    row = await engine.store.read(sessions.get, session_id)
    await engine.store.write(sessions.set_flag, row.id, "pinned", pinned)


async def delete(engine: Engine, session_id: str) -> None:
    """Delete a session. It is no error if it is already gone."""
    if row := await row_of(engine, session_id):
        from acp_server.agent.session import deleting  # most processes never delete

        await deleting.delete(engine, [row])


def output_folder(engine: Engine, session: Session) -> Path:
    """What is kept here is removed with the session."""
    return scratch_folder(engine.home, session.id)


async def changes(engine: Engine, at_least_every: float | None = None) -> AsyncIterator[None]:
    """Yield at once, and then whenever any process may have changed the store."""
    bell = engine.store.doorbell
    bell.listen()
    while True:
        seen = bell.written.count
        yield
        await bell.written.wait(at_least_every, seen)


def look_again(engine: Engine) -> None:
    """Wake everything in this process that follows `changes`."""
    engine.store.doorbell.written.fire()


async def repin(engine: Engine, session: Session, surface: Surface, folder: str) -> None:
    from acp_server.agent.session import moving  # it loads all that a turn needs

    await moving.repin(engine, session, surface, folder)
