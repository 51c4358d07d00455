"""The queue of prompts: they take the session's lock in order, and every turn is closed by some process."""

import asyncio
from contextlib import ExitStack

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.turn import handover
from acp_server.concurrency import uninterrupted
from acp_server.events import Event, Prompt, TurnEnded
from acp_server.store.locks import Lock

# A lock rings no doorbell when it is freed, or when its holder dies.
NEXT_IN_LINE_SECONDS, HOLDER_CHECK_SECONDS = 0.01, 0.25


def submit(
    engine: Engine,
    session: Session,
    surface: Surface,
    prompt: Prompt,
    *,
    steer: bool = False,
    wait: bool = False,
) -> asyncio.Task[TurnEnded]:
    """Run a prompt when its place comes or, to `steer`, at the running turn's next step.

    With `wait`, its place comes only after an unfinished turn, even one that is parked.
    Cancelling the task cancels the prompt, queued or running, and its result then says so. A failure
    is raised as a BatonError, and followers get it in `TurnEnded`.
    """
    return engine.tasks.start(_submit(engine, session, surface, prompt, steer, wait), logged=False)


async def run_within(engine: Engine, session: Session, surface: Surface, prompt: Prompt) -> TurnEnded:
    """As `submit`, for a caller that must itself stop when it is cancelled."""
    ended = await submit(engine, session, surface, prompt)
    if (caller := asyncio.current_task()) and caller.cancelling():
        raise asyncio.CancelledError
    return ended


async def _submit(
    engine: Engine, session: Session, surface: Surface, prompt: Prompt, steer: bool, wait: bool
) -> TurnEnded:
    from acp_server.agent.turn import runner

    try:
        if model := session.state.model:
            await engine.models.fetch_key(engine.settings(session.state.root), model)
        lock = None if session.state.queue or _is_held_up(session, wait) else session.try_lock()
        place = lock or await _wait_in_line(engine, session, surface, ev.Queued(prompt, steer), wait)
        if isinstance(place, TurnEnded):
            return place
        with place:
            return await runner.start(runner.RunContext(engine, session, surface, run_within), prompt)
    except asyncio.CancelledError:
        return TurnEnded(prompt.id, "cancelled")
    finally:
        if prompt.id in session.state.queue:
            await session.append(ev.Unqueued(prompt.id))


def _is_held_up(session: Session, wait: bool) -> bool:
    """Whether an unfinished turn comes first, even if its lock is free."""
    return bool((wait and session.state.turn) or handover.promised_to(session))


async def _wait_in_line(
    engine: Engine, session: Session, surface: Surface, queued: ev.Queued, wait: bool
) -> Lock | TurnEnded:
    """Wait for the lock, or for the end of the turn that the prompt joined."""
    state, prompt_id, bell = session.state, queued.prompt.id, engine.store.doorbell
    ends: list[TurnEnded] = []
    joined = False

    def listen(event: Event) -> None:
        nonlocal joined
        joined |= isinstance(event, ev.Steered) and event.prompt.id == prompt_id
        if isinstance(event, TurnEnded) and joined:
            ends.append(event)
        elif isinstance(event, ev.Unqueued) and event.prompt == prompt_id:
            ends.append(TurnEnded(prompt_id, "cancelled"))

    session.listeners.append(listen)
    try:
        bell.join()
        await session.append(queued)
        while not ends:
            seen = session.changed.count
            live = (other for other, entry in state.queue.items() if bell.is_alive(entry.prompt.process))
            turn_goes_on = _is_held_up(session, wait) or (
                not state.waiting and handover.takes_over_after_kill(session, surface)
            )
            is_next = not joined and next(live, None) == prompt_id and not turn_goes_on
            if is_next and (lock := session.try_lock()):
                with ExitStack() as held:
                    held.enter_context(lock)
                    await session.catch_up()  # the last holder may have steered it in, and finished
                    if not ends:
                        held.pop_all()
                        return lock
                break
            if joined and state.turn and not (turn_goes_on or session.is_running()):
                await session.catch_up()
                return ends[0] if ends else TurnEnded(prompt_id, "interrupted")
            await session.changed.wait(HOLDER_CHECK_SECONDS if state.turn else NEXT_IN_LINE_SECONDS, seen)
        return ends[0]
    finally:
        session.listeners.remove(listen)


async def cancel(engine: Engine, session: Session, surface: Surface) -> None:
    """Stop the session's turn, whichever process runs it."""
    if session.running and not handover.promised_to(session):
        session.running.cancel()
        return
    await session.catch_up()
    if turn := session.state.turn:
        await session.append(ev.CancelAsked(turn.prompt.id))
        await uninterrupted(take_over_if_free(engine, session, surface, resume=False))


async def take_over_if_free(engine: Engine, session: Session, surface: Surface, *, resume: bool) -> None:
    """If nobody runs the unfinished turn: land what was accepted, then close it, leave it parked or go on."""
    if (
        (session.state.turn or session.state.is_unsettled)
        and not session.running
        and _may_take(session, surface, resume)
        and (lock := session.try_lock())
    ):
        with lock:
            from acp_server.agent.turn import runner

            await runner.take_over(runner.RunContext(engine, session, surface, run_within), resume=resume)


def _may_take(session: Session, surface: Surface, resume: bool) -> bool:
    heir, turn = handover.promised_to(session), session.state.turn
    return not heir or (resume and heir == surface.id) or bool(turn and turn.cancel_asked)
