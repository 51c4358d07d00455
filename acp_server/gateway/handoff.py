"""The gateway's half of /handoff: the route changes only after the home chat has been reached."""

from collections.abc import Mapping
from contextlib import suppress

from acp_server.agent.door import chats, handoffs
from acp_server.agent.door.chat_values import Chat, Handoff, new_key
from acp_server.agent.door.core import Engine, Session
from acp_server.errors import BatonError, explained
from acp_server.gateway import delivery, outgoing
from acp_server.gateway.chat_session import ChatSession
from acp_server.gateway.connection import writes
from acp_server.gateway.hub import Hub


async def take_handoffs(engine: Engine, hubs: Mapping[str, Hub]) -> None:
    async for _ in writes(engine):
        with suppress(BatonError):  # the asker meets the same fault of the store, and reports it
            for request in await handoffs.waiting(engine):
                hub = hubs.get(request.platform)
                if hub and not (hub.connected or hub.problem):
                    continue  # it is still connecting for the first time
                if await handoffs.take(engine, request):
                    engine.tasks.start(_take(engine, hub, request))


async def _take(engine: Engine, hub: Hub | None, request: Handoff) -> None:
    try:
        if hub is None:
            reason = f"it started before {request.platform} was set up"
            raise BatonError("The gateway does not serve that platform", reason, "stop and start the gateway")
        await _transfer(hub, request)
    except Exception as error:
        await handoffs.fail(engine, request, explained(error))


async def _transfer(hub: Hub, request: Handoff) -> None:
    engine = hub.engine
    session, chat = await engine.open(request.session), await chats.home(engine, hub.name)
    assert chat  # the asker looked, and a home is only ever replaced
    async with hub.lock:
        await _check_free(hub.conversation(chat))
    await _announce(hub, chat, session)
    async with hub.lock:
        conversation, adopted = hub.conversation(chat), False
        try:
            await _check_free(conversation)
            if handoffs.is_wanted(engine, request):
                adopted = await conversation.adopt(session, handoff=request.id)
        finally:
            if not adopted:
                await conversation.say(
                    f"That handoff was called off: {outgoing.name_of(session)} is not here."
                )


async def _check_free(conversation: ChatSession) -> None:
    await conversation.relay()
    if conversation.handle and conversation.handle.session.state.turn:
        advice = "wait for that turn, or send /stop there"
        raise BatonError("The home channel is busy", "its own session is in the middle of a turn", advice)


async def _announce(hub: Hub, chat: Chat, session: Session) -> None:
    if hub.platform is None or not hub.connected:
        raise hub.problem or BatonError(f"Cannot reach {hub.name}", "it is reconnecting", "try again")
    platform = hub.platform
    try:
        for post in outgoing.posts(hub.name, outgoing.recap(session)):
            await delivery.send_patiently(platform, chat, post._replace(key=new_key()))
    except Exception as error:
        reason = hub.account.scrubbed(str(error) or type(error).__name__)
        advice = "see `baton gateway status`; if the bot has left that chat, send /sethome in another"
        raise BatonError(f"Cannot write to the home channel on {hub.name}", reason, advice) from None
