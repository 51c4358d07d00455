"""A session that a surface has open: submit, answer, cancel, switch and close, and a stream of what to show."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent import commands
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Listener, Session
from acp_server.agent.session.state import Review
from acp_server.agent.turn import following, handover, prompts, queue
from acp_server.concurrency import cancel_all
from acp_server.errors import BatonError
from acp_server.messages import Block, typed_text

if TYPE_CHECKING:
    from acp_server.agent.approvals.answering import Answer


class Submission(NamedTuple):
    id: str  # of the prompt, and of the turn that it starts
    ended: asyncio.Task[ev.TurnEnded]  # raises the BatonError of a turn that failed


class Handle:
    """While it is open, `show` gets the session's events.

    Where several people share a surface, as in a group chat, `by` names the one who acts.
    """

    def __init__(
        self, engine: Engine, session: Session, surface: Surface, show: Listener = lambda _: None
    ) -> None:
        self.engine, self.session, self.surface, self._show = engine, session, surface, show
        self.submitted: dict[str, asyncio.Task[ev.TurnEnded]] = {}  # from here, and not ended yet
        self.is_open = False
        self._id = os.urandom(4).hex()
        self._held = ExitStack()
        self._stop_resuming: Callable[[], asyncio.Task[None]] | None = None

    def open(self, *, resume: bool = True) -> Self:
        """With `resume`, a parked turn goes on here once it is answered."""
        if not self.is_open:
            self.is_open, self.surface = True, replace(self.surface, leaving=False)
            self.session.listeners.append(self._listen)
            self._held.callback(self.session.listeners.remove, self._listen)
            self._held.enter_context(self.engine.using(self.session))
            self._stop_resuming = None
            if resume:
                self._stop_resuming = following.keep_open(self.engine, self.session, self.surface)
        return self

    def _listen(self, event: ev.Event) -> None:
        if not (isinstance(event, ev.CommandReplied) and event.asker == self._id):  # `interpret` returned it
            self._show(event)

    def _acting(self, by: str) -> Surface:
        return replace(self.surface, name=by) if by else self.surface

    async def interpret(self, content: Sequence[Block], *, by: str = "") -> commands.CommandResult:
        """Run what the user typed if it is a slash command. Anything else comes back as the prompt."""
        session = self.session
        result = await commands.interpret(self.engine, session, self._acting(by), content)
        if result.text and not (result.switch_to or result.may_hold_secrets):
            with suppress(BatonError):  # the command has run, so its reply is shown even on a full disk
                await session.append(
                    ev.CommandReplied(typed_text((content[0],)).strip(), result.text, self._id)
                )
        return result

    def submit(
        self,
        content: Sequence[Block],
        *,
        by: str = "",
        origin: ev.Origin = "local",
        prompt_id: str | None = None,
        steer: bool = False,
        wait: bool = False,
        cwd: str = "",
        mode: ev.Mode | None = None,
        unattended: ev.Unattended | None = None,
    ) -> Submission:
        """Queue a prompt or, with `steer`, have it join the running turn at its next step.

        With `wait` it queues behind a parked turn too, and does not withdraw that turn's question.
        """
        state = self.session.state
        if prompt_id in self.submitted or prompt_id in state.marks or prompt_id in state.queue:
            raise BatonError("This prompt was already sent", f"its id, {prompt_id}, is in use", kind="usage")
        prompt = prompts.new_prompt(
            self.engine, self._acting(by), content, cwd=cwd, mode=mode, unattended=unattended
        )
        prompt = replace(prompt, id=prompt_id or prompt.id, origin=origin)
        task = queue.submit(self.engine, self.session, self.surface, prompt, steer=steer, wait=wait)
        self.submitted[prompt.id] = task
        task.add_done_callback(lambda _: self.submitted.pop(prompt.id, None))
        return Submission(prompt.id, task)

    async def answer(self, review: Review, given: "Answer", *, by: str = "") -> tuple[int, ...]:
        """Answer an approval, and return the items that this decided. A late answer raises, and changes nothing."""
        from acp_server.agent.approvals import answering

        return await answering.answer(self.engine, self.session, self._acting(by), review, given)

    async def wait_until_applied(self, review: Review, items: Sequence[int] = ()) -> None:
        from acp_server.agent.approvals import answering

        await answering.wait_until_applied(self.engine, self.session, self.surface, review, items)

    @property
    def queued(self) -> list[str]:
        """The prompts from here that still wait, oldest first."""
        return [name for name in self.session.state.queue if name in self.submitted]

    @property
    def would_interrupt(self) -> bool:
        """Whether closing now would cut a turn off, as it neither waits for an answer nor has a follower."""
        session = self.session
        is_working = session.running and session.state.turn and not session.state.waiting
        return bool(is_working and not handover.heir_of(session, replace(self.surface, leaving=True)))

    def drop_queued(self) -> None:
        for name in self.queued:
            self.submitted[name].cancel()

    async def unqueue(self, prompt_id: str) -> None:
        """Drop a waiting prompt, whichever surface sent it."""
        if prompt_id in self.session.state.queue:
            await self.session.append(ev.Unqueued(prompt_id))

    async def cancel(self) -> None:
        """Stop the session's turn, whichever process runs it. Queued prompts then run."""
        if not (self.session.state.turn or self.session.running) and self.submitted:
            next(iter(self.submitted.values())).cancel()  # it has not begun yet
        else:
            await queue.cancel(self.engine, self.session, self.surface)

    async def switch(self, session: Session, introduce: Callable[[Session], Awaitable[None]]) -> None:
        """`introduce` draws the other session's past, before its events come. If that fails, this one stays."""
        resume = self._stop_resuming is not None
        with self.engine.using(self.session):  # its jobs go on if the switch fails
            await self.close()
            try:
                await introduce(session)
                self.session = session
            finally:
                self.open(resume=resume)

    async def close(self, *, park: bool = True) -> None:
        """Close the session here.

        Without `park`, a turn begun here is cancelled. With it, the turn is parked if it waits for an answer, else
        handed to a follower, else interrupted. Another surface's turn goes on.
        """
        if not self.is_open:
            return
        self.is_open = False
        with self._held.pop_all():
            running = self.session.running
            if not park:
                await cancel_all(list(reversed(self.submitted.values())))
            elif running and running.cancelling() and running in self.submitted.values():
                self.drop_queued()
                await asyncio.wait([running])  # the user has stopped it, so nobody may go on with it
            self.surface.leaving = True
            resuming = [self._stop_resuming()] if self._stop_resuming else []
            await cancel_all([*resuming, *reversed(self.submitted.values())])
