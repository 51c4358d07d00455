"""A session that a surface has open: submit, answer, cancel, switch and close, and a stream of what to show."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent import commands
from acp_server.agent.approvals import answering
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Listener, Session
from acp_server.agent.session.state import Review
from acp_server.agent.turn import queue
from acp_server.messages import Block


class Submission(NamedTuple):
    id: str  # of the prompt, and of the turn that it starts
    ended: asyncio.Task[ev.TurnEnded]  # raises the BatonError of a turn that failed


class Handle:
    """While it is open, `show` gets every event of the session, and a parked turn goes on here once answered."""

    def __init__(self, engine: Engine, session: Session, surface: Surface, show: Listener) -> None:
        self._engine, self._show = engine, show
        self.submitted: dict[str, asyncio.Task[ev.TurnEnded]] = {}  # from here, and not ended yet
        self._open(session, surface)

    def _open(self, session: Session, surface: Surface) -> None:
        self.session, self.surface, self.is_open = session, replace(surface, leaving=False), True
        session.listeners.append(self._show)
        self._stop_attending = queue.keep_open(self._engine, session, self.surface)

    async def interpret(self, content: Sequence[Block]) -> commands.CommandResult:
        """Run what the user typed if it is a slash command. Anything else comes back as the prompt."""
        return await commands.interpret(self._engine, self.session, self.surface, content)

    def submit(
        self,
        content: Sequence[Block],
        *,
        steer: bool = False,
        cwd: str = "",
        mode: ev.Mode | None = None,
        unattended: ev.Unattended | None = None,
    ) -> Submission:
        """It runs when its place in the queue comes or, to `steer`, joins the running turn at its next step."""
        prompt = queue.new_prompt(
            self._engine, self.surface, content, cwd=cwd, mode=mode, unattended=unattended
        )
        task = queue.submit(self._engine, self.session, self.surface, prompt, steer=steer)
        self.submitted[prompt.id] = task
        task.add_done_callback(lambda _: self.submitted.pop(prompt.id, None))
        return Submission(prompt.id, task)

    async def answer(self, review: Review, given: answering.Answer) -> tuple[int, ...]:
        """The items that this answer decided. A late one raises, and changes nothing."""
        return await answering.answer(self._engine, self.session, self.surface, review, given)

    async def wait_until_applied(self, review: Review, items: Sequence[int] = ()) -> None:
        await answering.wait_until_applied(self._engine, self.session, self.surface, review, items)

    def drop_queued(self) -> None:
        """Take back the prompts from here that still wait."""
        for name in self.submitted.keys() & self.session.state.queue.keys():
            self.submitted[name].cancel()

    async def cancel(self) -> None:
        """Stop the session's turn, whichever process runs it. Queued prompts then have theirs."""
        if not (self.session.state.turn or self.session.running) and self.submitted:
            next(iter(self.submitted.values())).cancel()  # it has not begun yet
        else:
            await queue.cancel(self._engine, self.session, self.surface)

    async def switch(self, session: Session) -> None:
        await self.close()
        self._open(session, self.surface)

    async def close(self, *, park: bool = True) -> None:
        """A turn begun here is cancelled or, with `park`, left to be answered if it waits. Another's goes on."""
        if not self.is_open:
            return
        self.is_open = False
        if not park:
            await _cancel_all(list(self.submitted.values()))
        await _cancel_all([self._stop_attending(), *reversed(self.submitted.values())])
        self.session.listeners.remove(self._show)


async def _cancel_all(tasks: Sequence[asyncio.Task[object]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)
