"""The tool that hands research to a sub-agent: a child session that can only read."""

from collections.abc import Sequence

from msgspec import Struct

from acp_server import events as ev
from acp_server.agent.approvals.policy import tool_rule
from acp_server.agent.tools import subagents
from acp_server.agent.turn.run_context import RunContext
from acp_server.messages import Text
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe

_READING = ("read_file", "grep", "glob", "lookup", "shell", "web_fetch", "search_sessions")
PROMPT = "You research one question for another agent and change nothing. End with a full report, citing path:line."


class Research(Struct):
    """Have a read-only sub-agent study a broad question and report back, which spares your context. It
    knows only what you write here. Several run in parallel."""

    task: str


SPEC = describe("research", Research)


def reader(run: RunContext, names: Sequence[str], prompt: str, tools: Sequence[str] = _READING) -> ev.Role:
    """Only reading tools, each under the parent's own rule. With no rule, `shell` is left to plan mode."""
    parent, hidden = run.state.role, [name for name in names if name not in tools]
    rules: list[tuple[str, ev.Rule]] = [(name, "deny") for name in hidden]
    rules += ((name, rule) for name in tools if (rule := tool_rule(parent, name)))
    return ev.Role("sub-agent", prompt=prompt, tools=tuple(rules), commands=parent.commands if parent else ())


def tool(run: RunContext, names: Sequence[str]) -> Tool[Research]:
    """`names` are those of all built-in tools."""

    async def research(context: ToolContext, arguments: Research) -> ToolOutput:
        assert run.run_turn
        child, surface = subagents.new(run, arguments.task, reader(run, names, PROMPT), "plan")
        surface.draft = run.draft if run.sees_draft else None
        return await subagents.ask(
            run.engine, run.run_turn, child, surface, [Text(arguments.task)], context.show
        )

    return Tool(
        SPEC, Research, "think", lambda arguments: f"Research: {arguments.task}", research, parallel=True
    )
