"""What requests cost, and the budget of a turn."""

from msgspec.structs import replace

from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Notice
from acp_server.messages import ModelRef, Usage, dollars
from acp_server.models.prices import cost_of


async def priced(run: RunContext, usage: Usage, model: ModelRef | None = None) -> Usage:
    model = model or run.state.model
    assert model
    return replace(usage, cost=await cost_of(run.settings, model, usage))


def over_budget(run: RunContext) -> Notice | None:
    """Check the turn's budget.

    This is done between steps, so every call has its result and the next prompt can go on.
    """
    budget, spent = run.settings.agent, run.turn.spent
    if budget.budget_usd and (spent.cost or 0) >= budget.budget_usd:
        reached = f"{dollars(spent.cost or 0)} of its budget of {dollars(budget.budget_usd)}"
    elif budget.budget_tokens and spent.input + spent.output >= budget.budget_tokens:
        reached = f"{spent.input + spent.output:,} tokens of its budget of {budget.budget_tokens:,}"
    elif budget.budget_usd and run.turn.steps and spent.cost is None:
        advice = "Set the provider's `price`, or use `agent.budget_tokens` instead."
        return Notice(
            f"Stopped: no price is known for {run.state.model}, so the budget cannot be kept. {advice}",
            "warning",
        )
    else:
        return None
    return Notice(f"Stopped: this turn has used {reached}. Prompt again to go on.", "warning")
