"""Which paths always need the user's approval, whatever the mode."""

import os
import re

from acp_server.plans import Risk, Use
from acp_server.tools.tool import Need, ToolContext
from acp_server.workspace.roots import is_within, relative, resolve, workspace_of
from acp_server.workspace.secrets import guard
from acp_server.workspace.secrets.guard import is_secret, runs_by_itself

_GUIDANCE = (
    r"(.*?)/\.(?:baton|agents|claude|cursor|opencode|codex|github)/(?:skills|rules|instructions)(?:/|\Z)"
)


def is_private(context: ToolContext, path: str) -> bool:
    """Whether reading it needs approval. The session's own long output is exempt, although it lies in the home."""
    return not is_within(path, [str(context.scratch)]) and guard.is_private(path, str(context.home))


def is_outside(context: ToolContext, path: str) -> bool:
    return not is_within(path, context.roots)


def _is_guidance(context: ToolContext, path: str) -> bool:
    """A skill or rule of the repository, above the root. The system prompt tells the model to read those."""
    if not (found := re.match(_GUIDANCE, path.replace(os.sep, "/"))):
        return False
    folder = os.path.normpath(found[1])
    return is_within(context.cwd, [folder]) and is_within(folder, [workspace_of(context.cwd)])


def guards_change(context: ToolContext, path: str) -> bool:
    return (
        runs_by_itself(path) or is_private(context, path) or is_within(path, [str(context.home / "skills")])
    )


def need_to_read(context: ToolContext, tool: str, named: str) -> Need | None:
    path = resolve(context.cwd, named)
    # A link called `.env` is a secret, whatever its target is called.
    guarded = is_private(context, path) or is_secret(resolve(context.cwd, named, follow_last=False))
    ours = is_within(path, (str(context.scratch), str(context.home / "skills")))
    if not guarded and (ours or not is_outside(context, path) or _is_guidance(context, path)):
        return None
    why = "may hold secrets, which would be sent to the model" if guarded else "is outside the workspace"
    title = f"{'Read' if tool == 'read_file' else 'Search'} {relative(path, context.cwd)}"
    risk: Risk = "high" if guarded else "medium"
    return Need("access", title, f"{path} {why}", (Use(tool, path),), risk, always_ask=True, guarded=guarded)
