"""Starting or resuming: from the flags to the session that the terminal opens, and the folder that it works in."""

import os
import shlex
from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from acp_server.agent.door import history, sessions, settings
from acp_server.agent.door.core import Engine, Session, Surface
from acp_server.agent.door.views import notices
from acp_server.errors import BatonError
from acp_server.workspace.roots import real_folder, workspace_of

Pick = Callable[[Engine, str], Awaitable[str]]  # from a workspace to the name of a session


class OpenedSession(NamedTuple):
    session: Session
    cwd: str = ""  # where its turns run, if not in its root
    notes: tuple[str, ...] = ()


def new_surface() -> Surface:
    return Surface("terminal", source="cli")


async def open_session(engine: Engine, args: Namespace, pick: Pick) -> OpenedSession:
    here = _current_folder() if args.folder is None else real_folder(os.path.expanduser(args.folder))
    if args.go_on is None and args.resume is None:
        root = here if args.folder else workspace_of(real_folder(here))
        return OpenedSession(
            sessions.create(engine, root, "cli", role=args.role, model=args.model, mode=args.mode)
        )
    notes: list[str] = []
    if args.go_on == "":
        name = await _last(engine, here, notes, moving=args.folder is not None)
    else:
        name = args.go_on or args.resume or await pick(engine, workspace_of(here))
    session = await _named(engine, name, here, args)
    root, cwd = session.state.root, ""
    if args.no_restore_cwd:
        cwd = real_folder(here)
        if cwd != root:
            notes.append(f"↪ working here this once; the session stays pinned to {root}")
    elif args.folder and here != root:
        await sessions.repin(engine, session, new_surface(), here)
        notes.append(f"↪ pinned to workspace dir: {here} (it was {root})")
    else:
        notes += restored(session, _current_folder())
    if args.model:
        await settings.set_model(engine, session, args.model)
    if args.mode:
        await settings.set_mode(session, args.mode)
    return OpenedSession(session, cwd, tuple(notes))


def restored(session: Session, coming_from: str) -> list[str]:
    """The notes to show on going to a session's root. Raises if the root is gone."""
    sessions.check_root(session)
    root = session.state.root
    return [notices.restored(root)] if root != coming_from else []


def _current_folder() -> str:
    try:
        return os.path.realpath(os.getcwd())
    except FileNotFoundError:  # a session can still be resumed from a folder that was removed
        return os.environ.get("PWD") or os.devnull


async def _named(engine: Engine, name: str, here: str, args: Namespace) -> Session:
    try:
        return await sessions.find(engine, name, here)
    except BatonError as error:
        if error.kind == "not_found" and " " in name and args.go_on and not args.prompt:
            error.next += f"\nto go on with that as the prompt: baton -c -- {shlex.quote(name)}"
        raise


async def _last(engine: Engine, here: str, notes: list[str], *, moving: bool) -> str:
    """What bare `-c` means."""
    workspace = workspace_of(here)
    own = await history.last_in_terminal(engine, workspace)
    # `--in` must not pull this terminal's session out of another project that is still there.
    if own is None or (moving and own.workspace != workspace and os.path.isdir(own.root)):
        return "latest"
    for newer in await sessions.recent(engine, 1, workspace, sources=["acp"]):
        if newer.updated_at > own.updated_at:
            name = f"“{newer.title}”" if newer.title else newer.latest_id
            latest = await sessions.latest(engine, workspace)
            flag = "latest" if latest.id == newer.id else newer.latest_id
            notes.append(f"↪ the editor has a newer session, {name}: baton --resume {flag}")
    return own.id
