"""Earlier prompts, for ↑ and Ctrl-R. They come from the store, so deleting a session deletes its own."""

import sqlite3
from collections.abc import AsyncGenerator
from contextlib import suppress

from prompt_toolkit.history import InMemoryHistory

from acp_server import events as ev
from acp_server.errors import BatonError
from acp_server.messages import typed_text
from acp_server.store import log, sessions
from acp_server.store.database import Store

MOST_SESSIONS, MOST_TURNS, MOST_PROMPTS = 50, 100, 500


class PromptHistory(InMemoryHistory):
    def __init__(self, store: Store, workspace: str) -> None:
        super().__init__()
        self._store, self._workspace = store, workspace
        self._stored: list[str] | None = None

    async def load(self) -> AsyncGenerator[str, None]:
        """The newest first: what was typed here, then this workspace's earlier prompts."""
        typed = [text async for text in super().load()]
        for text in typed:
            yield text
        if self._stored is None:
            with suppress(BatonError):  # the first prompt reports what is wrong with the store
                self._stored = await self._store.read(_prompts, self._workspace)
        for text in self._stored or ():
            if text not in typed:
                yield text


def _prompts(db: sqlite3.Connection, workspace: str) -> list[str]:
    found: dict[str, None] = {}
    for row in sessions.recent(db, limit=MOST_SESSIONS, sources=ev.INTERACTIVE, workspace=workspace):
        first, _ = log.last_turns(db, row.id, MOST_TURNS)
        for _, _, event in reversed(log.history(db, row.id, first=first, kinds=("turn_started", "steered"))):
            assert isinstance(event, ev.TurnStarted | ev.Steered)
            found[typed_text(event.prompt.content)] = None
        if len(found) >= MOST_PROMPTS:
            break
    return list(filter(None, found))
