"""Which paths take a question, whatever the mode."""

from acp_server.plans import Risk, Use
from acp_server.tools.tool import Need, ToolContext
from acp_server.workspace.roots import is_within, relative, resolve
from acp_server.workspace.secrets import guard
from acp_server.workspace.secrets.guard import is_secret, runs_by_itself


def is_private(context: ToolContext, path: str) -> bool:
    """The session's own long output lies in the home too, and is there for the model to read."""
    return not is_within(path, [str(context.scratch)]) and guard.is_private(path, str(context.home))


def is_outside(context: ToolContext, path: str) -> bool:
    return not is_within(path, context.roots)


def guards_change(context: ToolContext, path: str) -> bool:
    return (
        runs_by_itself(path) or is_private(context, path) or is_within(path, [str(context.home / "skills")])
    )


def need_to_read(context: ToolContext, tool: str, named: str) -> Need | None:
    path = resolve(context.cwd, named)
    # A link called `.env` is a secret, whatever its target is called.
    guarded = is_private(context, path) or is_secret(resolve(context.cwd, named, follow_last=False))
    ours = is_within(path, (str(context.scratch), str(context.home / "skills")))
    if not guarded and (ours or not is_outside(context, path)):
        return None
    why = "may hold secrets, which would be sent to the model" if guarded else "is outside the workspace"
    title = f"{'Read' if tool == 'read_file' else 'Search'} {relative(path, context.cwd)}"
    risk: Risk = "high" if guarded else "medium"
    return Need("access", title, f"{path} {why}", (Use(tool, path),), risk, always_ask=True, guarded=guarded)
