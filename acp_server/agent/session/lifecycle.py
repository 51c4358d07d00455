"""Making, finding and configuring sessions."""

import os
from collections.abc import Sequence

from acp_server import events as ev
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.config import workspace_notes
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models import providers
from acp_server.store import sessions, titles
from acp_server.workspace import overview
from acp_server.workspace.roots import real_folder, workspace_of


def new_session(
    engine: Engine,
    root: str,
    source: str,
    *,
    role: ev.Role | None = None,
    model: str | None = None,
    mode: ev.Mode | None = None,
    parent: str = "",
) -> Session:
    """Make a session, which is stored only with its first prompt.

    It opens even with no model set up; the prompt then fails.
    """
    if source not in ev.SOURCES:
        raise BatonError(
            f"Unknown source {source!r}", f"sources are {', '.join(ev.SOURCES)}", "choose one", "usage"
        )
    root = real_folder(root)
    settings = engine.settings(root)
    name = sessions.new_id(source)
    while name in engine.sessions:
        name = sessions.new_id(source)
    session = engine.sessions[name] = Session(name, engine.store, engine.tasks, engine.models.fetched_keys)
    workspace = workspace_of(root)
    branch = (git := overview.git_folder(workspace)) and overview.branch(git)
    session.hold(ev.Started(source, root, workspace, mode or settings.agent.mode, parent, branch))
    if role:
        session.hold(ev.RoleSet(role))
    try:
        session.hold(ev.ModelSet(first_model(engine, session, model)))
    except BatonError as error:
        if model or error.kind != "auth":
            raise
    return session


def copy_settings(session: Session, other: Session) -> None:
    """Give a new session another's role, mode and model."""
    state = other.state
    session.hold(ev.RoleSet(state.role), ev.ModeSet(state.mode))
    if state.model:
        session.hold(ev.ModelSet(state.model))


def first_model(engine: Engine, session: Session, flag: str | None = None) -> ModelRef:
    role = session.state.role
    wanted = flag or (role.model if role else None) or None
    return providers.default_model(engine.home, engine.settings(session.state.root), wanted)


def show_store_warning(engine: Engine, session: Session) -> None:
    """If opening the store gave a warning, show it in the first session that a user looks at."""
    if engine.store.warning:
        session.stream(ev.Notice(engine.store.warning, "warning"))
        engine.store.warning = ""


def start_servers(engine: Engine, session: Session, surface: Surface) -> None:
    """MCP servers start in the background as soon as a session is open."""
    if not session.state.is_subagent and (surface.mcp or engine.settings(session.state.root).mcp):
        from acp_server.agent.tools.mcp_tools import start_in_background

        start_in_background(engine, session, surface)


def opening_notes(engine: Engine, session: Session) -> list[str]:
    """What a user who opens this session should be told."""
    root = session.state.root
    if not os.path.isdir(root):
        return [f"This session's folder {root} no longer exists."]
    return workspace_notes(engine.home, root)


async def find(engine: Engine, name: str, folder: str | None = None) -> Session:
    """Find a session by id, start of an id, title, or `latest`, which prefers the folder's workspace."""
    row = await engine.store.read(sessions.find, name, workspace_of(folder) if folder else None)
    return await engine.open(row.id)


async def archive_idle(engine: Engine) -> None:
    """Archive idle sessions, if the user asked for that. Done before listing, as only lists show it."""
    if days := engine.settings().session.archive_after_days:
        await engine.store.write(sessions.archive_idle, days)


async def set_mode(session: Session, mode: str) -> None:
    known = next((name for name in ev.MODES if name == mode), None)
    if known is None:
        raise BatonError(
            f"Unknown mode {mode!r}", f"the modes are {', '.join(ev.MODES)}", "choose one", "usage"
        )
    refuse_the_agent("change the mode")
    events: list[ev.Event] = [ev.ModeSet(known)]
    if session.state.draft.files and known not in ("draft", session.state.mode):
        events.append(ev.Notice("The draft goes on, in any mode, until you /accept or /reject it."))
    await session.append(*events)


async def set_model(engine: Engine, session: Session, name: str) -> None:
    settings = engine.settings(session.state.root)
    await session.append(ev.ModelSet(providers.find_model(engine.home, settings, name, session.state.model)))


async def set_role(engine: Engine, session: Session, role: ev.Role | None) -> None:
    if session.stored:
        reason = "a role is chosen when a session is created"
        raise BatonError("Cannot change the role", reason, "start afresh with /new, then choose it", "usage")
    if role and role.model:
        await set_model(engine, session, role.model)
    await session.append(ev.RoleSet(role))


async def set_title(session: Session, title: str) -> str:
    cleaned = await session.store.read(titles.typed, session.id, title)
    # Until it is stored the title is not reserved, and a clash must not cost the first prompt.
    await session.append(ev.Titled(cleaned, "user" if session.stored else "rule"))
    return cleaned


async def set_directories(session: Session, directories: Sequence[str]) -> None:
    real = tuple(dict.fromkeys(map(real_folder, directories)))
    if real != session.state.directories:
        await session.append(ev.DirectoriesSet(real))
