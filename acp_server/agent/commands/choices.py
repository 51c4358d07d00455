"""/model, /mode, /role, /title and /trust."""

from collections.abc import Iterable

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.context import roles
from acp_server.agent.session import lifecycle
from acp_server.config import NEED_TRUST, set_trust, workspace_files, workspace_notes
from acp_server.errors import BatonError
from acp_server.events import MODES
from acp_server.models.providers import model_choices


def _menu(choices: Iterable[tuple[str, str]], current: object) -> CommandResult:
    rows = (
        f"- `{name}`{' (current)' if name == current else ''}{f': {about}' if about else ''}"
        for name, about in choices
    )
    return CommandResult("\n".join(rows) or "There are none. Run `baton setup`.")


async def model(call: CommandCall) -> CommandResult:
    engine, state = call.engine, call.session.state
    if not call.argument:
        choices = model_choices(engine.home, engine.settings(state.root), state.model)
        return _menu(((str(choice), "") for choice in choices), str(state.model))
    await lifecycle.set_model(engine, call.session, call.argument)
    return CommandResult(f"The model is now `{state.model}`.")


async def mode(call: CommandCall) -> CommandResult:
    state = call.session.state
    if not call.argument:
        return _menu(MODES.items(), state.mode)
    await lifecycle.set_mode(call.session, call.argument.lower())
    return CommandResult(f"The mode is now `{state.mode}`. {MODES[state.mode]}.")


async def role(call: CommandCall) -> CommandResult:
    home, state = call.engine.home, call.session.state
    if not call.argument:
        return _menu(((name, "") for name in roles.files(home)), state.role and state.role.name)
    chosen = roles.load(home, call.argument)
    await lifecycle.set_role(call.engine, call.session, chosen)
    return CommandResult(f"The role is now `{chosen.name}`.")


async def title(call: CommandCall) -> CommandResult:
    if call.argument:
        await lifecycle.set_title(call.session, call.argument)
    current = call.session.state.title
    return CommandResult(f"Title: {current}" if current else "This session has no title yet.")


async def trust(call: CommandCall) -> CommandResult:
    refuse_the_agent("trust a workspace")
    if call.argument.lower() not in ("", "yes", "no", "off"):
        advice = "run `/trust`, or `/trust no` to take it back"
        raise BatonError(f"Cannot use {call.argument!r}", "nothing was trusted", advice, "usage")
    trusted = call.argument.lower() in ("", "yes")
    root = call.session.state.root
    home = call.engine.home
    names = workspace_files(home, root)
    if trusted and not names:
        raise BatonError("Nothing to trust", f"{root} has no {' or '.join(NEED_TRUST)}", "carry on")
    set_trust(home, root, trusted)
    if not trusted:
        return CommandResult("\n".join(f"`{name}` is ignored." for name in names or NEED_TRUST[:1]))
    lifecycle.start_servers(call.engine, call.session, call.surface)
    rows = [f"`{name}` is trusted until it changes." for name in names]
    return CommandResult("\n\n".join([*rows, *workspace_notes(home, root)]))
