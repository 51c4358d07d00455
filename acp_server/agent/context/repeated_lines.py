"""Leaving out of a new result the lines that the model still has in an earlier one."""

import re
from collections.abc import Iterator

from acp_server.agent.session.long_results import LongResult
from acp_server.agent.session.state import State
from acp_server.events import Mask
from acp_server.messages import LOOKUP_KINDS

LEAST_SAVED = 2000  # characters
_AROUND = 4  # shared lines that stay on each side of a difference, and at both ends
_LEAST_RUN = 8  # lines
_MOST_TRIED, _MOST_LINES = 4, 5000
_LINE_NUMBER = re.compile(r"(?m)^\d+\t")


def without_repeats(state: State, fresh: list[LongResult]) -> Iterator[Mask]:
    for long in fresh:
        if long.repeats or long.cut or long.result.images or len(long.result.text) < LEAST_SAVED:
            continue
        earlier = [one for one in state.results.values() if one.index < fresh[0].index and _alike(one, long)]
        if earlier and earlier[-1].repeats and _asks_again(earlier[-1], long):
            continue
        for base in [one for one in reversed(earlier) if not (one.repeats or one.cut)][:_MOST_TRIED]:
            text = _abridged(base, long)
            if len(long.result.text) - len(text) >= max(LEAST_SAVED, len(text)):
                yield Mask(long.call.id, "shared", text, base.call.id)
                break


def _alike(earlier: LongResult, later: LongResult) -> bool:
    """Whether two calls may share lines.

    Reads of different ranges may not, since the model asked for just those lines.
    """
    same_tool = earlier.call.name == later.call.name
    return same_tool and (later.call.kind == "execute" or earlier.call.arguments == later.call.arguments)


def _asks_again(earlier: LongResult, later: LongResult) -> bool:
    """Whether the model repeated a call and got the same result, which means that the short form was not enough."""
    return (earlier.call.arguments, earlier.result.text) == (later.call.arguments, later.result.text)


def _abridged(base: LongResult, long: LongResult) -> str:
    is_file = long.call.kind == "read"
    # An edit renumbers the lines below it, which are the same for all that.
    old, new = (
        (_LINE_NUMBER.sub("", one.result.text) if is_file else one.result.text).split("\n")
        for one in (base, long)
    )
    distinct = set(old), set(new)
    if max(len(old), len(new)) > _MOST_LINES or 2 * len(distinct[0] & distinct[1]) < max(map(len, distinct)):
        return long.result.text
    from rapidfuzz.distance import Indel

    lines, shown, done = long.result.text.split("\n"), [], 0
    for block in Indel.opcodes(old, new):
        start, end = block.dest_start + _AROUND, block.dest_end - _AROUND
        if block.tag == "equal" and end - start >= _LEAST_RUN:
            shown += [*lines[done:start], f"[… {end - start} lines as before …]"]
            done = end
    way_back = "" if long.call.kind not in LOOKUP_KINDS else " Repeat this call to get them all."
    source = base.call.title or base.call.name
    heading = f'[Lines that are the same as in the result of "{source}" above are left out.{way_back}]'
    return "\n".join([heading, *shown, *lines[done:]])
