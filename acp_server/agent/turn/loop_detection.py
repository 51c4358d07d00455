"""Noticing a model that makes the same calls, with the same results, over and over."""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from acp_server.agent.session.session import Session
from acp_server.events import Noted
from acp_server.messages import Message, Reply, ToolResult

MOST_FAILING = 5  # rounds in which a call fails
MOST_PASSING = 12  # others may be waiting for something
_WARNED_BEFORE = 2  # rounds
_LONGEST_ROUND = 4  # replies
_WARNING = (
    "You are repeating the same calls and getting the same results. Try another way, or tell the user what "
    "blocks you. If this goes on, the turn is stopped."
)


class _Exchange(NamedTuple):
    fingerprint: int
    failed: bool


class Repeats:
    """The repeated calls of one turn, since the user last wrote."""

    def __init__(self) -> None:
        self._latest: deque[_Exchange] = deque(maxlen=MOST_PASSING * _LONGEST_ROUND)

    def forget(self) -> None:
        self._latest.clear()

    async def must_stop(self, session: Session) -> bool:
        """Whether the model is stuck in a loop.

        Call it after each reply's calls have ended; the model is warned first.
        """
        if (exchange := _last_exchange(session.state.messages)) is None:
            return False
        self._latest.append(exchange)
        latest = list(reversed(self._latest))
        left = min(_rounds_left(latest, size) for size in range(1, _LONGEST_ROUND + 1))
        if left == _WARNED_BEFORE:
            await session.append(Noted(_WARNING))
        return left <= 0


def _rounds_left(latest: Sequence[_Exchange], size: int) -> int:
    """How many more times a cycle of `size` replies may repeat. `latest` has the newest first."""
    alike = next((n for n in range(size, len(latest)) if latest[n] != latest[n - size]), len(latest))
    return (MOST_FAILING if any(one.failed for one in latest[:size]) else MOST_PASSING) - alike // size


def _last_exchange(messages: Sequence[Message]) -> _Exchange | None:
    results: list[ToolResult] = []
    for message in reversed(messages):
        if isinstance(message, ToolResult):
            results.append(message)
        elif isinstance(message, Reply):
            # Waiting for a long job looks the same each time, and is no loop.
            calls = [(call.name, call.arguments) for call in message.calls if call.name != "job_output"]
            failed = any(result.failed for result in results)
            if not results or not (calls or failed):
                return None
            # How long a failing run took differs each time.
            texts = [re.sub(r"\d+\.\d+ ?m?s\b", "", one.text) if one.failed else one.text for one in results]
            return _Exchange(hash((*calls, *texts)), failed)
    return None
