"""Running background tasks. Only a resident process has a host."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.turn import handover, prompts, queue
from acp_server.concurrency import Signal
from acp_server.errors import BatonError
from acp_server.messages import Block, typed_text
from acp_server.resident.task_request import TaskRequest, TaskSession
from acp_server.store import followers
from acp_server.text import shorten

_LOCK_SECONDS = 0.02  # a lock rings no doorbell when it is freed


class TaskHost:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.changed = Signal()
        self._tasks: dict[Session, tuple[Surface, asyncio.Task[object]]] = {}
        self._admitted: set[Session] = set()
        self._line: list[Session] = []

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    async def take(self, request: TaskRequest) -> Session:
        target = request.session
        session = await self._engine.open(target) if isinstance(target, str) else self._new(target, request)
        surface = Surface(request.by, environment=request.environment, mcp=request.mcp)
        if request.content:
            await self.start(session, surface, request.content, request.origin, plan_only=request.plan_only)
        else:
            await self._adopt(session, surface)
        return session

    def _new(self, wanted: TaskSession, request: TaskRequest) -> Session:
        mode: ev.Mode = "plan" if request.plan_only else "draft"
        session = lifecycle.new_session(self._engine, wanted.root, "background", role=wanted.role, mode=mode)
        session.hold(ev.DirectoriesSet(wanted.directories))
        if wanted.model:
            session.hold(ev.ModelSet(wanted.model))
        if title := shorten(typed_text(request.content), 60):
            session.hold(ev.Titled(title, "rule"))
        return session

    async def start(
        self,
        session: Session,
        surface: Surface,
        content: Sequence[Block],
        origin: ev.Origin,
        *,
        plan_only: bool,
    ) -> str:
        """Returns the turn's id once it is stored, so that no kill can lose it."""
        if session in self._tasks or session.is_running() or session.state.queue:
            advice = "wait for it to end, or stop it with `baton tasks stop`"
            raise BatonError("Cannot start a task in this session", "a turn is running in it", advice)
        surface = self._own(surface)
        prompt = prompts.new_prompt(self._engine, surface, content, mode="plan" if plan_only else "draft")
        prompt = replace(prompt, origin=origin)
        task = self._run(session, surface, queue.run_within(self._engine, session, surface, prompt))
        state = session.state
        while not (task.done() or (state.turn and state.turn.prompt.id == prompt.id and state.turn.moved)):
            await session.changed.wait(_LOCK_SECONDS)
        if task.done() and prompt.id not in session.state.marks:
            task.result()  # raises what kept it from starting
        return prompt.id

    async def _adopt(self, session: Session, surface: Surface) -> None:
        turn = session.state.turn
        if turn is None or turn.cancel_asked:
            raise BatonError("Nothing to send to the background", "the turn has ended", "carry on")
        if turn.prompt.unattended:
            reason = "it is a script's, and ends with that script"
            raise BatonError(
                "Cannot send this turn to the background", reason, "use `baton chat --background`"
            )
        if session in self._tasks:
            return
        surface = self._own(surface)
        following = followers.join(self._engine.home, session.id, surface.id)
        assert following  # nobody knows its name yet
        task = self._run(session, surface, self._inherit(session, surface))
        task.add_done_callback(lambda _: following.release())
        while not (task.done() or handover.promised_to(session) == surface.id or session.running):
            await session.changed.wait(_LOCK_SECONDS)

    async def _inherit(self, session: Session, surface: Surface) -> None:
        await session.append(ev.TurnMoved("wanted", surface.id))
        while not surface.leaving and handover.promised_to(session) == surface.id:
            await queue.take_over_if_free(self._engine, session, surface, resume=True)
            await session.changed.wait(_LOCK_SECONDS)

    def _own(self, surface: Surface) -> Surface:
        """A copy of the surface with nothing that ties it to the caller, who is about to disconnect."""
        return Surface(
            surface.name,
            environment=surface.environment,
            mcp=surface.mcp,
            admit=self._admit,
            in_background=True,
        )

    def _run(
        self, session: Session, surface: Surface, work: Coroutine[Any, Any, object]
    ) -> asyncio.Task[object]:
        def wake(event: ev.Event) -> None:
            if isinstance(event, ev.Proposed | ev.Decided):
                self.changed.fire()

        async def run() -> object:
            with self._engine.using(session):
                return await work

        def done(task: asyncio.Task[object]) -> None:
            if not task.cancelled():
                task.exception()  # the session's log has it
            session.listeners.remove(wake)
            del self._tasks[session]
            self._admitted.discard(session)
            self.changed.fire()

        session.listeners.append(wake)
        task = self._engine.tasks.start(run(), logged=False)
        self._tasks[session] = (surface, task)
        task.add_done_callback(done)
        return task

    async def _admit(self, session: Session) -> None:
        """Wait for a free place, in order of arrival. A task that waits for an answer takes up no place."""
        most = self._engine.settings().tasks.at_once

        def has_place() -> bool:
            return self._line[0] is session and sum(not one.state.waiting for one in self._admitted) < most

        self._line.append(session)
        try:
            if not has_place():
                await session.append(ev.TurnMoved("queued"))
            while not has_place():
                await self.changed.wait()
            self._admitted.add(session)
        finally:
            self._line.remove(session)
            self.changed.fire()
        await session.append(ev.TurnMoved("background"))

    async def close(self) -> None:
        """Each task is interrupted with its draft offered, or parked if it waits for an answer."""
        tasks = list(self._tasks.values())
        for surface, task in tasks:
            surface.leaving = True
            task.cancel()
        if tasks:
            await asyncio.wait([task for _, task in tasks])
