"""The queue of prompts: they take the session's lock in order, and every turn is closed by some process."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.turn import handover
from acp_server.agent.turn.prompts import orphaned_prompts
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.events import Event, Prompt, TurnEnded
from acp_server.store import followers
from acp_server.store.locks import Lock

log = logging.getLogger(__name__)
# A lock rings no doorbell when it is freed, or when its holder dies.
_NEXT_IN_LINE_SECONDS, _HOLDER_CHECK_SECONDS = 0.01, 0.25
_WARM_UP_SECONDS = 0.05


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
    return bool((wait and session.state.turn) or handover.promised_to(session))


async def _wait_in_line(
    engine: Engine, session: Session, surface: Surface, queued: ev.Queued, wait: bool
) -> Lock | TurnEnded:
    """Wait for the lock, or for the end of the turn that the prompt joined."""
    state, name, bell = session.state, queued.prompt.id, engine.store.doorbell
    ends: list[TurnEnded] = []
    joined = False

    def listen(event: Event) -> None:
        nonlocal joined
        joined |= isinstance(event, ev.Steered) and event.prompt.id == name
        if isinstance(event, TurnEnded) and joined:
            ends.append(event)
        elif isinstance(event, ev.Unqueued) and event.prompt == name:
            ends.append(TurnEnded(name, "cancelled"))

    session.listeners.append(listen)
    try:
        bell.join()
        await session.append(queued)
        while not ends:
            seen = session.changed.count
            live = (other for other, entry in state.queue.items() if bell.is_alive(entry.prompt.process))
            goes_on = _is_held_up(session, wait) or (
                not state.waiting and handover.takes_over_after_kill(session, surface)
            )
            is_next = not joined and next(live, None) == name and not goes_on
            if is_next and (lock := session.try_lock()):
                with ExitStack() as held:
                    held.enter_context(lock)
                    await session.catch_up()  # the last holder may have steered it in, and finished
                    if not ends:
                        held.pop_all()
                        return lock
                break
            if joined and state.turn and not (goes_on or session.is_running()):
                await session.catch_up()
                return ends[0] if ends else TurnEnded(name, "interrupted")
            await session.changed.wait(_HOLDER_CHECK_SECONDS if state.turn else _NEXT_IN_LINE_SECONDS, seen)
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


def keep_open(engine: Engine, session: Session, surface: Surface) -> Callable[[], asyncio.Task[None]]:
    """Have a session open for a user: a parked turn goes on here once it is answered, as does one whose process ends.

    Returns the function that ends this; await the task that it gives to see the turn closed or parked.
    """
    using = ExitStack()
    using.enter_context(engine.using(session))
    task = engine.tasks.start(_keep_open(engine, session, surface))
    following = using.enter_context(ExitStack())
    follows = False

    def follow(_: object = None) -> None:
        nonlocal follows
        if not (turn := session.state.turn) or session.running or surface.leaving:
            following.close()
            follows, surface.followed = False, ""
            return
        if surface.followed != turn.prompt.id and session.is_running():
            surface.followed = turn.prompt.id
        if not follows and (lock := followers.join(engine.home, session.id, surface.id)):
            following.enter_context(lock)
            follows = True

    follow()
    session.listeners.append(follow)
    using.callback(session.listeners.remove, follow)
    task.add_done_callback(lambda _: using.close())

    def leave() -> asyncio.Task[None]:
        surface.leaving = True
        task.cancel()
        return task

    return leave


async def _keep_open(engine: Engine, session: Session, surface: Surface) -> None:
    state = session.state
    await asyncio.sleep(_WARM_UP_SECONDS)  # after the surface has drawn the session
    lifecycle.say_once(engine, session)
    if orphans := orphaned_prompts(engine, session):
        with suppress(BatonError):  # the next turn tries again
            await session.append(*orphans)
    with suppress(BatonError):  # the first prompt reports a bad setting
        lifecycle.start_servers(engine, session, surface)
    _warm_up(engine, session)
    while not surface.leaving:
        seen = session.changed.count
        at_rest = state.waiting and not any(review.unfinished for review in state.waiting)
        if not session.running and (
            state.is_unsettled or (state.turn and (state.turn.cancel_asked or not at_rest))
        ):
            try:
                await engine.tasks.start(
                    take_over_if_free(engine, session, surface, resume=True), logged=False
                )
            except BatonError as error:
                log.warning("cannot go on with session %s: %s", session.id, error)
        await session.changed.wait(
            _HOLDER_CHECK_SECONDS if (state.turn or state.is_unsettled) and not session.running else None,
            seen,
        )
        if state.turn and not session.running:
            await asyncio.sleep(_NEXT_IN_LINE_SECONDS)  # a follower need not try the lock for every delta


def _warm_up(engine: Engine, session: Session) -> None:
    """Load what a turn needs, at a moment when the user is not waiting."""
    from acp_server.agent.turn import runner  # noqa: F401

    if session.state.model:
        with suppress(BatonError):  # the first prompt reports it
            engine.models.warm_up(engine.settings(session.state.root), session.state.model)
