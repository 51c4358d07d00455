"""The workspace's files as the agent sees them, unsaved changes included."""

import os
import stat

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.text import well_formed
from acp_server.workspace.files.differences import Differences
from acp_server.workspace.files.holders import Files
from acp_server.workspace.roots import from_storable, is_within


async def read(engine: Engine, path: str) -> str | None:
    """None if there is no such file."""
    snapshot = await Files(engine.store, engine.editor).read(path)
    return snapshot.text if snapshot else None


async def names(engine: Engine, folder: str) -> list[str]:
    """Of the files that a search of the folder covers."""
    from acp_server.workspace.search.listing import Listings
    from acp_server.workspace.search.ripgrep import Ripgrep

    listing = await engine.resources.get(Listings).of(Ripgrep(folder, [folder]))
    return [well_formed(name) for name in listing.files()]


async def suggest(engine: Engine, folder: str, typed: str, session: Session | None = None) -> list[str]:
    """The names that complete what the user has typed, among the files as that session's draft has them."""
    from acp_server.workspace.search.listing import Listings

    own = Differences()
    root, drafted = (session.state.root, session.state.draft.files) if session else (folder, {})
    for name, file in drafted.items():
        path = os.path.join(root, from_storable(name))
        if is_within(path, [folder]) and not (file.new and stat.S_ISDIR(file.new.mode)):
            own.hidden.add(path)
            own.texts |= {path: ""} if file.new else {}
    return await engine.resources.get(Listings).suggest(folder, typed, own)
