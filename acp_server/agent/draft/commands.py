"""Running commands during a draft. A command either sees the draft, or waits until the draft has been reviewed."""

from collections.abc import Awaitable, Callable

from acp_server import events as ev
from acp_server.agent.approvals import standalone
from acp_server.agent.draft import checks
from acp_server.agent.turn.run_context import RunContext
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.tools.tool import ToolOutput


async def run_in_overlay(
    run: RunContext, command: str, work: Callable[[], Awaitable[ToolOutput]], *, is_check: bool
) -> ToolOutput:
    await run.sync_draft(for_command=True)
    before = checks.fingerprint(run.state.draft)
    try:
        output = await work()
    finally:  # what a cancelled command wrote belongs to the draft too
        await uninterrupted(run.sync_draft())
    if is_check and run.state.draft.files:
        check = checks.ran(command, output.exit_code, before, checks.fingerprint(run.state.draft))
        await run.session.append(ev.Drafted(len(run.state.draft.files), checks=(check,)))
    return output


async def review_first(run: RunContext, call: str) -> None:
    """Have the draft reviewed before a command runs on the real folder.

    Raises, for the model, unless all is accepted.
    """
    if run.surface.draft:
        if run.draft.record.paths():
            raise BatonError("Not run: commands cannot see the draft here", next="use the file tools")
        return
    review = run.turn.draft_reviews.get(call)
    if review is None and run.state.draft.files:
        review = await standalone.offer_draft(run, calls=(call,))
    if review is None:
        return
    while review.approval.id in run.state.reviews and not (review.kept and not run.state.to_settle):
        seen = run.session.changed.count
        await standalone.settle(run)
        if review.undecided and not review.kept:
            await run.session.changed.wait(since=seen)
    if run.state.draft.files:
        reason = "it would not see your draft, which has not been accepted"
        raise BatonError("Not run", reason, "finish without it, and say what is left to run")
    if len(review.results) < len(review.approval.items) or any(
        f.result != "done" for f in review.results.values()
    ):
        raise BatonError("Not run", "not all of your draft was accepted", "read the note, and decide again")
