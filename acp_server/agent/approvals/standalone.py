"""Approvals that no tool call raised, such as an undo. They wait outside any turn, and are settled here."""

from acp_server import events as ev
from acp_server.agent.edits.applying import apply_accepted
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.undo.offer import conclusion


async def settle(run: RunContext) -> None:
    """Land what was accepted, and conclude each approval that has no item left."""
    while reviews := run.state.to_settle:
        review = reviews[0]
        await apply_accepted(run, review)
        if not (review.undecided or review.unfinished):
            assert review.approval.purpose
            closing = conclusion(run, review, review.approval.purpose)
            await run.session.append(*closing, ev.Settled(review.approval.id))


async def withdraw(run: RunContext, why: str) -> None:
    for review in run.state.waiting:
        if review.approval.purpose:
            undecided = tuple(review.undecided)
            await run.session.append(ev.Decided(review.approval.id, undecided, "withdrawn", "baton", why))
    await settle(run)
