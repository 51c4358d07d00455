"""Keeping the page up with one session, whichever process runs its turns."""

import asyncio
import logging
import time
from collections.abc import Sequence

from rich.text import Text

from acp_server import events as ev
from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.agent.turn import queue
from acp_server.terminal import startup
from acp_server.terminal.page import Page
from acp_server.terminal.transcript import Transcript

log = logging.getLogger(__name__)


class Following:
    """Drawing a diff reads the store, so events, and rows that come between them, wait in one line."""

    def __init__(self, engine: Engine, session: Session, page: Page, unfinished: Sequence[ev.Event]) -> None:
        self._engine, self.session, self._page = engine, session, page
        self.surface = startup.new_surface()
        self.transcript = Transcript(session, page, engine.process)
        self.turn_began = time.monotonic()
        self.last_prompt = ""  # the id of the latest that began a turn
        self._line = asyncio.Queue[ev.Event | list[Text]]()
        for event in unfinished:
            self._line.put_nowait(event)
        session.listeners.append(self._listen)
        self._drawing = engine.tasks.start(self._draw())
        self._leave = queue.keep_open(engine, session, self.surface)

    def say(self, rows: list[Text]) -> None:
        self._line.put_nowait(rows)

    async def leave(self, prompts: Sequence[asyncio.Task[ev.TurnEnded]]) -> None:
        """A turn of ours is cancelled, or parked if it waits on an approval. Another's goes on."""
        attending = self._leave()
        for task in reversed(prompts):
            task.cancel()
        await asyncio.wait([attending, *prompts])
        self.session.listeners.remove(self._listen)
        await self._line.join()
        self._drawing.cancel()

    def _listen(self, event: ev.Event) -> None:
        self._line.put_nowait(event)
        if isinstance(event, ev.TurnStarted):
            self.turn_began, self.last_prompt = time.monotonic(), event.prompt.id
            startup.remember(self._engine, self.session)

    async def _draw(self) -> None:
        while True:
            entry = await self._line.get()
            try:
                if isinstance(entry, list):
                    self._page.add(entry)
                else:
                    await self.transcript.take(entry)
            except Exception:  # what follows can still be shown
                log.exception("cannot draw %s", type(entry).__name__)
            self._line.task_done()
            self._page.changed()
