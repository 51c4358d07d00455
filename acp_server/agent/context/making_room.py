"""Keeping each request within the context window: first by pruning, and by compaction if that is not enough."""

import re

from acp_server.agent.context import pruning
from acp_server.agent.context.fitting import fitted
from acp_server.agent.context.repeated_lines import without_repeats
from acp_server.agent.context.size import estimate, first_unseen, request_size, window_of
from acp_server.agent.session.long_results import LongResult
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Masked
from acp_server.models.request import ContextTooLong

FULL = 0.85  # of the window; the rest is for the reply
FRESH_SHARE = 0.5  # of the window, for the results of one step
_KEPT_SHARE = 0.25  # of the limit, for the old results that stay once it is reached
_ROOMY = 0.75  # of the limit; pruning that gets below this spares a summary
_SMALLEST_WINDOW = 4000
_ABOUT_SIZE = r"too (long|large|big|many)|exceed|overflow|(input|prompt|message)s?.{0,20}(length|size|tokens)"


async def make_room(run: RunContext, refused_window: int = 0) -> None:
    """Shrink the context if need be. After a request was refused, `refused_window` is the size to aim for."""
    state, window = run.state, refused_window or window_of(run)
    if run.turn.steps == 0 and state.results:
        await pruning.prune_earlier_turns(run)
    if refused_window or any(map(pruning.images_in, state.messages[first_unseen(state) :])):
        await pruning.prune_old_images(run, all_seen=bool(refused_window))
    limit, most_fresh = min(int(FULL * window), run.settings.agent.compact_at), int(FRESH_SHARE * window)

    def size_once_fitted() -> int:
        return request_size(run) - max(_size(run, _fresh(run)) - most_fresh, 0)

    if refused_window or size_once_fitted() > limit:
        await pruning.prune_all_but(run, int(_KEPT_SHARE * limit))
        if size_once_fitted() > _ROOMY * limit:
            from acp_server.agent.context.compaction import compact_in_turn

            await compact_in_turn(run, min(window, int(limit / FULL)), must=bool(refused_window))
    if fresh := _fresh(run):
        if masks := tuple(without_repeats(state, fresh)):
            await run.session.append(Masked(masks))
        room = int(FULL * window) - request_size(run) + _size(run, fresh)
        if masks := tuple(fitted(run, fresh, min(room, most_fresh))):
            await run.session.append(Masked(masks))


def window_after(run: RunContext, error: BatonError) -> int:
    """The window to try next if the request was refused for its length, or likely was; else 0."""
    from acp_server.models.failures import Refused

    size, window = request_size(run), window_of(run)
    if isinstance(error, ContextTooLong):
        window = min(window, error.window or window)
    elif (
        not isinstance(error, Refused)
        or size < _SMALLEST_WINDOW
        or (size < window / 2 and not re.search(_ABOUT_SIZE, error.reason, re.IGNORECASE))
    ):
        return 0
    return max(min(window, size * 3 // 4), 1)  # whatever the estimate says, that much did not fit


def _fresh(run: RunContext) -> list[LongResult]:
    """The long results that the model has not seen yet."""
    state = run.state
    calls = (getattr(message, "call", "") for message in state.messages[first_unseen(state) :])
    return [state.results[call] for call in calls if call in state.results]


def _size(run: RunContext, results: list[LongResult]) -> int:
    return estimate(run.state.messages[long.index] for long in results)
