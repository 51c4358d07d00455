"""What the user sends, and what comes of it: prompts, commands, answers and interrupts."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any

from acp_server import events as ev
from acp_server.agent.door import history, sessions, settings
from acp_server.agent.door.approvals import Answer
from acp_server.agent.door.core import Engine, Review, Session
from acp_server.agent.door.handle import Handle
from acp_server.concurrency import cancel_all, uninterrupted
from acp_server.errors import explained
from acp_server.messages import Block, Text
from acp_server.terminal import markdown, menus, resuming, styles, transcript
from acp_server.terminal.follower import Following
from acp_server.terminal.page import Page
from acp_server.terminal.recap import recap

# `auto` takes /mode.
_MODE_CYCLE: dict[ev.Mode, ev.Mode] = {"ask": "accept-edits", "accept-edits": "plan", "plan": "draft"}


@dataclass
class PendingInput:
    """One thing that the user sent, from when it is taken up until it is done or submitted."""

    typed: str
    task: asyncio.Task[Any]
    began: float = field(default_factory=time.monotonic)
    output: str = ""


class Controller:
    def __init__(self, engine: Engine, session: Session, page: Page, cwd: str) -> None:
        self.engine, self.page, self._cwd = engine, page, cwd
        self.following = Following(engine, session, page, ())
        self.handle = Handle(
            engine, session, resuming.new_surface(), lambda event: self.following.take(event)
        )
        self.give_back: Callable[[str], None] = lambda _: None  # text that was not sent after all
        self.pending: PendingInput | None = None
        self.held: list[str] = []  # sent, and waiting for the input before
        self._in_order, self._mode_changing = asyncio.Lock(), asyncio.Lock()
        self._sending: set[asyncio.Task[None]] = set()
        self._prompts: dict[str, str] = {}  # as typed, until their turns end

    @property
    def session(self) -> Session:
        return self.following.session

    @property
    def folder(self) -> str:
        return self._cwd or self.session.state.root

    @property
    def busy(self) -> bool:
        return bool(self.pending or self._prompts or self.session.state.turn)

    async def open(self, notes: Sequence[str]) -> None:
        await self._introduce(self.session, notes)
        self.handle.open()

    async def _introduce(self, session: Session, notes: Sequence[str]) -> None:
        await self.following.drawn()
        page, width = self.page, self.page.width
        rows, unfinished = await recap(self.engine, session, width) if session.stored else ([], [])
        page.add(rows)
        page.add([styles.line((note, styles.ACCENT)) for note in notes])
        for note in sessions.opening_notes(self.engine, session):
            page.add(styles.notice(note, width, "warning"))
        history.remember_for_terminal(self.engine, session)
        self.following.stop()
        self.following = Following(self.engine, session, page, unfinished)
        self.following.recall_draft()

    async def close(self) -> None:
        await cancel_all(self._sending)
        self._warn_of_unsent()
        await self.handle.close()
        await self.following.drawn()
        self.following.stop()

    def send(self, typed: str, *, steer: bool = True) -> None:
        self.held.append(typed)
        task = self.start(self._send(typed, steer))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    def answer(self, review: Review, *answers: Answer) -> None:
        async def in_order() -> None:
            for number, given in enumerate(answers):
                if review.undecided or not number:  # the marks on its hunks may have left nothing to answer
                    await self.handle.answer(review, given)

        self.start(in_order())

    def interrupt(self) -> None:
        """Stop a command if one runs, else the turn. Queued prompts then run."""
        if self.pending:
            self.pending.task.cancel()
        elif self.busy:
            self.start(self.handle.cancel())

    def take_back(self) -> bool:
        """Take the last waiting prompt out of the queue, to be edited."""
        for name in reversed(self.handle.queued):
            if name in self._prompts:
                self.handle.submitted[name].cancel()
                self.give_back(self._prompts.pop(name))
                return True
        return False

    def next_mode(self) -> None:
        async def step() -> None:
            async with self._mode_changing:
                await settings.set_mode(self.session, _MODE_CYCLE.get(self.session.state.mode, "ask"))

        self.start(step())

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """In the background; a failure is shown."""

        def done(task: asyncio.Task[object]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.following.say(styles.failure(explained(error), self.page.width))
            self.page.changed()

        task = self.engine.tasks.start(work, logged=False)
        task.add_done_callback(done)
        return task

    def _warn_of_unsent(self) -> None:
        for typed in filter(None, map(self._prompts.get, self.handle.queued)):
            self.following.say(styles.notice(f"Not sent: {typed}", self.page.width, "warning"))

    async def _send(self, typed: str, steer: bool) -> None:
        async with self._in_order:
            task = asyncio.current_task()
            assert task
            self.held.remove(typed)
            self.pending = PendingInput(typed, task)
            self.page.changed()  # the frame for the key may have been drawn before this began
            try:
                await (self._shell(self.pending) if typed.startswith("!") else self._interpret(typed, steer))
            except asyncio.CancelledError:
                self.following.say(styles.notice("Stopped.", self.page.width, "warning"))
                raise
            finally:
                self.pending = None

    async def _interpret(self, typed: str, steer: bool) -> None:
        engine, session, width = self.engine, self.session, self.page.width
        if typed.strip().lower() == "/copy":
            from acp_server.terminal.clipboard import copy_last_reply

            return self.following.say(styles.notice(copy_last_reply(session.state, self.page), width))
        if (command := await menus.completed(engine, session, typed)) is None:
            return None
        outcome = await self.handle.interpret([Text(command)])
        if outcome.prompt:
            return await self._submit(typed, outcome.prompt, steer)
        if outcome.review and outcome.review.approval.purpose:
            return None  # its diff is on the page already, and the command would come beneath that
        text = outcome.text + (menus.HELP if command.strip().lower() == "/help" else "")
        rows = transcript.said_by_user(typed, width)
        if outcome.prefill:
            self.give_back(outcome.prefill)
        target = outcome.switch_to
        if target is None or target is session:
            return self.following.say(rows + markdown.render(text, width))
        notes = [] if self._cwd else resuming.restored(target, session.state.root)
        self.following.say(rows + markdown.render(text, width))
        self._warn_of_unsent()
        switching = self.handle.switch(target, lambda one: self._introduce(one, notes))
        return await uninterrupted(switching, then_cancel=False)

    async def _submit(self, typed: str, content: Sequence[Block], steer: bool) -> None:
        following = self.following
        if "@" in typed:
            from acp_server.agent.door.mentions import attachments

            attached, notes = await attachments(self.handle, typed, self.folder)
            content = [*content, *attached]
            for note in notes:
                following.say(styles.notice(note, self.page.width, "warning"))
        name, task = self.handle.submit(content, cwd=self._cwd, steer=steer)
        self._prompts[name] = typed

        def done(_: object) -> None:
            self._prompts.pop(name, None)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, Exception) and following.last_prompt != name:  # else its turn says so
                following.say(styles.failure(explained(error), self.page.width))
                self.give_back(typed)
            self.page.changed()

        task.add_done_callback(done)

    async def _shell(self, pending: PendingInput) -> None:
        from acp_server.agent.door.shell import run_command

        def heard(text: str) -> None:
            pending.output = (pending.output + text)[-8000:]

        if not (command := pending.typed[1:].strip()):
            return
        sessions.check_root(self.session, self._cwd)
        rows, code = styles.wrap((command, styles.BOLD), self.page.width, ("! ", styles.GOLD)), None
        try:
            code, pending.output, _, _ = await run_command(self.handle, command, self.folder, heard)
        finally:
            rows += transcript.whole_output(pending.output)
            self.following.say(rows + ([styles.line((f"  exit code {code}", styles.BAD))] if code else []))
