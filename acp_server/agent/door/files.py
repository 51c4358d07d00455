"""The workspace's files as the agent sees them, unsaved changes included."""

from acp_server.agent.engine import Engine
from acp_server.workspace.files.holders import Files


async def read(engine: Engine, path: str) -> str | None:
    """None if there is no such file."""
    snapshot = await Files(engine.store, engine.editor).read(path)
    return snapshot.text if snapshot else None


async def suggest(engine: Engine, folder: str, typed: str) -> list[str]:
    """The names that complete what the user has typed."""
    from acp_server.workspace.search.listing import Listings

    return await engine.resources.get(Listings).suggest(folder, typed)
