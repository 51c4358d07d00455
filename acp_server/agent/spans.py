"""Checkpoints around the stretches of a turn in which its commands may change files.

A span ends soon after its last command, so what the user writes while the model thinks or an approval
waits is never taken for the agent's work. Commands in quick succession share one.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from acp_server.agent.engine import Engine
from acp_server.agent.session import Session
from acp_server.errors import BatonError
from acp_server.events import Checkpointed, Notice
from acp_server.store import buffers
from acp_server.workspace.roots import is_within

LINGER_SECONDS = 0.2
_prepared: set[tuple[Path, str]] = set()


class Spans:
    def __init__(self, engine: Engine, session: Session, enabled: bool) -> None:
        self._engine, self._session, self._enabled = engine, session, enabled
        self._open: Checkpointed | None = None  # with no `after` yet
        self._opened_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._closing: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def covering(self) -> AsyncIterator[None]:
        if self._timer:
            self._timer.cancel()
        if self._open is None and (turn := self._session.state.turn):
            await self.close()
            self._opened_at = time.time()
            if before := await self._take():
                self._open = Checkpointed(turn.prompt.id, self._session.state.cwd, before, "")
        try:
            yield
        finally:
            self._timer = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._start_closing)

    def prepare(self) -> None:
        """A root's first checkpoint is the slow one, so it is taken while the user reads the question."""
        root = (self._engine.home, self._session.state.cwd)
        if self._enabled and root not in _prepared:
            _prepared.add(root)
            self._engine.tasks.start(self._take())

    async def close(self) -> None:
        self._start_closing()
        if self._closing:
            await asyncio.shield(self._closing)

    def _start_closing(self) -> None:
        if span := self._open:
            self._open = None
            self._closing = self._engine.tasks.start(self._record(span))

    async def _record(self, span: Checkpointed) -> None:
        after = await self._take()
        changed = bool(after)
        with suppress(BatonError):  # kept, so that /undo can say what is wrong
            changed = changed and await self._engine.checkpoints(span.root).differ(span.before, after)
        if changed:
            saved = await self._engine.store.read(buffers.saved_since, self._opened_at)
            spared = tuple(path for path in saved if is_within(path, [span.root]))
            await self._session.append(Checkpointed(span.turn, span.root, span.before, after, spared))

    async def _take(self) -> str:
        if self._enabled:
            try:
                return await self._engine.checkpoints(self._session.state.cwd).take()
            except BatonError as error:
                self._enabled = False
                self._session.stream(Notice(f"/undo will not cover this turn's commands. {error}", "warning"))
        return ""
