"""Receiving alerts. Every terminal and editor learns of each alert, and the nearest one shows it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.store import alert_files

if TYPE_CHECKING:
    from acp_server.agent.tasks.alerting import Alert as Alert

Nearness = Literal["session", "workspace", "elsewhere"]  # what the surface has open
_HEAD_STARTS: dict[Nearness, float] = {"session": 0, "workspace": 0.4, "elsewhere": 0.8}  # seconds
_WATCH_AFTER_SECONDS = 0.3  # loading the watcher would slow a surface's start


async def listen(
    engine: Engine, nearness: Callable[[Session], Nearness], show: "Callable[[Session, Alert], None]"
) -> None:
    """Show alerts until cancelled. Those from before it began are ignored."""

    async def take(name: str) -> None:
        from acp_server.agent.tasks.alerting import alert_for

        with suppress(OSError, BatonError):  # another took it, or its session is gone
            session_id, reason = alert_files.read(engine.home, name)
            session = await engine.open(session_id)
            await asyncio.sleep(_HEAD_STARTS[nearness(session)])
            if alert_files.take(engine.home, name) and (alert := alert_for(session, reason)):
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
