"""Making, finding, configuring, pinning and deleting sessions."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from acp_server import events as ev
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session, scratch_folder
from acp_server.config import WORKSPACE_SETTINGS, has_untrusted_settings
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models import providers
from acp_server.store import sessions, titles
from acp_server.store.sessions import SessionRow
from acp_server.workspace.roots import real_folder, workspace_of

if TYPE_CHECKING:
    from acp_server.agent.turn.run_context import RunContext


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
    """In memory until its first prompt. With no model set up it still opens, and the prompt says so."""
    if source not in ev.SOURCES:
        raise BatonError(
            f"Unknown source {source!r}", f"sources are {', '.join(ev.SOURCES)}", "choose one", "usage"
        )
    root = real_folder(root)
    settings = engine.settings(root)
    while (name := sessions.new_id(source)) in engine.sessions:
        pass
    session = engine.sessions[name] = Session(name, engine.store, engine.tasks, engine.models.fetched_keys)
    session.hold(ev.Started(source, root, workspace_of(root), mode or settings.agent.mode, parent))
    if role:
        session.hold(ev.RoleSet(role))
    try:
        session.hold(ev.ModelSet(first_model(engine, session, model)))
    except BatonError as error:
        if model or error.kind != "auth":
            raise
    return session


def take_after(session: Session, other: Session) -> None:
    """Give a new session another's role, mode and model."""
    state = other.state
    session.hold(
        ev.RoleSet(state.role), ev.ModeSet(state.mode), *([ev.ModelSet(state.model)] if state.model else [])
    )


def first_model(engine: Engine, session: Session, flag: str | None = None) -> ModelRef:
    role = session.state.role
    wanted = flag or (role.model if role else None) or None
    return providers.default_model(engine.home, engine.settings(session.state.root), wanted)


def warm_up(engine: Engine, session: Session) -> None:
    """Load what a turn needs, at a moment when the user is not waiting."""
    from acp_server.agent.turn import runner  # noqa: F401

    if session.state.model:
        with suppress(BatonError):  # the first prompt reports it
            engine.models.warm_up(engine.settings(session.state.root), session.state.model)


def say_once(engine: Engine, session: Session) -> None:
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
    if has_untrusted_settings(engine.home, root):
        return [f"{WORKSPACE_SETTINGS} is ignored until you trust it. Read it, then run /trust."]
    return []


async def find(engine: Engine, name: str, folder: str | None = None) -> Session:
    """By id, start of an id, title, or `latest`, which prefers the folder's workspace."""
    row = await engine.store.read(sessions.find, name, workspace_of(folder) if folder else None)
    return await engine.open(row.id)


async def sweep(engine: Engine) -> None:
    """Archive idle sessions, if the user asked for that. Done before listing, as only lists show it."""
    if days := engine.settings().session.archive_after_days:
        await engine.store.write(sessions.archive_idle, days)


def check_root(session: Session, cwd: str = "") -> None:
    """`cwd` is where it works this once, if not in its root."""
    if not os.path.isdir(root := cwd or session.state.root):
        advice = f"pin the session to its new folder: baton --resume {session.id} --in DIR"
        raise BatonError("The session's folder is gone", f"{root} no longer exists", advice)


def belongs_in(session: Session, folder: str) -> bool:
    root = session.state.root
    return workspace_of(folder) in (session.state.workspace, workspace_of(root))


def check_workspace(session: Session, folder: str) -> None:
    """For an editor's window. A session whose root is gone may open anywhere, as it must move to go on."""
    root = session.state.root
    if os.path.isdir(root) and not belongs_in(session, folder):
        advice = f"open {root}, or move the session here with `baton sessions move {session.id} {folder}`"
        error = BatonError(
            "That session belongs to another workspace", f"it is pinned to {root}", advice, "usage"
        )
        error.details = {"root": root}
        raise error


async def set_mode(session: Session, mode: str) -> None:
    known = next((name for name in ev.MODES if name == mode), None)
    if known is None:
        raise BatonError(
            f"Unknown mode {mode!r}", f"the modes are {', '.join(ev.MODES)}", "choose one", "usage"
        )
    refuse_the_agent("change the mode")
    await session.append(ev.ModeSet(known))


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


@asynccontextmanager
async def between_turns(
    engine: Engine, session: Session, surface: Surface, doing: str
) -> AsyncIterator["RunContext"]:
    """Hold the turn lock for something other than a turn. A parked turn is left as it is."""
    from acp_server.agent.turn.run_context import RunContext

    for _ in range(10):  # others hold the lock for a moment when they look whether it is free
        if lock := session.try_lock():
            break
        await session.changed.wait(0.02)
    else:
        raise BatonError(f"Cannot {doing} now", "a turn is running", "wait for it to end, or cancel it")
    with lock:
        await session.catch_up()
        yield RunContext(engine, session, surface)


async def repin(engine: Engine, session: Session, surface: Surface, folder: str) -> None:
    from acp_server.agent.approvals import standalone
    from acp_server.agent.turn.runner import close_abandoned

    root = real_folder(folder)
    if root != session.state.root:
        async with between_turns(engine, session, surface, "move the session") as run:
            await close_abandoned(run, "the session moved to another folder")
            await standalone.withdraw(run, "the session moved to another folder", drafts=True)
            await engine.release(session.id)
            await session.append(ev.Moved(root, workspace_of(root)))
            await standalone.settle(run)  # its draft is offered again, on the new folder's files


async def delete(engine: Engine, rows: Sequence[SessionRow]) -> None:
    """Leave nothing of these sessions behind, and give the space back."""
    from acp_server.agent.session.upkeep import remove_output
    from acp_server.store import breadcrumbs, deleting, search
    from acp_server.workspace.draft import overlay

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
