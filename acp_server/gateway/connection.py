"""Keeping a platform connected, and its posts moving."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from importlib import import_module

from acp_server.agent.door import mailbox, sessions
from acp_server.agent.door.chat_values import Chat
from acp_server.agent.door.core import Engine
from acp_server.concurrency import Tasks
from acp_server.errors import BatonError, explained
from acp_server.gateway import delivery
from acp_server.gateway.hub import Hub
from acp_server.gateway.platforms import Misconfigured, Platform, SlowDown

_STEADY_SECONDS = 60  # a connection that lasted this long starts the back-off anew
_GATHER_SECONDS = 0.05  # scripts write often, and a chat need not look after each write
_LOOK_SECONDS = 2
_TYPING_SECONDS = 4  # Telegram shows it for five


async def writes(engine: Engine) -> AsyncIterator[None]:
    """Yield at once, and then whenever any process may have written to the store."""
    async for _ in sessions.changes(engine, _LOOK_SECONDS):
        yield
        await asyncio.sleep(_GATHER_SECONDS)


async def keep_relaying(hub: Hub) -> None:
    async for _ in writes(hub.engine):
        try:
            await hub.relay()
        except Exception as error:
            explained(error)  # logs what is unforeseen; whoever next uses a failing store is told of it


async def stay_connected(hub: Hub) -> None:
    """Connect and reconnect until cancelled, or until the platform refuses the token."""
    module = await asyncio.to_thread(import_module, f"acp_server.gateway.platforms.{hub.name}")
    failures = 0
    while True:
        began, pause = time.monotonic(), 0.0
        try:
            async with module.connect(hub.account, hub) as platform:
                await _work(hub, platform)
            hub.reconnecting()
        except Misconfigured as error:
            return hub.fail(error)
        except BatonError as error:
            hub.fail(error)
        except Exception as error:
            pause = error.seconds if isinstance(error, SlowDown) else 0
            hub.down(str(error) or type(error).__name__)
        failures = 1 if time.monotonic() - began > _STEADY_SECONDS else failures + 1
        await asyncio.sleep(max(pause, delivery.pause_after(failures)))


async def _work(hub: Hub, platform: Platform) -> None:
    tasks = Tasks()
    hub.platform = platform
    tasks.start(_send_posts(hub, platform, tasks))
    tasks.start(_show_typing(hub, platform))
    try:
        await platform.listen()
    finally:
        hub.platform = None
        await tasks.close()


async def _send_posts(hub: Hub, platform: Platform, tasks: Tasks) -> None:
    """A task for each chat, so that one that is rate limited holds up no other."""
    busy: dict[Chat, asyncio.Task[None]] = {}
    async for _ in writes(hub.engine):
        with suppress(BatonError):
            busy = {chat: task for chat, task in busy.items() if not task.done()}
            for chat in set(await mailbox.chats_due(hub.engine, hub.name)) - busy.keys():
                busy[chat] = tasks.start(delivery.deliver(hub.engine, hub.account, platform, chat))


async def _show_typing(hub: Hub, platform: Platform) -> None:
    shown: dict[Chat, float] = {}
    async for _ in writes(hub.engine):
        now = time.monotonic()
        shown = {chat: at for chat, at in shown.items() if now - at < _TYPING_SECONDS - _LOOK_SECONDS / 2}
        for chat in [
            chat for chat, talk in hub.conversations.items() if talk.is_working and chat not in shown
        ]:
            shown[chat] = now
            with suppress(Exception):  # only a courtesy
                await platform.show_typing(chat)
