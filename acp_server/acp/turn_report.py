"""What a script needs to know of its own turn, taken as it happens, since another may follow at once."""

import asyncio

import msgspec

from acp_server.acp.connection import Json
from acp_server.acp.open_session import OpenSession
from acp_server.acp.views import approval_view
from acp_server.agent.door import providers
from acp_server.agent.door.core import Review, Turn
from acp_server.agent.door.views.approval import card_of
from acp_server.agent.door.views.draft import WaitingDraft, waiting_draft
from acp_server.agent.door.views.ending import ending_of
from acp_server.agent.door.views.usage import usage_view
from acp_server.events import Decided, Event, Proposed, TurnEnded
from acp_server.messages import Usage

_ALIVE_SECONDS = 0.5


class TurnReport:
    def __init__(self, opened: OpenSession, turn: str) -> None:
        self._opened, self._session, self._turn = opened, opened.session, turn
        self._reviews: dict[str, Review] = {}
        self._text: str | None = None  # once the turn has ended
        self._record: Turn | None = None
        self._draft: WaitingDraft | None = None
        self._heartbeat: asyncio.Task[None] | None = None
        self._session.listeners.append(self._listen)

    def close(self) -> None:
        self._session.listeners.remove(self._listen)
        if self._heartbeat:
            self._heartbeat.cancel()

    def at_end(self, ended: TurnEnded) -> Json:
        turn = "" if self._text is None else ended.turn
        report: Json = {"turn": turn, "stop": ended.stop, "text": self._text or "", "denied": self._denied()}
        report["usage"] = msgspec.to_builtins(usage_view(self._record.spent if self._record else Usage()))
        report["draft"] = msgspec.to_builtins(self._draft)
        return report | {"ending": msgspec.to_builtins(ending)} if (ending := ending_of(ended)) else report

    def _listen(self, event: Event) -> None:
        state = self._session.state
        if state.turn and state.turn.prompt.id == self._turn:
            self._record = state.turn
        match event:
            case TurnEnded(self._turn):
                self._text, self._draft = state.answer, waiting_draft(state)
            case Proposed(approval) if (
                review := state.reviews.get(approval.id)
            ) and review.turn == self._turn:
                self._reviews[approval.id] = review
            case Decided(name, _, "accepted", self._opened.handle.surface.name) if name in self._reviews:
                self._heartbeat = self._heartbeat or self._opened.engine.tasks.start(self._send_heartbeats())

    async def _send_heartbeats(self) -> None:
        """Tell the script that the turn is alive while a tool runs or a request is open, from its first approval on."""
        opened, state = self._opened, self._session.state
        while True:
            text = state.answer + "".join(state.said)
            so_far = {"sessionId": opened.name, "turn": self._turn, "text": text, "denied": self._denied()}
            opened.client.connection.notify("_baton/alive", so_far)
            await asyncio.sleep(_ALIVE_SECONDS)
            while providers.is_backing_off(opened.engine, self._session.id):
                await asyncio.sleep(_ALIVE_SECONDS)

    def _denied(self) -> list[Json]:
        return [
            msgspec.to_builtins(approval_view(review, self._session.state.root))
            for review in self._reviews.values()
            if card_of(review.approval).typed_text != "answer"  # a skipped question denies nothing
            and any(d.verdict == "rejected" for d in review.decisions.values())
        ]
