"""Deleting sessions, with all that they left in the home."""

from collections.abc import Sequence
from contextlib import suppress

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.session.session import Session, scratch_folder
from acp_server.agent.session.upkeep import remove_output
from acp_server.errors import BatonError
from acp_server.store import breadcrumbs, deleting, search, sessions
from acp_server.store.sessions import SessionRow
from acp_server.workspace.draft import overlay


async def delete(engine: Engine, rows: Sequence[SessionRow]) -> None:
    """Leave nothing of these sessions behind, and give the space back."""
    gone: list[str] = []
    try:
        for row in rows:
            session = Session(row.id, engine.store, engine.tasks)  # its log need not be read to be deleted
            async with between_turns(engine, session, Surface(""), f"delete session {row.latest_id}"):
                for name in await engine.store.write(deleting.delete, row.id):
                    gone.append(name)
                    engine.sessions.pop(name, None)
                    await engine.release(name)
                    overlay.remove(engine.home, name)
                    remove_output(scratch_folder(engine.home, name))
            if not await engine.store.read(sessions.uses_root, row.root):
                with suppress(BatonError):
                    await engine.checkpoints(row.root).drop()
    finally:
        breadcrumbs.drop(engine.home, gone)
        await engine.store.write(search.scrub)
        await engine.store.give_space_back()
