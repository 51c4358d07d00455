"""/new, /reset, /resume and /fork: commands after which the surface shows another session."""

from acp_server import events as ev
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.store import log, sessions
from acp_server.text import shorten

_CONVERSATION = (
    *("instructed", "turn_started", "steered", "replied", "tool_ended", "turn_ended"),
    *("planned", "noted", "compacted", "rewound", "imported"),
)


async def _beside(call: CommandCall, *, alike: bool, parent: str = "") -> Session:
    state = call.session.state
    source = call.surface.source or state.source
    session = lifecycle.new_session(call.engine, state.root, source, parent=parent)
    session.hold(ev.DirectoriesSet(state.directories))
    if alike:
        lifecycle.copy_settings(session, call.session)
    if call.argument:
        await lifecycle.set_title(session, call.argument)
    return session


async def new(call: CommandCall) -> CommandResult:
    return CommandResult("Started a new session.", await _beside(call, alike=False))


async def reset(call: CommandCall) -> CommandResult:
    return CommandResult("Started afresh.", await _beside(call, alike=True))


async def resume(call: CommandCall) -> CommandResult:
    engine, state = call.engine, call.session.state
    if call.argument:
        session = await lifecycle.find(engine, call.argument, state.root)
        return CommandResult(f"Resumed {session.state.title or session.id}.", session)
    rows = await engine.store.read(
        sessions.recent, limit=15, sources=ev.INTERACTIVE, workspace=state.workspace
    )
    listed = "\n".join(f"- `{row.latest_id}` {row.title or shorten(row.preview, 60)}" for row in rows)
    return CommandResult(
        f"{listed}\n\nGo on with `/resume ID` or `/resume TITLE`." if rows else "No sessions here yet."
    )


async def fork(call: CommandCall) -> CommandResult:
    """The copy has the conversation and the draft. Approvals, and what /undo can take back, stay with the original."""
    original = call.session
    if not original.stored or original.state.turn:
        reason = "a turn is unfinished" if original.stored else "the session has no prompt yet"
        raise BatonError("Cannot fork now", reason, "fork once a turn has ended")
    copy = await _beside(call, alike=True, parent=original.id)
    events: list[ev.Event] = []
    for _, _, event in await original.store.read(
        log.history, original.id, last=original.cursor, kinds=_CONVERSATION
    ):
        if isinstance(event, ev.ToolEnded):
            event = ev.ToolEnded(event.result)
        elif isinstance(event, ev.Compacted):
            event = ev.Compacted(sessions.new_id(copy.state.source), event.summary, event.kept)
        events.append(event)
    if original.state.title and not call.argument:
        events.append(ev.Titled(original.state.title, "rule"))
    texts = {}
    if (draft := original.state.draft).files or draft.aside:
        events.append(draft.restated())
        texts = {one.digest: await original.text(one.digest) for one in draft.contents() if one.digest}
    await copy.append(*events, texts=texts)
    return CommandResult(f"Forked. The original is `{original.id}`.", copy)
