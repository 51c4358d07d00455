"""How long to wait before a failed request is sent again, and when to give up."""

import random

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.models.failures import Retryable
from acp_server.settings import NetworkSettings

FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 30


class Retries:
    """The retries of one request.

    A failure gets `retries` more tries; a busy provider is waited for up to `busy_seconds`.
    """

    def __init__(self, network: NetworkSettings) -> None:
        self._network = network
        self._faults = self._busy = 0
        self._waited = 0.0

    def after(self, error: Retryable) -> tuple[float, Notice]:
        """The seconds to wait and what to tell the user. Raises if there is to be no other try."""
        left = self._network.busy_seconds - self._waited
        if error.wait is not None and error.wait > left:
            advice = f"try again in {_duration(error.wait)}, or choose another model with /model"
            raise BatonError(error.summary, error.reason, advice) from None
        retries = min(self._network.retries, error.most_retries)
        if error.busy:
            self._busy = tries = self._busy + 1
            given_up, progress = not retries or left <= 0, f"giving up in {_duration(left)}"
        else:
            self._faults = tries = self._faults + 1
            given_up, progress = tries > retries, f"{tries} of {retries}"
        if given_up:
            raise error
        wait = min(FIRST_BACKOFF * 2 ** min(tries - 1, 20), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        if error.wait is not None:  # a provider that keeps naming short waits is not hammered
            wait = error.wait if tries <= retries else max(error.wait, wait)
        if error.busy:
            self._waited += (wait := min(wait, left))
        cause = f"{error.summary}: {error.reason}" if error.reason else error.summary
        return wait, Notice(
            f"{cause.rstrip('.')}. Retrying in {_duration(wait)} ({progress}).", "warning", "retry"
        )


def _duration(seconds: float) -> str:
    if seconds <= 90:
        return f"{round(seconds, 1):g} s"
    return f"{round(seconds / 60)} minutes" if seconds < 7200 else f"{round(seconds / 3600, 1):g} hours"
