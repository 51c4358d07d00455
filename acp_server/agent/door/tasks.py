"""The list of what is going on, the same on every surface, and what can be done from a row of it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from acp_server.agent.approvals import answering
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.door.views.task import LABELS, TaskView, task_view
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.tasks.alerting import alert_for
from acp_server.agent.tasks.starting import go_on, start_beside
from acp_server.agent.turn import queue
from acp_server.errors import BatonError
from acp_server.store import log, sessions, tasks

__all__ = ["TaskView", "alert_for", "go_on", "start_beside"]

_GATHER_SECONDS = 0.02  # twenty tasks that stream write all the time
_DEATH_SECONDS = 0.5  # a process that dies rings no doorbell
_LOCK_SECONDS = 0.05
_STOP_SECONDS = 30


async def listed(engine: Engine, workspace: str | None = None) -> tuple[TaskView, ...]:
    return (await _read(engine, workspace))[0]


async def watch(engine: Engine, workspace: str | None = None) -> AsyncIterator[tuple[TaskView, ...]]:
    """Yield the list of tasks at once, and again whenever it changes."""
    bell, shown = engine.store.doorbell, None
    bell.listen()
    while True:
        seen = bell.written.count
        views, _held_open = await _read(engine, workspace)  # so that only their news is read next time
        if views != shown:
            yield (shown := views)
        await asyncio.sleep(_GATHER_SECONDS)
        is_live = any(view.ended_at is None for view in views)
        await bell.written.wait(_DEATH_SECONDS if is_live else None, seen)


async def _read(engine: Engine, workspace: str | None) -> tuple[tuple[TaskView, ...], list[Session]]:
    opened: dict[str, Session] = {}
    while True:
        cursors = {name: one.cursor for name, one in engine.sessions.items() if one.stored}
        rows, news = await engine.store.read(tasks.listed_with_news, workspace, cursors)
        for name, entries in news.items():
            if session := engine.sessions.get(name):
                session.take(entries)
        opened |= {row.id: session for row in rows if (session := engine.sessions.get(row.id))}
        for row in (unopened := [row for row in rows if row.id not in opened]):
            with suppress(BatonError):  # it was deleted meanwhile, or is damaged
                opened[row.id] = await engine.open(row.id)
        if any(row.id in opened for row in unopened):
            continue  # so that each row and its session are of one moment
        views = [task_view(row, opened[row.id]) for row in rows if row.id in opened]
        # A turn that ends frees its lock, which for an instant looks like the death of its process.
        doubtful = [opened[one.session_id] for one in views if one.state == "interrupted"]
        cursors = {session.id: session.cursor for session in doubtful if session.state.turn}
        later = await engine.store.read(log.changed_since, cursors) if cursors else {}
        if not later:
            order = list(LABELS)
            return tuple(sorted(views, key=lambda view: order.index(view.state))), list(opened.values())


async def stop(engine: Engine, session: Session, surface: Surface) -> None:
    """Stop a task, and return once its turn has ended. Its draft stays."""
    if (turn := session.state.turn) is None:
        return
    await queue.cancel(engine, session, surface)
    try:
        async with asyncio.timeout(_STOP_SECONDS):
            while session.state.turn is turn:
                await session.changed.wait(_LOCK_SECONDS)
                await queue.take_over_if_free(engine, session, surface, resume=False)
    except TimeoutError as error:
        reason = f"its process has not answered for {_STOP_SECONDS} s"
        raise BatonError("The task has not stopped yet", reason, "see `baton tasks`") from error


async def review(engine: Engine, session: Session, surface: Surface) -> Review:
    """Its draft's review. An interrupted turn is closed, which offers what it had drafted."""
    if found := await _offered(engine, session, surface):
        return found
    if session.state.turn and session.state.draft.files:
        raise BatonError("Nothing to review yet", "the task is unfinished", "wait for it, or stop it")
    raise BatonError("Nothing to review", "the task has no draft on offer", "open it to read its reply")


async def close_if_killed(engine: Engine, session: Session, surface: Surface) -> None:
    """End the turn of a task whose process has died, unless it waits for an answer."""
    if session.state.turn and not session.state.waiting:
        await queue.take_over_if_free(engine, session, surface, resume=False)


async def _offered(engine: Engine, session: Session, surface: Surface) -> Review | None:
    await queue.take_over_if_free(engine, session, surface, resume=False)
    return found if (found := session.state.draft_review) and found.undecided else None


async def discard(engine: Engine, session: Session, surface: Surface) -> None:
    """Stop it, reject its draft and take it off the list. Its transcript stays."""
    refuse_the_agent("discard a task")
    await stop(engine, session, surface)
    await _offered(engine, session, surface)
    for waiting in session.state.open_reviews:
        # Changes that are already applied stay.
        given = answering.Answer(waiting.approval.is_walk, reason="the task was discarded")
        items = await answering.answer(engine, session, surface, waiting, given)
        await answering.wait_until_applied(engine, session, surface, waiting, items)
    if session.state.draft.files:
        advice = f"delete its session with `baton sessions delete {session.id}`"
        raise BatonError("Cannot discard the task", "its draft cannot be offered for review", advice)
    if any(row.id == session.id for row in await engine.store.read(tasks.listed, None)):
        await engine.store.write(sessions.set_flag, session.id, "archived", True)
