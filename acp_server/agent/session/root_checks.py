"""Checking that a session's root still exists, and that it belongs to the workspace in which it is opened."""

import os

from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.workspace.roots import workspace_of


def check_root(session: Session, cwd: str = "") -> None:
    """Raise if the session's folder is gone. `cwd` is where it works this once, if not in its root."""
    if not os.path.isdir(root := cwd or session.state.root):
        advice = f"pin the session to its new folder: baton --resume {session.id} --in DIR"
        raise BatonError("The session's folder is gone", f"{root} no longer exists", advice)


def belongs_in(session: Session, folder: str) -> bool:
    root = session.state.root
    return workspace_of(folder) in (session.state.workspace, workspace_of(root))


def check_workspace(session: Session, folder: str) -> None:
    """Raise if the session belongs to another workspace than an editor's.

    One whose root is gone may open anywhere, since it must be moved anyway.
    """
    root = session.state.root
    if os.path.isdir(root) and not belongs_in(session, folder):
        advice = f"open {root}, or move the session here with `baton sessions move {session.id} {folder}`"
        error = BatonError(
            "That session belongs to another workspace", f"it is pinned to {root}", advice, "usage"
        )
        error.details = {"root": root}
        raise error
