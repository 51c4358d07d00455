"""/mcp: the state of the MCP servers, and signing in to one."""

import asyncio
from importlib import import_module

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.tools.mcp_tools import servers_of, start_in_background
from acp_server.concurrency import Tasks
from acp_server.config import workspace_notes
from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.text import plural, shorten
from acp_server.tools.mcp import sign_ins
from acp_server.tools.mcp.servers import McpConnection, in_words

MOST_LISTED = 100
_ACTIONS = ("login", "logout", "restart")


class SignInsUnderWay(Tasks):
    """The sign-ins that a session has started. They end with the session."""


async def mcp(call: CommandCall) -> CommandResult:
    servers = await servers_of(call.engine, call.session, call.surface)
    if not call.argument:
        rows = "\n".join(f"- `{server.name}`: {_state(server)}" for server in servers)
        none = "There are no MCP servers. Add one under `[mcp.NAME]` in config.toml."
        notes = workspace_notes(call.engine.home, call.session.state.root)
        return CommandResult("\n\n".join([rows or none, *notes]))
    action, _, name = call.argument.partition(" ")
    if action not in _ACTIONS or not name:
        action, name = "", call.argument
    if (server := next((one for one in servers if name.strip() in (one.name, one.handle)), None)) is None:
        reason = f"there are {', '.join(one.name for one in servers) or 'none'}"
        raise BatonError(
            f"No MCP server {name!r}", reason, f"run `/mcp [{'|'.join(_ACTIONS)}] NAME`", "usage"
        )
    if not action:
        return CommandResult(_details(server))
    if action == "login":
        return await _log_in(call, server)
    if action == "logout":
        sign_ins.store(call.engine.home, server.settings.url, None)
    _restart(call, server)
    return CommandResult(f"{'Signed out of' if action == 'logout' else 'Restarting'} `{server.name}`.")


def _state(server: McpConnection) -> str:
    if server.problem or not server.settled.is_set():
        return f"failed: {server.problem}" if server.problem else "starting"
    counts = {"tool": server.tools, "prompt": server.prompts, "resource": server.resources}
    return ", ".join(["ready", *(plural(len(found), kind) for kind, found in counts.items() if found)])


def _details(server: McpConnection) -> str:
    kinds = {
        "Tools": [tool.spec.name for tool in server.tools],
        "Prompts": [f"/{name}" for name in server.prompts],
        "Resources": [f"@{server.handle}:{one.uri}" for one in server.resources],
    }
    rows = [f"`{server.name}`: {_state(server)}"]
    for kind, names in kinds.items():
        if names:
            more = f" and {len(names) - MOST_LISTED} more" if names[MOST_LISTED:] else ""
            rows.append(f"**{kind}**: {', '.join(f'`{name}`' for name in names[:MOST_LISTED])}{more}")
    return "\n\n".join(rows)


def _restart(call: CommandCall, server: McpConnection) -> None:
    server.retire()
    start_in_background(call.engine, call.session, call.surface)


async def _log_in(call: CommandCall, server: McpConnection) -> CommandResult:
    """Replies with the page to open. The rest happens in the background, and ends in a notice."""
    refuse_the_agent("sign in to a server")
    if not server.settings.url:
        raise BatonError(
            f"Cannot sign in to {server.name}", "it has no url", "give it its key in `env`", "usage"
        )
    oauth = await asyncio.to_thread(import_module, "acp_server.tools.mcp.oauth")  # slow to load
    page: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    network = call.engine.settings(call.session.state.root).network

    def show(address: str) -> None:
        if not page.done():
            page.set_result(address)

    async def finish() -> str:
        try:
            await oauth.sign_in(server.keeper, server.settings, network, show)
        except Exception as error:
            problem = shorten(in_words(error), 400)
            if page.done():
                call.session.stream(Notice(f"The sign-in to {server.name} failed: {problem}", "warning"))
            return problem
        if page.done():
            _restart(call, server)
            call.session.stream(Notice(f"Signed in to {server.name}."))
        return "it did not ask for a sign-in"

    task = call.engine.resources_of(call.session).get(SignInsUnderWay).start(finish())
    await asyncio.wait([page, task], timeout=60, return_when=asyncio.FIRST_COMPLETED)
    if not page.done():
        reason = "it did not answer" if task.cancel() else task.result()
        raise BatonError(
            f"Cannot sign in to {server.name}", reason, "check its `url` and `client_id`", "auth"
        )
    text = f"To sign in to `{server.name}`, open this in a browser on the computer that runs Baton:"
    return CommandResult(f"{text}\n\n<{page.result()}>", may_hold_secrets=True)
