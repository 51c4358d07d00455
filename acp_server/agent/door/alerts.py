"""Receiving alerts. Every terminal and editor learns of each alert, and the nearest one shows it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.agent.tasks.focus import focus_of as focus_of
from acp_server.errors import BatonError
from acp_server.store import alert_files

if TYPE_CHECKING:
    from acp_server.agent.tasks.alerting import Alert as Alert

Nearness = Literal["session", "workspace", "elsewhere"]  # what the surface has open
# Seconds that a surface leaves to nearer ones. A window that has the focus leaves none.
_HEAD_STARTS: dict[Nearness, float] = {"session": 0.2, "workspace": 0.5, "elsewhere": 1}
ANNOUNCING_SECONDS = 0.75  # the same for an editor that announces what waits in its workspace
_WATCH_AFTER_SECONDS = 0.3  # loading the watcher would slow a surface's start


async def listen(
    engine: Engine,
    nearness: "Callable[[Session, Alert], Nearness | None]",
    show: "Callable[[Session, Alert], None]",
) -> None:
    """Show alerts until cancelled. Those from before it began are ignored, as are those with no nearness."""

    async def take(name: str) -> None:
        from acp_server.agent.tasks.alerting import alert_for

        with suppress(OSError, BatonError):  # another took it, or its session is gone
            session_id, reason = alert_files.read(engine.home, name)
            session = await engine.open(session_id)
            if not ((alert := alert_for(session, reason)) and (near := nearness(session, alert))):
                return
            await asyncio.sleep(0 if focus_of(engine).has_it else _HEAD_STARTS[near])
            if alert_files.take(engine.home, name) and (alert := alert_for(session, reason)):
                draft = session.state.draft_review if alert.state == "ready" else None
                if not draft or is_first_to_tell(engine, draft.approval.id):
                    show(session, alert)

    bell, known = engine.store.doorbell, alert_files.waiting(engine.home)
    await asyncio.sleep(_WATCH_AFTER_SECONDS)
    bell.listen()
    while True:
        seen, names = bell.written.count, alert_files.waiting(engine.home)
        for name in names - known:
            engine.tasks.start(take(name))
        known = names
        await bell.written.wait(since=seen)


def is_first_to_tell(engine: Engine, approval_id: str) -> bool:
    """Whether no other surface has just told the user of this approval. None will from now on."""
    with suppress(OSError, BatonError):
        return alert_files.is_first_to_tell(engine.home, approval_id)
    return True
