"""What a script needs to know of its own turn, taken as it happens, since another may follow at once."""

import asyncio

import msgspec

from acp_server.acp.connection import Json
from acp_server.acp.open_session import OpenSession
from acp_server.acp.views import approval_view
from acp_server.agent.session.state import Review
from acp_server.events import Decided, Event, Proposed, TurnEnded

_ALIVE_SECONDS = 0.5


class TurnReport:
    def __init__(self, opened: OpenSession, turn: str) -> None:
        self._opened, self._session, self._turn = opened, opened.session, turn
        self._reviews: dict[str, Review] = {}
        self._text: str | None = None  # once the turn has ended
        self._pulse: asyncio.Task[None] | None = None
        self._session.listeners.append(self._listen)

    def close(self) -> None:
        self._session.listeners.remove(self._listen)
        if self._pulse:
            self._pulse.cancel()

    def at_end(self, ended: TurnEnded) -> Json:
        turn = "" if self._text is None else ended.turn
        return {"turn": turn, "stop": ended.stop, "text": self._text or "", "denied": self._denied()}

    def _listen(self, event: Event) -> None:
        state = self._session.state
        match event:
            case TurnEnded(self._turn):
                self._text = state.answer
            case Proposed(approval) if (
                review := state.reviews.get(approval.id)
            ) and review.turn == self._turn:
                self._reviews[approval.id] = review
            case Decided(name, _, "accepted", self._opened.surface.name) if name in self._reviews:
                self._pulse = self._pulse or self._opened.engine.tasks.start(self._show_life())

    async def _show_life(self) -> None:
        """From the script's first approval on, for as long as a tool runs or a model request is open."""
        opened, state = self._opened, self._session.state
        while True:
            text = state.answer + "".join(state.said)
            so_far = {"sessionId": opened.name, "turn": self._turn, "text": text, "denied": self._denied()}
            opened.client.connection.notify("_baton/alive", so_far)
            await asyncio.sleep(_ALIVE_SECONDS)
            while self._session.id in opened.engine.models.resting:
                await asyncio.sleep(_ALIVE_SECONDS)

    def _denied(self) -> list[Json]:
        return [
            msgspec.to_builtins(approval_view(review))
            for review in self._reviews.values()
            if review.approval.kind != "question"
            and any(d.verdict == "rejected" for d in review.decisions.values())
        ]
