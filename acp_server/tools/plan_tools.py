"""The plan list that the user follows, and putting a finished plan up for approval."""

from msgspec import Struct

from acp_server.events import ModeSet, Planned, Step
from acp_server.plans import Use
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput, describe


class UpdatePlan(Struct):
    """Show the user your to-do list for work of several steps. Send the whole list each time."""

    steps: tuple[Step, ...]


class ProposePlan(Struct):
    """Only in plan mode: put your finished plan, in Markdown, to the user. Approval ends plan mode."""

    plan: str


async def _update(_: ToolContext, arguments: UpdatePlan) -> ToolOutput:
    return ToolOutput("Plan updated.", events=(Planned(arguments.steps),))


async def _approved(_: ToolContext, __: ProposePlan) -> ToolOutput:
    return ToolOutput(
        "The user approved the plan, and plan mode is off. Carry it out.", events=(ModeSet("ask"),)
    )


UPDATE = Tool(describe("update_plan", UpdatePlan), UpdatePlan, "think", lambda _: "Update the plan", _update)
PROPOSE = Tool(
    describe("propose_plan", ProposePlan),
    ProposePlan,
    "switch_mode",
    title=lambda _: "Propose a plan",
    need=lambda _, arguments: Need(
        "plan",
        "Start work on this plan",
        arguments.plan,
        (Use("propose_plan", arguments.plan),),
        always_ask=True,
    ),
    run=_approved,
)
