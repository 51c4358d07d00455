"""The tool that hands a part of the work to a sub-agent, which edits and tests in a draft of its own."""

from msgspec import Struct

from acp_server.agent.turn.run_context import RunContext
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe


class Delegate(Struct):
    """Have a sub-agent edit and test one independent part of the work. It starts from your draft, knows only what
    you write here, and its changes are merged into yours. Several run in parallel; give each its own files."""

    task: str


SPEC = describe("delegate", Delegate)


def tool(run: RunContext) -> Tool[Delegate]:
    async def delegate(context: ToolContext, arguments: Delegate) -> ToolOutput:
        from acp_server.agent.tasks.delegation import hand_over

        return await hand_over(run, arguments.task, context.show)

    return Tool(SPEC, Delegate, "think", lambda given: f"Delegate: {given.task}", delegate, parallel=True)
