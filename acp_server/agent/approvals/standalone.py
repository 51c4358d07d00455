"""Approvals that no tool call raised: an undo, and a draft's review. They can wait outside any turn."""

import asyncio
import os
from collections.abc import Sequence

from acp_server import events as ev
from acp_server.agent.approvals.proposing import fail_unfinished
from acp_server.agent.draft import answers
from acp_server.agent.draft import review as draft_review
from acp_server.agent.edits.applying import apply_accepted
from acp_server.agent.edits.users_versions import differences
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.concurrency import uninterrupted
from acp_server.plans import DraftReview

_CANCEL_CHECK_SECONDS = 0.5


async def settle(run: RunContext) -> None:
    """Apply what was accepted, and conclude each approval that has no item left."""
    async with run.draft.lock:
        await _settle(run)
    state = run.state
    if state.is_unsettled and not state.turn and os.path.isdir(state.root):
        # What is left could not be written, or came with a fork or an import; nobody is waiting to be asked.
        await offer_draft(run, ask=False)


async def _settle(run: RunContext) -> None:
    while reviews := run.state.to_settle:
        review, purpose = reviews[0], reviews[0].approval.purpose
        await _apply_unless_cancelled(run, review)
        await answers.take_in(run, review)
        if review.undecided or review.unfinished or review.is_ahead_of_draft:
            continue
        if isinstance(purpose, DraftReview):
            closing = answers.conclusion(review, purpose)
        else:
            from acp_server.agent.undo.offer import conclusion

            assert purpose
            closing = conclusion(run, review, purpose)
            edited = await differences(run, review, review.results) if purpose.walk else []
            closing += (ev.Noted(one.account) for one in edited)
        await run.session.append(*closing, ev.Settled(review.approval.id))


async def _apply_unless_cancelled(run: RunContext, review: Review) -> None:
    """A turn needs the draft's lock to end, so once it is cancelled a frozen editor is not waited for."""
    if not (turn := run.session.running) or not review.unfinished:
        return await apply_accepted(run, review)
    landing = asyncio.create_task(apply_accepted(run, review))
    try:
        cancelled = False
        while not (landing.done() or (cancelled and turn.cancelling())):
            cancelled = bool(turn.cancelling())  # one more wait, so that a healthy editor can finish
            await asyncio.wait([landing], timeout=_CANCEL_CHECK_SECONDS)
    finally:
        if landing.cancel():
            await uninterrupted(asyncio.wait([landing]))
    if not landing.cancelled():
        return landing.result()
    return await fail_unfinished(run, review, "the turn was stopped")


async def withdraw(run: RunContext, why: str, *, drafts: bool = False) -> None:
    """Withdraw the standalone approvals. A draft's review stays, unless `drafts` is set."""
    async with run.draft.lock:
        await _withdraw(run, [r for r in run.state.open_reviews if drafts or not r.approval.is_draft], why)


async def _withdraw(run: RunContext, reviews: Sequence[Review], why: str) -> None:
    for review in (review for review in reviews if review.approval.purpose):
        await run.session.append(
            ev.Decided(review.approval.id, tuple(review.undecided), "withdrawn", "baton", why)
        )
    await _settle(run)


async def offer_draft(run: RunContext, *, calls: Sequence[str] = (), ask: bool = True) -> Review | None:
    """Put the draft's net change up for review, in place of an earlier offer that no longer shows it."""
    async with run.draft.lock:
        await _settle(run)
        approval, texts = await draft_review.build(run, calls)
        old = run.state.draft_review
        if old and (calls or approval is None or not draft_review.is_still_true(old, approval)):
            await _withdraw(run, [old], "the draft has changed")
            if old.taken_in:  # it may have been answered at the last moment
                approval, texts = await draft_review.build(run, calls)
        if approval and not run.state.draft_review:
            review = Review(approval, asked=True)
            at_once = draft_review.unattended_answer(run, review) if ask else [ev.Kept(approval.id)]
            await run.session.append(ev.Proposed(approval), *at_once, texts=texts)
        elif old and approval and (at_once := draft_review.unattended_answer(run, old)):
            await run.session.append(*at_once)
        elif run.state.draft.files and not approval:  # nothing of it can be offered
            await run.session.append(ev.Drafted(0, dropped=tuple(run.state.draft.files)))
        offered = run.state.draft_review
        await _settle(run)
    return offered
