"""The tool that hands research to a sub-agent: a child session that can only read."""

from collections.abc import Sequence

from msgspec import Struct

from acp_server import events as ev
from acp_server.agent.approvals.policy import tool_rule
from acp_server.agent.engine import Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.turn import prompts
from acp_server.agent.turn.run_context import RunContext
from acp_server.messages import Text
from acp_server.text import shorten
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe

_READING = ("read_file", "grep", "glob", "lookup", "shell", "web_fetch", "search_sessions")
PROMPT = "You research one question for another agent and change nothing. End with a full report, citing path:line."
_NOBODY = ev.Unattended(
    approve=False, reason="a sub-agent cannot ask for approval; say in your report what you need"
)


class Research(Struct):
    """Have a read-only sub-agent study a broad question and report back, which spares your context. It
    knows only what you write here. Several run in parallel."""

    task: str


SPEC = describe("research", Research)


def _role(parent: ev.Role | None, names: Sequence[str]) -> ev.Role:
    """Only reading tools, each under the parent's own rule. With no rule, `shell` is left to plan mode."""
    hidden = [name for name in names if name not in _READING]
    rules: list[tuple[str, ev.Rule]] = [(name, "deny") for name in hidden]
    rules += ((name, rule) for name in _READING if (rule := tool_rule(parent, name)))
    return ev.Role("sub-agent", prompt=PROMPT, tools=tuple(rules), commands=parent.commands if parent else ())


def tool(run: RunContext, names: Sequence[str]) -> Tool[Research]:
    """`names` are those of all built-in tools."""

    async def research(context: ToolContext, arguments: Research) -> ToolOutput:
        engine, state = run.engine, run.state
        assert state.model and run.run_turn
        child = lifecycle.new_session(engine, state.cwd, "tool", mode="plan", parent=run.session.id)
        child.hold(
            ev.RoleSet(_role(state.role, names)),
            ev.ModelSet(state.model),
            ev.DirectoriesSet(state.directories),
        )
        child.hold(ev.Titled(shorten(arguments.task, 60), "rule"))

        def show_progress(event: ev.Event) -> None:
            if isinstance(event, ev.Replied) and event.reply.calls:
                context.show("".join(f"{call.title}\n" for call in event.reply.calls))

        child.listeners.append(show_progress)
        surface = Surface("sub-agent", client=run.surface.client, environment=run.surface.environment)
        surface.draft = run.draft if run.sees_draft else None
        prompt = prompts.new_prompt(engine, surface, [Text(arguments.task)], unattended=_NOBODY)
        with engine.using(child):
            ended = await run.run_turn(engine, child, surface, prompt)
        stopped = "" if ended.stop == "completed" else f"\n[The sub-agent stopped early: {ended.stop}]"
        return ToolOutput(
            (child.state.answer[:LONGEST_RESULT] or "(no report)") + stopped,
            failed=bool(stopped),
            events=(ev.Spent(child.state.spent, by_subagent=True),),
        )

    return Tool(
        SPEC, Research, "think", lambda arguments: f"Research: {arguments.task}", research, parallel=True
    )
