"""Keeping the page up to date with one session, whichever process runs its turns."""

import asyncio
import logging
import time
from collections.abc import Sequence

from rich.text import Text

from acp_server import events as ev
from acp_server.agent.door import history
from acp_server.agent.door.core import Engine, Session
from acp_server.agent.door.views.draft import HOW_TO_ANSWER, waiting_draft
from acp_server.terminal import styles
from acp_server.terminal.page import Page
from acp_server.terminal.transcript import Transcript

log = logging.getLogger(__name__)


class Following:
    """Drawing a diff reads the store, so events, and rows that come between them, wait in one queue."""

    def __init__(self, engine: Engine, session: Session, page: Page, unfinished: Sequence[ev.Event]) -> None:
        self._engine, self.session, self._page = engine, session, page
        self.transcript = Transcript(session, page, engine.process)
        self.turn_began = time.monotonic()
        self.last_prompt = ""  # the id of the latest that began a turn
        self._pending = asyncio.Queue[ev.Event | list[Text]]()
        for event in unfinished:
            self._pending.put_nowait(event)
        self._drawing = engine.tasks.start(self._draw())

    def say(self, rows: list[Text]) -> None:
        self._pending.put_nowait(rows)

    def recall_draft(self) -> None:
        """Show a draft that was offered before this began to follow. An unfinished turn's events bring their own."""
        state = self.session.state
        if (review := state.draft_review) and (draft := waiting_draft(state)):
            if review.kept:
                self.say(styles.notice(f"A draft waits: {draft.size}. {HOW_TO_ANSWER}", self._page.width))
            elif not state.turn:
                self._pending.put_nowait(ev.Proposed(review.approval))

    async def drawn(self) -> None:
        await self._pending.join()

    def stop(self) -> None:
        self._drawing.cancel()

    def take(self, event: ev.Event) -> None:
        self._pending.put_nowait(event)
        if isinstance(event, ev.TurnStarted):
            self.turn_began, self.last_prompt = time.monotonic(), event.prompt.id
            history.remember_for_terminal(self._engine, self.session)

    async def _draw(self) -> None:
        while True:
            entry = await self._pending.get()
            try:
                if isinstance(entry, list):
                    self._page.add(entry)
                else:
                    await self.transcript.take(entry)
            except Exception:  # what follows can still be shown
                log.exception("cannot draw %s", type(entry).__name__)
            self._pending.task_done()
            self._page.changed()
