"""/accept, /reject and /draft, for surfaces whose dialog was dismissed or that have none."""

from acp_server.agent.approvals import standalone
from acp_server.agent.approvals.answering import Answer, answer, wait_until_applied
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.session.between_turns import between_turns
from acp_server.errors import BatonError


async def _answer(call: CommandCall, given: Answer) -> CommandResult:
    state = call.session.state
    if state.is_unsettled and not (state.turn or state.open_reviews):  # as just after a fork or an import
        async with between_turns(call.engine, call.session, call.surface, "answer") as run:
            await standalone.settle(run)
    if not (waiting := state.waiting or state.open_reviews):
        raise BatonError("Nothing is waiting", "this session has no open approval", "carry on")
    review = waiting[0]
    items = await answer(call.engine, call.session, call.surface, review, given)
    await wait_until_applied(call.engine, call.session, call.surface, review, items)
    return CommandResult(f"{'Accepted' if given.accept else 'Rejected'}: {review.approval.title}")


async def accept(call: CommandCall) -> CommandResult:
    return await _answer(call, Answer(True, text=call.argument))


async def reject(call: CommandCall) -> CommandResult:
    return await _answer(call, Answer(False, reason=call.argument))


async def draft(call: CommandCall) -> CommandResult:
    """Offer the draft anew, against the user's files as they are now, so that every surface asks again."""
    state = call.session.state
    if not (state.draft.files or state.draft_review):
        return CommandResult("This session has no draft. After `/mode draft`, the agent works in one.")
    async with between_turns(call.engine, call.session, call.surface, "review the draft") as run:
        if state.turn:
            raise BatonError("Cannot review the draft now", "a turn is unfinished", "answer it, or cancel it")
        await standalone.withdraw(run, "the draft is offered again", drafts=True)
        review = await standalone.offer_draft(run)
    return CommandResult(review=review) if review else CommandResult("Nothing is left of the draft.")
