"""A session that a client has open: its events go out as updates, and its approvals as questions."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import msgspec

from acp_server import events as ev
from acp_server.acp import config_options, wire
from acp_server.acp.client import AcpClient
from acp_server.acp.connection import Json, RpcError
from acp_server.acp.updates import Translator
from acp_server.agent.door import commands, sessions
from acp_server.agent.door.core import Engine, Review, Session, Surface
from acp_server.agent.door.handle import Handle
from acp_server.agent.door.views.notices import moved_to
from acp_server.agent.door.views.usage import usage_view
from acp_server.concurrency import cancel_all
from acp_server.errors import BatonError

log = logging.getLogger(__name__)
_DISMISSED_SECONDS = 0.2  # a client that cancels a turn also dismisses its questions, in either order


class OpenSession:
    def __init__(
        self,
        engine: Engine,
        client: AcpClient,
        name: str,
        session: Session,
        surface: Surface,
        request: wire.NewSession,
    ) -> None:
        self.engine, self.client = engine, client
        self.handle = Handle(engine, session, surface, self._on_event)
        self.name = name  # the client keeps this id, whatever becomes of the session
        self.cwd, self._aliases = request.cwd, request.aliases
        self.offered: Session | None = None  # one that a command started, kept until the panel loads it
        self.prompts: set[asyncio.Task[Any]] = set()  # the `session/prompt` requests being served
        # The client has shown these prompts, and gets their errors as replies.
        self.own_turns: set[str] = set()
        self._translator = Translator(notices=client.notices, panel=client.panel)
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._status: object = None
        self._offers_roles = False

    @property
    def session(self) -> Session:
        return self.handle.session

    async def follow(self, *, replay: bool, notes: tuple[str, ...] = ()) -> None:
        """Start sending the session's updates.

        Calling it again, as for a reloaded view, does not disturb a running turn.
        """
        await self._introduce(self.session, replay=replay, notes=notes)
        self.handle.open()

    async def switch(self, target: Session) -> None:
        await self._drop_questions()
        await self.handle.switch(target, lambda one: self._introduce(one, replay=not one.state.parent))
        self.send_settings()

    async def _introduce(self, session: Session, *, replay: bool, notes: tuple[str, ...] = ()) -> None:
        history = await session.history() if replay else ()
        self._translator = Translator(notices=self.client.notices, panel=self.client.panel)
        self._status = None
        for event in history:
            if self.client.panel or not isinstance(event, ev.Notice):
                for update in self._translator.updates(event):
                    self.update(update)
        if not replay and (turn := session.state.turn):
            self._translator.expect(turn.open_calls.values())
        self._offers_roles = not session.stored
        # A timer runs after the reply to the request that opened the session has gone out.
        asyncio.get_running_loop().call_later(0.001, self._greet, session, notes)

    async def leave(self, *, park: bool) -> None:
        """Stop following. A turn that this client started is cancelled, or parked if it waits and `park` is set."""
        await self.handle.close(park=park)
        await cancel_all(self.prompts - {asyncio.current_task()})
        await self._drop_questions()

    async def _drop_questions(self) -> None:
        await cancel_all(set(self._questions.values()))
        self._questions.clear()

    def update(self, update: Json) -> None:
        self.client.connection.notify(
            "session/update", {"sessionId": self.name, "update": self._aliases.call(update)}
        )

    def notice(self, text: str, severity: str = "info") -> None:
        self.update(self._translator.notice(text, severity))

    async def wait_for_answer(self, review: Review) -> None:
        """Some clients show a question only during a prompt, so its reply waits for the answer."""

        if question := self._questions.get(review.approval.id):
            await asyncio.wait([question])
        await self.handle.wait_until_applied(review)

    def ask_again(self) -> None:
        """Some clients show a question only during a prompt, so a prompt repeats those that still wait."""
        for question in self._questions.values():
            question.cancel()
        self._questions.clear()
        self._ask()

    def send_settings(self) -> None:
        self.update({"sessionUpdate": "current_mode_update", "currentModeId": self.session.state.mode})
        self._send_options()

    def _send_options(self) -> None:
        with suppress(BatonError):  # the prompt reports a bad setting
            options = config_options.config_options(self.engine, self.session)
            self.update({"sessionUpdate": "config_option_update", "configOptions": options})

    def _send_title(self) -> None:
        self.update({"sessionUpdate": "session_info_update", "title": self.session.state.title})

    def _send_usage(self) -> None:
        if (state := self.session.state).window:
            update: Json = {"sessionUpdate": "usage_update", "used": state.used, "size": state.window}
            if state.spent.cost is not None:
                update["cost"] = {"amount": state.spent.cost, "currency": "USD"}
            self.update(update | {"_meta": {"baton": {"usage": usage_view(state.spent)}}})

    def _send_commands(self) -> list[str]:
        """Returns what is wrong with the command files that were passed over."""
        known, problems = commands.available(self.engine, self.session)
        listed = [
            {"name": c.name, "description": c.description} | ({"input": {"hint": c.hint}} if c.hint else {})
            for c in known
        ]
        self.update({"sessionUpdate": "available_commands_update", "availableCommands": listed})
        return problems

    def _commands_changed(self) -> None:
        if self.handle.is_open:
            self._send_commands()

    def _greet(self, session: Session, notes: tuple[str, ...]) -> None:
        if session is not self.session or not self.handle.is_open:
            return
        problems = self._send_commands()
        commands.offers_of(self.engine, session).watchers.add(self._commands_changed)
        if session.state.title:
            self._send_title()
        self._send_usage()
        for note in (*notes, *sessions.opening_notes(self.engine, session), *problems):
            self.notice(note, "warning")
        for review in session.state.open_reviews:
            for update in self._translator.introduce(review):
                self.update(update)
        self._ask()

    def _on_event(self, event: ev.Event) -> None:
        own = isinstance(event, ev.TurnStarted | ev.Steered) and event.prompt.id in self.own_turns
        # Its own prompt's stop reason tells a client the ending, but ACP has none for a loop.
        own |= isinstance(event, ev.TurnEnded) and event.turn in self.own_turns and event.stop != "looping"
        for update in self._translator.updates(event):
            if self.client.panel or not own or "toolCallId" in update:
                self.update(update)
        match event:
            case ev.Said() | ev.Thought() | ev.Output():
                return
            case ev.Replied() | ev.Spent():
                self._send_usage()
            case ev.Titled():
                self._send_title()
            case ev.ModeSet():
                self.send_settings()
            case ev.ModelSet() | ev.RoleSet():
                self._send_options()
            case ev.TurnStarted() if self._offers_roles:
                self._offers_roles = False
                self._send_options()
            case ev.Revised(name) if question := self._questions.pop(name, None):
                question.cancel()  # it shows the old text
            case ev.Moved(root):
                self.notice(moved_to(root))
        self._ask()

    def _ask(self) -> None:
        """Bring the client's questions into line with what waits."""
        if self.client.panel:
            return self.send_status()
        waiting = {review.approval.id: review for review in self.session.state.waiting}
        for name in self._questions.keys() - waiting.keys():
            self._questions.pop(name).cancel()
        for name, review in waiting.items():
            if name not in self._questions and self.handle.is_open:
                self._questions[name] = self.engine.tasks.start(self._question(self.session, review))
        return None

    def send_status(self) -> None:
        from acp_server.acp.views import status_view

        if (status := status_view(self.name, self.session)) != self._status:
            self._status = status
            self.client.connection.notify("_baton/status", msgspec.to_builtins(status))

    async def _question(self, session: Session, review: Review) -> None:
        from acp_server.acp import permissions

        try:
            given = await permissions.ask(self.client, self.name, self._aliases, session, review)
        except RpcError as error:
            log.warning("the client failed a question: %s", error)
            given = None
        if given is None:
            await asyncio.sleep(_DISMISSED_SECONDS)
            if review.approval.is_draft and not session.state.turn:
                for update in self._translator.keep_draft():
                    self.update(update)
                return None
            how = f"/accept, /reject or `baton approvals accept {review.approval.id}`"
            return self.notice(
                f"Still waiting: {review.approval.title}. Answer with {how}, or stop the turn."
            )
        try:
            await self.handle.answer(review, given)
        except BatonError as error:
            self.notice(f"{error.summary}: {error.reason}.", "warning")
        return None
