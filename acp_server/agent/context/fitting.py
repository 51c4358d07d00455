"""Cutting new results down to the room that there is, so that the model sees some of each."""

from collections.abc import Iterator

from acp_server.agent.context.pruning import where_to_find
from acp_server.agent.context.size import tokens_in, tokens_of
from acp_server.agent.session.long_results import LongResult
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Mask
from acp_server.messages import LOOKUP_KINDS

LEAST_TOKENS = 300  # of each result, however little room there is
_NOTE_TOKENS = 80


def fitted(run: RunContext, fresh: list[LongResult], room: int) -> Iterator[Mask]:
    """Cut results to fit. Short ones stay whole, and the long ones share the remaining room equally."""
    sizes = {long.call.id: tokens_of(run.state.messages[long.index]) for long in fresh}
    for done, long in enumerate(sorted(fresh, key=lambda one: sizes[one.call.id])):
        share = max(room // (len(fresh) - done), LEAST_TOKENS)
        room -= min(share, sizes[long.call.id])
        if sizes[long.call.id] > share and tokens_in(long.result.text) > share:
            yield Mask(long.call.id, "cut", _cut(run, long, share - _NOTE_TOKENS))


def _cut(run: RunContext, long: LongResult, tokens: int) -> str:
    text, is_lookup = long.result.text, long.call.kind in LOOKUP_KINDS
    length = len(text) * tokens // tokens_in(text)
    # A file is read on from where it stops, while a command's outcome is at its end.
    at_end = length // 10 if is_lookup else length * 2 // 3
    head, tail = text[: length - at_end], text[len(text) - at_end :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    way_back = "Ask for the rest in smaller parts." if is_lookup else where_to_find(run, long)
    left_out = len(text) - len(head) - len(tail)
    return f"{head}\n[… {left_out:,} characters do not fit the context window. {way_back} …]\n{tail}"
