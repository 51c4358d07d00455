"""Some servers send a call, or its arguments, more than once. It must still run once."""

from typing import Any

import msgspec
from msgspec import Struct

_MOST_RESTARTS = 8  # pieces that are tried as the start of the final copy


class PartialCall(Struct, eq=False):
    """A tool call that is still arriving."""

    id: str = ""
    name: str = ""
    arguments: list[str] = []


def without_repeats(calls: list[PartialCall]) -> list[PartialCall]:
    """Drop calls that the server sent twice. Calls with different ids are kept, however alike they are."""
    kept: list[PartialCall] = []
    for call in calls:
        call.arguments = [_sent_once(call.arguments)]
        # Where one id serves for different calls it tells nothing, and only a call's neighbour can be its copy.
        same_id = [earlier for earlier in kept if call.id and earlier.id == call.id][-1:]
        neighbour = [earlier for earlier in kept[-1:] if not (earlier.id and call.id)]
        for earlier in same_id or neighbour:
            before, now = earlier.arguments[0], call.arguments[0]
            if earlier.name == call.name and (_same(before, now) or (same_id and _begins(now, before))):
                earlier.arguments = call.arguments
                break
            if same_id and call.name in ("", earlier.name) and _begins(before, now):
                break
        else:
            kept.append(call)
    return kept


def _sent_once(pieces: list[str]) -> str:
    """Repair arguments that were doubled, restarted or sent as growing snapshots. All others are left as they came."""
    whole = "".join(pieces)
    if _object(whole) is not None:
        return whole
    for once in (whole[: len(whole) // 2], whole.removesuffix("{}"), whole.removeprefix("{}")):
        if _object(once) is not None and whole in (once + once, once + "{}", "{}" + once):
            return once
    starts = [at for at, piece in enumerate(pieces) if at and piece.lstrip().startswith("{")]
    for at in reversed(starts[-_MOST_RESTARTS:]):
        last = "".join(pieces[at:])
        if _object(last) is not None and _lead_up_to(pieces[:at], last):
            return last
    return whole


def _lead_up_to(pieces: list[str], last: str) -> bool:
    if _same("".join(pieces), last):
        return True
    bare, at = _bare(last), 0
    for piece in map(_bare, pieces):
        if bare.startswith(piece, at):
            at += len(piece)
        elif bare.startswith(piece):
            at = len(piece)
        else:
            return False
    return True


def _same(one: str, other: str) -> bool:
    return one == other or ((value := _object(one)) is not None and value == _object(other))


def _begins(whole: str, start: str) -> bool:
    return start == "{}" or (_object(start) is None and _bare(whole).startswith(_bare(start)))


def _bare(text: str) -> str:
    return "".join(text.split())


def _object(text: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
