"""A session that a user has open: following its turn, and going on with one that nobody else runs."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import State
from acp_server.agent.turn.prompts import orphaned_prompts
from acp_server.agent.turn.queue import HOLDER_CHECK_SECONDS, NEXT_IN_LINE_SECONDS, take_over_if_free
from acp_server.errors import BatonError
from acp_server.store import followers

log = logging.getLogger(__name__)
_WARM_UP_SECONDS = 0.05


def keep_open(engine: Engine, session: Session, surface: Surface) -> Callable[[], asyncio.Task[None]]:
    """Have a session open for a user: a parked turn goes on here once it is answered, as does one whose process ends.

    Returns the function that ends this; await the task that it gives to see the turn closed or parked.
    """
    held = ExitStack()
    held.enter_context(engine.using(session))
    task = engine.tasks.start(_keep_open(engine, session, surface))
    held.enter_context(_as_follower(engine, session, surface))
    task.add_done_callback(lambda _: held.close())

    def leave() -> asyncio.Task[None]:
        surface.leaving = True
        task.cancel()
        return task

    return leave


@contextmanager
def _as_follower(engine: Engine, session: Session, surface: Surface) -> Iterator[None]:
    """Be listed as a follower whenever another process has the turn, so that it can hand the turn over."""
    listed = ExitStack()
    is_listed = False

    def update(_: object = None) -> None:
        nonlocal is_listed
        if not (turn := session.state.turn) or session.running or surface.leaving:
            listed.close()
            is_listed, surface.followed = False, ""
            return
        if surface.followed != turn.prompt.id and session.is_running():
            surface.followed = turn.prompt.id
        if not is_listed and (lock := followers.join(engine.home, session.id, surface.id)):
            listed.enter_context(lock)
            is_listed = True

    with listed:
        update()
        session.listeners.append(update)
        try:
            yield
        finally:
            session.listeners.remove(update)


async def _keep_open(engine: Engine, session: Session, surface: Surface) -> None:
    state = session.state
    await asyncio.sleep(_WARM_UP_SECONDS)  # after the surface has drawn the session
    lifecycle.show_store_warning(engine, session)
    if orphans := orphaned_prompts(engine, session):
        with suppress(BatonError):  # the next turn tries again
            await session.append(*orphans)
    with suppress(BatonError):  # the first prompt reports a bad setting
        lifecycle.start_servers(engine, session, surface)
    _warm_up(engine, session)
    while not surface.leaving:
        seen = session.changed.count
        if not session.running and _needs_a_holder(state):
            taking_over = take_over_if_free(engine, session, surface, resume=True)
            try:
                await engine.tasks.start(taking_over, logged=False)
            except BatonError as error:
                log.warning("cannot go on with session %s: %s", session.id, error)
        may_lose_its_holder = (state.turn or state.is_unsettled) and not session.running
        await session.changed.wait(HOLDER_CHECK_SECONDS if may_lose_its_holder else None, seen)
        if state.turn and not session.running:
            await asyncio.sleep(NEXT_IN_LINE_SECONDS)  # a follower need not try the lock for every delta


def _needs_a_holder(state: State) -> bool:
    """Whether there is work to do under the turn lock. A turn that only waits for the user has none."""
    only_waits = state.waiting and not any(review.unfinished for review in state.waiting)
    return state.is_unsettled or bool(state.turn and (state.turn.cancel_asked or not only_waits))


def _warm_up(engine: Engine, session: Session) -> None:
    """Load what a turn needs, at a moment when the user is not waiting."""
    from acp_server.agent.turn import runner  # noqa: F401

    if session.state.model:
        with suppress(BatonError):  # the first prompt reports it
            engine.models.warm_up(engine.settings(session.state.root), session.state.model)
