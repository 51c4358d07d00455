"""Pinning a session to another folder."""

from acp_server import events as ev
from acp_server.agent.approvals import standalone
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.session.session import Session
from acp_server.agent.turn.runner import close_abandoned
from acp_server.workspace.roots import real_folder, workspace_of


async def repin(engine: Engine, session: Session, surface: Surface, folder: str) -> None:
    root = real_folder(folder)
    if root != session.state.root:
        async with between_turns(engine, session, surface, "move the session") as run:
            await close_abandoned(run, "the session moved to another folder")
            await standalone.withdraw(run, "the session moved to another folder", drafts=True)
            await engine.release(session.id)
            await session.append(ev.Moved(root, workspace_of(root)))
            await standalone.settle(run)  # its draft is offered again, on the new folder's files
