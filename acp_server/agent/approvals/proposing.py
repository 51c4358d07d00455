"""Recording what a call wants, together with the ruling where nobody needs to be asked."""

import os
from collections.abc import Mapping, Sequence

from acp_server.agent.approvals.policy import Ruling
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Decided, Event, Finished, Proposed
from acp_server.plans import Approval, Edit, Verdict, is_conflict
from acp_server.tools.tool import Need

CONFLICT = "those lines were changed meanwhile, and that text stays"


async def propose(
    run: RunContext,
    calls: Sequence[str],
    need: Need,
    ruling: Ruling,
    conflicts: Sequence[Edit] = (),
    texts: Mapping[str, str] | None = None,
) -> Review:
    """Record an approval.

    `conflicts` that the user is not offered are included, already settled, so that the audit trail has them.
    """
    items = (*need.items, *conflicts)
    approval = Approval(
        os.urandom(4).hex(),
        need.kind,
        need.title,
        need.risk,
        need.summary,
        tuple(calls),
        items,
        need.guarded,
        need.grants,
        need.warnings,
        drafted=need.drafted,
        unread=need.unread,
        errors=need.errors,
        remarks=need.remarks,
    )
    offered, lost = tuple(range(len(need.items))), tuple(range(len(need.items), len(items)))
    events: list[Event] = [Proposed(approval, asked=ruling.rule == "ask")]
    if lost:
        events += (
            Decided(approval.id, lost, "withdrawn", "baton", CONFLICT),
            Finished(approval.id, lost, "conflict", CONFLICT),
        )
    if offered and ruling.rule != "ask":
        verdict: Verdict = "accepted" if ruling.rule == "allow" else "rejected"
        events.append(Decided(approval.id, offered, verdict, ruling.by, ruling.reason, drafted=need.drafted))
    await run.session.append(*events, texts=texts)
    return run.state.reviews[approval.id]


def review_of(run: RunContext, call: str) -> Review | None:
    """The review of the call's own approval, and not of a question that came before it."""
    own = (
        r
        for r in reversed(run.state.reviews.values())
        if not r.approval.purpose and r.approval.kind != "unsaved"
    )
    return next((review for review in own if call in review.approval.calls), None)


def refusal(review: Review, number: int) -> str:
    """Why an item was not carried out, for the model."""
    decision = review.decisions[number]
    reason = f": {decision.reason}" if decision.reason else ""
    if decision.verdict == "withdrawn":
        return f"withdrawn before the user answered{reason}"
    if review.asked and is_conflict(review.approval.items[number]):
        return f"the user changed those lines meanwhile, and kept their text{reason}"
    return f"rejected by the user{reason}" if review.asked else f"refused by {decision.by}{reason}"


async def fail_unfinished(run: RunContext, review: Review, why: str) -> None:
    """Give a result to the accepted items that will not be carried out now."""
    name = review.approval.id
    if begun := tuple(number for number in review.unfinished if number in review.begun):
        await run.session.append(Finished(name, begun, "unknown", f"{why} while it was under way"))
    if review.unfinished:
        await run.session.append(Finished(name, tuple(review.unfinished), "failed", f"{why} first"))
