"""Requests to move a session to a chat, as the gateway takes them. `chats.adopt` completes one."""

from acp_server.agent.engine import Engine
from acp_server.errors import BatonError
from acp_server.store.gateway import handoffs
from acp_server.store.gateway.handoffs import Handoff


async def waiting(engine: Engine) -> list[Handoff]:
    """The pending requests. Those whose process has gone are removed."""
    found = []
    for request in await engine.store.read(handoffs.waiting):
        if is_wanted(engine, request):
            found.append(request)
        else:
            await engine.store.write(handoffs.remove, request.id)
    return found


def is_wanted(engine: Engine, request: Handoff) -> bool:
    return engine.store.doorbell.is_alive(request.asker)


async def take(engine: Engine, request: Handoff) -> bool:
    """Start on a request. False if it was withdrawn meanwhile."""
    return await engine.store.write(handoffs.take, request.id, engine.process)


async def fail(engine: Engine, request: Handoff, error: BatonError) -> None:
    await engine.store.write(handoffs.fail, request.id, error)
