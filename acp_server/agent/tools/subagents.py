"""Child sessions, which know only what they are told and can ask the user nothing."""

from collections.abc import Callable, Sequence

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.turn import prompts
from acp_server.agent.turn.run_context import RunContext, RunTurn
from acp_server.messages import Block
from acp_server.text import shorten
from acp_server.tools.tool import LONGEST_RESULT, ToolOutput

_NOBODY = ev.Unattended(
    approve=False, reason="a sub-agent cannot ask for approval; say in your report what you need"
)


def new(run: RunContext, title: str, role: ev.Role, mode: ev.Mode) -> tuple[Session, Surface]:
    state = run.state
    child = lifecycle.new_session(run.engine, state.cwd, "tool", mode=mode, parent=run.session.id)
    child.hold(ev.RoleSet(role), *([ev.ModelSet(state.model)] if state.model else []))
    child.hold(ev.DirectoriesSet(state.directories), ev.Titled(shorten(title, 60), "rule"))
    return child, Surface("sub-agent", client=run.surface.client, environment=run.surface.environment)


async def ask(
    engine: Engine,
    run_turn: RunTurn,
    child: Session,
    surface: Surface,
    content: Sequence[Block],
    show: Callable[[str], None] = lambda _: None,
) -> ToolOutput:
    """Run a sub-agent and return its report. `show` gets the title of each call that it makes."""

    def show_progress(event: ev.Event) -> None:
        if isinstance(event, ev.Replied) and event.reply.calls:
            show("".join(f"{call.title}\n" for call in event.reply.calls))

    child.listeners.append(show_progress)
    prompt = prompts.new_prompt(engine, surface, content, unattended=_NOBODY)
    with engine.using(child):
        ended = await run_turn(engine, child, surface, prompt)
    stopped = "" if ended.stop == "completed" else f"\n[The sub-agent stopped early: {ended.stop}]"
    return ToolOutput(
        (child.state.answer[:LONGEST_RESULT] or "(no report)") + stopped,
        failed=bool(stopped),
        events=(ev.Spent(child.state.spent, by_subagent=True),),
    )
