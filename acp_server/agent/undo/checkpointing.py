"""A checkpoint just before and just after each command that may change files.

Both are taken while the turn waits, so what the user writes while the model thinks or an approval
waits is never taken for the command's work. The slow first look at a root is made ahead of that.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from msgspec.structs import replace

from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.events import Checkpointed, Notice
from acp_server.workspace.roots import storable

_LOOK_SECONDS, _IDLE_CPU_SECONDS, _MOST_LOOKS = 0.08, 0.005, 8
MOST_NAMED = 200  # of the files that one command changed


class Checkpointer:
    def __init__(self, engine: Engine, session: Session, enabled: bool) -> None:
        self._engine, self._session, self._enabled = engine, session, enabled
        self._prepared = False
        self._recording: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def covering(self) -> AsyncIterator[None]:
        await self.close()
        turn, since = self._session.state.turn, (self._session.cursor, time.time())
        if turn is None or not (before := await self._take()):
            yield
            return
        event = Checkpointed(turn.prompt.id, self._session.state.cwd, before, "")
        try:
            yield
        finally:
            # Tasks of their own, so that a cancelled turn is recorded too.
            after = self._engine.tasks.start(self._take())
            self._recording = self._engine.tasks.start(self._record(event, after, *since))
        await asyncio.shield(after)

    @contextmanager
    def while_the_model_thinks(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look(cpu_then: float, looks_left: int) -> None:
            nonlocal timer
            # While this process is busy the request may not have left, and the first token comes first.
            if (cpu := time.process_time()) - cpu_then > _IDLE_CPU_SECONDS and looks_left:
                timer = loop.call_later(_LOOK_SECONDS, look, cpu, looks_left - 1)
            else:
                self._start_preparing()

        timer = loop.call_later(_LOOK_SECONDS, look, time.process_time(), _MOST_LOOKS)
        try:
            yield
        finally:
            timer.cancel()

    def prepare(self) -> None:
        """Do the slow first scan now, while the user reads a question."""
        if self._enabled and not self._engine.checkpoints(self._session.state.cwd).is_warm:
            self._start_preparing()

    def _start_preparing(self) -> None:
        state = self._session.state
        if self._enabled and not self._prepared and state.turn_mode not in ("plan", "draft"):
            self._prepared = True
            self._engine.tasks.start(self._engine.checkpoints(state.cwd).prepare())

    async def close(self) -> None:
        """Waits until the last pair of checkpoints is in the log."""
        if self._recording:
            await asyncio.shield(self._recording)

    async def _record(self, event: Checkpointed, taking: asyncio.Task[str], seq: int, at: float) -> None:
        from acp_server.agent.undo.other_writers import written_by_others

        if not (after := await taking):
            return
        event = replace(event, after=after)
        with suppress(BatonError):  # it is recorded anyway, so that /undo can say what is wrong
            touched = await self._engine.checkpoints(event.root).touched(event.before, after)
            spared = await written_by_others(self._engine, self._session.id, touched, seq, at)
            if len(spared) == len(touched):
                return
            changed = sorted(map(storable, set(touched).difference(spared)))[:MOST_NAMED]
            event = replace(event, spared=spared, changed=tuple(changed))
        await self._session.append(event)

    async def _take(self) -> str:
        if self._enabled:
            self._prepared = True
            try:
                return await self._engine.checkpoints(self._session.state.cwd).take()
            except BatonError as error:
                self._enabled = False
                self._session.stream(Notice(f"/undo will not cover this turn's commands. {error}", "warning"))
        return ""
