"""/help and /status."""

from acp_server.agent.commands import CommandCall, CommandResult, available
from acp_server.models.providers import context_window
from acp_server.store import sessions
from acp_server.text import plural


async def show_help(call: CommandCall) -> CommandResult:
    commands, problems = available(call.engine, call.session)
    rows = [f"- `{f'/{command.name} {command.hint}'.strip()}`: {command.description}" for command in commands]
    return CommandResult("\n\n".join(["\n".join(rows), *problems]))


async def status(call: CommandCall) -> CommandResult:
    engine, session, state = call.engine, call.session, call.session.state
    row = await engine.store.read(sessions.get, session.id) if session.stored else None
    window = state.window or (
        context_window(engine.home, engine.settings(state.root), state.model) if state.model else 0
    )
    facts = {
        "Session": f"`{row.latest_id}`" if row else "saved from its first prompt on",
        "Title": state.title,
        "Folder": f"`{state.root}`",
        "Also in": ", ".join(f"`{folder}`" for folder in state.directories),
        "Model": f"`{state.model}`" if state.model else "none; run `baton setup`",
        "Mode": state.mode,
        "Role": state.role and state.role.name,
        "Context": window and f"{state.used:,} of {window:,} tokens ({state.used / window:.0%})",
        "Used in all": state.spent.input and str(state.spent),
        "Waiting": "; ".join(review.approval.title for review in state.waiting),
        "Draft": state.draft.files and f"changes to {plural(len(state.draft.files), 'file')}; see `/draft`",
        "Queued prompts": len(state.queue),
    }
    return CommandResult("\n".join(f"- **{name}**: {value}" for name, value in facts.items() if value))
