"""Earlier prompts, for ↑ and Ctrl-R. They come from the store, so deleting a session deletes its own."""

from collections.abc import AsyncGenerator
from contextlib import suppress

from prompt_toolkit.history import InMemoryHistory

from acp_server.agent.door.core import Engine
from acp_server.agent.door.history import earlier_prompts
from acp_server.errors import BatonError


class PromptHistory(InMemoryHistory):
    def __init__(self, engine: Engine, workspace: str) -> None:
        super().__init__()
        self._engine, self._workspace = engine, workspace
        self._stored: list[str] | None = None

    async def load(self) -> AsyncGenerator[str, None]:
        """The newest first: what was typed here, then this workspace's earlier prompts."""
        typed = [text async for text in super().load()]
        for text in typed:
            yield text
        if self._stored is None:
            with suppress(BatonError):  # the first prompt reports what is wrong with the store
                self._stored = await earlier_prompts(self._engine, self._workspace)
        for text in self._stored or ():
            if text not in typed:
                yield text
