"""Why a turn ended before its work was done."""

from typing import Literal, assert_never

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.events import TurnEnded


class Ending(Struct, frozen=True):
    summary: str
    reason: str = ""
    next: str = ""
    severity: Literal["warning", "error"] = "warning"

    @property
    def as_error(self) -> BatonError:
        return BatonError(self.summary, self.reason, self.next)

    @property
    def text(self) -> str:
        """In one line."""
        return str(self.as_error) if self.severity == "error" else f"{self.as_error}."


def ending_of(ended: TurnEnded) -> Ending | None:
    match ended.stop:
        case "completed" | "max_iterations" | "budget":  # each limit has its own notice
            return None
        case "cancelled":
            return Ending("Stopped")
        case "interrupted":
            return Ending("The turn was cut off before it finished", ended.reason or "the session is kept")
        case "output_limit":
            return Ending("The reply is cut short", "the model reached its output limit")
        case "looping":
            return Ending("Stopped a loop", "the model kept making the same calls, with the same results")
        case "refusal":
            return Ending("The model declined to go on")
        case "error":
            return Ending(ended.error, ended.reason, ended.next, "error")
        case _:
            assert_never(ended.stop)
