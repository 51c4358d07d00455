"""Starting, taking over and closing a turn. Everything here runs under the session's turn lock."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any

from acp_server import events as ev
from acp_server.agent.approvals.proposing import fail_unfinished, review_of
from acp_server.agent.context import system_prompt
from acp_server.agent.context.orientation import Orientation
from acp_server.agent.session import lifecycle, root_checks, titles, upkeep
from acp_server.agent.session.state import Review
from acp_server.agent.tasks.alerting import Alerter
from acp_server.agent.tools import delegate
from acp_server.agent.turn import current_models, handover
from acp_server.agent.turn.arguments import failure
from acp_server.agent.turn.loop import work
from acp_server.agent.turn.prompts import orphaned_prompts
from acp_server.agent.turn.run_context import RunContext as RunContext
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError, explained
from acp_server.events import Event, Stop, TurnEnded
from acp_server.messages import LOOKUP_KINDS, Reply, ToolCall
from acp_server.workspace.files import in_place

_PROCESS_ENDED = "its process ended"
_MOVED = "This turn was moved to another process. Background jobs were not. Go on from where you stopped."


async def start(run: RunContext, prompt: ev.Prompt) -> TurnEnded:
    """Run a new turn to its end, after closing any that was left unfinished."""
    session, state = run.session, run.state
    await session.catch_up()
    if state.turn and prompt.id in state.turn.joined:  # steered in just as its holder died
        return await close_abandoned(run, _PROCESS_ENDED) or TurnEnded(prompt.id, "interrupted")
    root_checks.check_root(session, prompt.cwd)
    orientation = None if session.stored else Orientation(run, prompt.cwd or state.root)
    events: list[Event] = [] if state.model else [ev.ModelSet(lifecycle.first_model(run.engine, session))]
    events += system_prompt.instruct(run)
    in_place.recover(run.engine.home)  # before a command or a search can see a half-written file
    await close_abandoned(run, "a new prompt came")
    events += orphaned_prompts(run.engine, session)
    if state.landings:
        from acp_server.agent.edits.later_changes import tell_of_changes

        await tell_of_changes(run, state.landings, let_go=True)

    async def begin_and_work() -> Stop:
        await session.append(*events, ev.TurnStarted(prompt))
        lifecycle.show_store_warning(run.engine, session)
        run.engine.follow_others()
        if run.surface.admit:
            await run.surface.admit(session)
        return await work(run, orientation)

    return await _drive(run, begin_and_work())


async def close_abandoned(run: RunContext, why: str) -> TurnEnded | None:
    """Close a turn that nobody runs, withdrawing what it waited on."""
    if any(review.approval.purpose for review in run.state.reviews.values()):
        from acp_server.agent.approvals import standalone

        await standalone.withdraw(run, why)
    if not run.state.turn:
        return None
    await _apply_accepted_edits(run)
    why = why if _is_parked(run) else handover.why_it_died(run.session)
    return await uninterrupted(_close(run, "interrupted", why))


async def take_over(run: RunContext, *, resume: bool) -> None:
    """Deal with what the last holder of the lock left. Without `resume`, a parked turn stays parked."""
    await run.session.catch_up()
    if run.state.is_unsettled:
        from acp_server.agent.approvals import standalone

        await standalone.settle(run)
    turn = run.state.turn
    if turn is None:
        return
    await _apply_accepted_edits(run)  # first, as it may wait on an editor and a cancel may come meanwhile
    if turn.cancel_asked:
        await uninterrupted(_close(run, "cancelled", "the turn was cancelled"))
    elif heir := handover.promised_to(run.session):
        if heir == run.surface.id:
            await _drive(run, _inherit(run))
    elif not _is_parked(run):
        if (
            resume
            and handover.takes_over_after_kill(run.session, run.surface)
            and os.path.isdir(run.state.cwd)
        ):
            await _drive(run, _rescue(run))
        elif resume or not handover.is_followed(run.session):  # a follower is about to deal with it
            await close_abandoned(run, _PROCESS_ENDED)
    elif resume and not run.state.waiting and os.path.isdir(run.state.cwd):
        await _drive(run, work(run))


async def _inherit(run: RunContext) -> Stop:
    """Go on with a turn that its holder promised to this surface."""
    if not _is_parked(run):  # its last holder may have died before it let go
        await run.session.append(*await _wind_up(run, _PROCESS_ENDED), ev.Noted(_MOVED))
    if run.surface.in_background:
        await run.session.append(ev.Notice("The turn goes on in the background."))
    else:
        said = f"The process that ran this turn has left it, so it goes on in {run.surface.name}."
        await run.session.append(ev.TurnMoved("window"), ev.Notice(said))
    if run.surface.admit:
        await run.surface.admit(run.session)
    return await work(run)


async def _rescue(run: RunContext) -> Stop:
    """Go on with a turn whose process was killed. The kill is counted first, as what follows may kill this one."""
    await run.session.append(ev.TurnMoved("window", kills=handover.kills_survived(run.session) + 1))
    in_place.recover(run.engine.home)
    said = ev.Notice(f"The process that ran this turn has ended, so it goes on in {run.surface.name}.")
    await run.session.append(*await _wind_up(run, _PROCESS_ENDED), said, ev.Noted(_MOVED))
    if run.state.is_drafting:
        from acp_server.agent.draft.ending import tell_of_lost_writes

        await tell_of_lost_writes(run)
    return await work(run)


async def _let_go(run: RunContext, heir: str) -> None:
    """Leave the turn unfinished, in a state from which `heir` can go on."""
    if _is_parked(run):
        await run.checkpointer.close()
    else:
        await run.session.append(*await _wind_up(run, "the turn moved to another process"))
    if run.state.is_drafting:
        from acp_server.agent.draft.ending import free_overlay

        await free_overlay(run)
    await run.session.append(ev.TurnMoved("released", heir))


def _is_wanted_now(run: RunContext) -> bool:
    """Another process has asked for the turn, and no call is under way."""
    turn = run.state.turn
    if not (turn and turn.moved and turn.moved.to == "wanted" and turn.moved.heir != run.surface.id):
        return False
    at_rest = not turn.open_calls or (run.state.waiting and _is_parked(run))
    return bool(at_rest and handover.promised_to(run.session))


def _is_parked(run: RunContext) -> bool:
    """Whether the turn stopped at a question to the user, with nothing unrepeatable under way."""
    reviews = [
        r for r in (*run.state.reviews.values(), *run.turn.draft_reviews.values()) if _has_open_call(run, r)
    ]
    reads = {call.id for call in run.turn.open_calls.values() if call.kind in LOOKUP_KINDS}
    once_only = (r for r in reviews if not r.changes_files and not reads.issuperset(r.approval.calls))
    return any(r.asked for r in reviews) and not any(r.begun for r in once_only)


def _has_open_call(run: RunContext, review: Review) -> bool:
    return not run.turn.open_calls.keys().isdisjoint(review.approval.calls)


async def _apply_accepted_edits(run: RunContext) -> None:
    for review in list(run.state.reviews.values()):
        if review.changes_files and review.unfinished and not review.approval.purpose:
            from acp_server.agent.edits.applying import apply_accepted

            await apply_accepted(run, review)
    await run.checkpointer.close()


async def _drive(run: RunContext, steps: Coroutine[Any, Any, Stop]) -> TurnEnded:
    """Run `steps` as the session's turn, heeding what other surfaces ask, and close the turn however it ends."""
    session, state = run.session, run.state
    task = session.running = asyncio.current_task()

    settling: list[asyncio.Task[None]] = []

    def obey(event: Event) -> None:
        is_cancelled = isinstance(event, ev.CancelAsked) and state.turn and state.turn.cancel_asked
        if task and (is_cancelled or (not task.cancelling() and _is_wanted_now(run))):
            task.cancel()
        elif isinstance(event, ev.Decided | ev.Revised) and event.by != "baton" and state.to_settle:
            from acp_server.agent.approvals import standalone

            # A draft's hunks can be answered while the agent goes on.
            settling.append(run.engine.tasks.start(standalone.settle(run)))

    alerter = Alerter(run)
    session.listeners += (obey, alerter.hear)
    try:
        try:
            stop = await steps
        except asyncio.CancelledError:
            if not state.turn:
                raise
            if left := await _leave(run):
                return left
            stop = "cancelled"
        except Exception as error:
            problem = explained(error)
            if state.turn:
                await uninterrupted(_close(run, "error", "the turn failed", problem))
            raise problem from problem.__cause__
        # The turn is as good as over, so a cancel that comes now has nothing left to stop.
        ended = await uninterrupted(_close(run, stop, "the turn was stopped"), then_cancel=False)
        if stop == "completed":
            titles.write_in_background(run)
            current_models.renew_in_background(run)
        upkeep.after_turn(run.engine, state.root)
        return ended
    finally:
        session.listeners.remove(obey)
        session.listeners.remove(alerter.hear)
        alerter.stop()
        if settling:  # it must end before the lock is free
            await uninterrupted(asyncio.wait(settling), then_cancel=False)
        session.running = None
        session.changed.fire()


async def _leave(run: RunContext) -> TurnEnded | None:
    """Park, hand over or close a turn that was stopped because this surface lets go of it. None if it was not."""
    is_leaving = run.surface.leaving and not run.turn.cancel_asked
    unfinished = TurnEnded(run.turn.prompt.id, "interrupted")
    if is_leaving and run.state.waiting:
        await uninterrupted(run.checkpointer.close())
        return unfinished
    if heir := handover.heir_of(run.session, run.surface):
        await uninterrupted(_let_go(run, heir), then_cancel=False)
        return unfinished
    if is_leaving and not run.turn.prompt.unattended:
        why = handover.why_it_left(run.session, run.surface)
        return await uninterrupted(_close(run, "interrupted", why), then_cancel=False)
    return None


async def _close(run: RunContext, stop: Stop, why: str, error: BatonError | None = None) -> TurnEnded:
    session, state = run.session, run.state
    events = await _wind_up(run, why)
    if (state.is_drafting or state.draft_review) and not run.surface.draft:
        from acp_server.agent.draft.ending import offer_at_end

        await session.append(*events)
        events = await offer_at_end(run)
    if error:
        ended = TurnEnded(run.turn.prompt.id, stop, error.summary, error.reason, error.next)
    else:
        ended = TurnEnded(run.turn.prompt.id, stop, reason=why if stop == "interrupted" else "")
    await session.append(*events, ended)
    return ended


async def _wind_up(run: RunContext, why: str) -> list[Event]:
    """Withdraw the turn's open questions, and settle what was under way.

    Returns the events that make the next request valid: a result for every call, and the reply so far.
    """
    session, state = run.session, run.state
    session.flush()
    own = [review for review in state.reviews.values() if not review.approval.purpose]
    if withdrawn := [
        ev.Decided(r.approval.id, tuple(r.undecided), "withdrawn", "baton", why) for r in own if r.undecided
    ]:
        await session.append(*withdrawn)
    for review in own:
        await fail_unfinished(run, review, why)
        if review.changes_files and _has_open_call(run, review):
            from acp_server.agent.edits.reporting import report

            await report(run, review)
    await run.checkpointer.close()
    delegated = [call.id for call in run.turn.open_calls.values() if call.name == delegate.SPEC.name]
    if delegated:
        from acp_server.agent.tasks.delegation import merge_abandoned

        if not await merge_abandoned(run, lambda theirs: close_abandoned(theirs, why)):
            delegated = []
    events: list[Event] = [
        failure(call, _why_no_result(run, call, why, has_begun=call.id in delegated))
        for call in run.turn.open_calls.values()
    ]
    if state.said or state.thought:
        events.append(ev.Replied(Reply("".join(state.said), "".join(state.thought))))
    return events


def _why_no_result(run: RunContext, call: ToolCall, why: str, *, has_begun: bool) -> str:
    review = review_of(run, call.id)
    output = run.state.output.get(call.id)
    if has_begun or output or (review and review.begun):
        warning = f"Started, but {why} before it ended; it may have had effects."
        return f"{warning}\n{output}" if output else warning
    unanswered = review and review.decisions[0].verdict == "withdrawn"
    return f"Not run: {why} {'before the user answered' if unanswered else 'first'}."
