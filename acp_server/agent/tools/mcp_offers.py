"""The prompts and resources of a session's MCP servers, for menus. Asking for them loads and starts nothing."""

from collections.abc import Callable
from typing import NamedTuple

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session


class McpOffer(NamedTuple):
    name: str  # as it is typed after `/` or `@`
    description: str
    hint: str = ""


class McpOffers:
    def __init__(self) -> None:
        self.prompts: list[McpOffer] = []
        self.resources: list[McpOffer] = []
        self.watchers: set[Callable[[], None]] = set()  # called when the prompts change

    async def close(self) -> None:
        self.watchers.clear()


def offers_of(engine: Engine, session: Session) -> McpOffers:
    return engine.resources_of(session).get(McpOffers)
