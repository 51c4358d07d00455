"""Being called. Every terminal and editor hears each call, and the nearest one shows it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.store import calls

if TYPE_CHECKING:
    from acp_server.agent.tasks.calling import Call as Call

Nearness = Literal["session", "workspace", "elsewhere"]  # what the surface has open
_HEAD_STARTS: dict[Nearness, float] = {"session": 0, "workspace": 0.4, "elsewhere": 0.8}  # seconds
_WATCH_AFTER_SECONDS = 0.3  # loading the watcher would slow a surface's start


async def listen(
    engine: Engine, nearness: Callable[[Session], Nearness], show: "Callable[[Session, Call], None]"
) -> None:
    """Until cancelled. Calls from before it began are passed over."""

    async def take(name: str) -> None:
        from acp_server.agent.tasks.calling import call_of

        with suppress(OSError, BatonError):  # another took it, or its session is gone
            session_id, reason = calls.read(engine.home, name)
            session = await engine.open(session_id)
            await asyncio.sleep(_HEAD_STARTS[nearness(session)])
            if calls.take(engine.home, name) and (call := call_of(session, reason)):
                show(session, call)

    bell, known = engine.store.doorbell, calls.waiting(engine.home)
    await asyncio.sleep(_WATCH_AFTER_SECONDS)
    bell.listen()
    while True:
        seen, names = bell.written.count, calls.waiting(engine.home)
        for name in names - known:
            engine.tasks.start(take(name))
        known = names
        await bell.written.wait(since=seen)
