"""Delivering a chat's stored posts, in order, whatever it takes."""

import asyncio
import logging
import random

from acp_server.agent.door import mailbox
from acp_server.agent.door.chat_values import Chat, Post
from acp_server.agent.door.core import Engine
from acp_server.gateway.platforms import Account, Platform, SlowDown, Undeliverable

log = logging.getLogger(__name__)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60


def pause_after(failures: int) -> float:
    return min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 16), _LONGEST_PAUSE) * random.uniform(0.75, 1)


async def send_patiently(platform: Platform, chat: Chat, post: Post) -> str:
    """Waits out rate limits."""
    while True:
        try:
            return await platform.send(chat, post)
        except SlowDown as limit:
            await asyncio.sleep(limit.seconds)


async def deliver(engine: Engine, account: Account, platform: Platform, chat: Chat) -> None:
    """A post leaves the store only after it was sent, so a crash can repeat one but not lose it."""
    failures = 0
    while post := await mailbox.next_post(engine, chat):
        try:
            message = await send_patiently(platform, chat, post)
        except Undeliverable as error:
            log.warning(
                "%s refused a message for %s: %s", chat.platform, chat.id, account.scrubbed(str(error))
            )
            await mailbox.drop_post(engine, post)
        except Exception as error:
            log.warning("cannot send to %s yet: %s", chat.platform, account.scrubbed(repr(error)))
            await asyncio.sleep(pause_after(failures := failures + 1))
        else:
            failures = 0
            await mailbox.mark_sent(engine, post, message)
