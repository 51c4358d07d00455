"""/accept and /reject, for surfaces whose dialog was dismissed or that have none."""

from acp_server.agent.approvals.answering import Answer, answer, wait_until_applied
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.errors import BatonError


async def _answer(call: CommandCall, given: Answer) -> CommandResult:
    if not (waiting := call.session.state.waiting or call.session.state.open_reviews):
        raise BatonError("Nothing is waiting", "this session has no open approval", "carry on")
    review = waiting[0]
    items = await answer(call.engine, call.session, call.surface, review, given)
    await wait_until_applied(call.engine, call.session, call.surface, review, items)
    return CommandResult(f"{'Accepted' if given.accept else 'Rejected'}: {review.approval.title}")


async def accept(call: CommandCall) -> CommandResult:
    return await _answer(call, Answer(True, text=call.argument))


async def reject(call: CommandCall) -> CommandResult:
    return await _answer(call, Answer(False, reason=call.argument))
