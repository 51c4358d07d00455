"""Which long results the model still has, and how pruning one changes its context."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from acp_server.events import Masked, Seen
from acp_server.messages import Image, Message, Reply, Text, ToolCall, ToolResult, UserMessage
from acp_server.models.signatures import after_history_changed

LONG = 800  # characters; a note in place of a shorter result would save too little


class LongResult(Struct):
    index: int  # in the model's messages
    call: ToolCall
    result: ToolResult  # as the tool gave it
    seen: tuple[Seen, ...] = ()
    repeats: str = ""  # the call whose result it refers to, for the lines that they share
    cut: bool = False


def is_long(result: ToolResult) -> bool:
    return len(result.text) > LONG or bool(result.images)


def long_results(messages: Sequence[Message]) -> dict[str, LongResult]:
    calls = {call.id: call for message in messages if isinstance(message, Reply) for call in message.calls}
    return {
        message.call: LongResult(index, calls[message.call], message)
        for index, message in enumerate(messages)
        if isinstance(message, ToolResult) and is_long(message) and message.call in calls
    }


def apply(
    event: Masked, messages: list[Message], results: dict[str, LongResult], seen: dict[str, Seen]
) -> int:
    """Apply pruning to the model's messages. Returns the position of the first one that changed."""
    first, lost = len(messages), []
    for mask in event.results:
        if not (long := results.get(mask.call)):
            continue
        first = min(first, long.index)
        long.repeats, long.cut = mask.repeats, mask.how == "cut"
        images = () if mask.how == "removed" else long.result.images
        messages[long.index] = replace(long.result, text=mask.text or long.result.text, images=images)
        if mask.how == "removed":
            del results[mask.call]
        if mask.how != "shared" and long.call.kind == "read":
            lost.append(long)
    for long in lost:
        _forget(long, results, seen)
    notes = iter(event.images)
    for index, message in enumerate(messages if event.images else ()):
        if isinstance(message, UserMessage) and (masked := _without_images(message, notes)) != message:
            messages[index], first = masked, min(first, index)
    messages[first:] = map(after_history_changed, messages[first:])
    return first


def _without_images(message: UserMessage, notes: Iterator[str]) -> UserMessage:
    return UserMessage(
        tuple(
            Text(note) if isinstance(block, Image) and (note := next(notes, "")) else block
            for block in message.content
        )
    )


def _forget(long: LongResult, results: dict[str, LongResult], seen: dict[str, Seen]) -> None:
    """Note that a file's text was pruned.

    The model may still edit it by quoting, but must read it again to replace it.
    """
    kept = (other for other in results.values() if other.call.kind == "read" and not other.cut)
    whole = {one.path for other in kept for one in other.seen if one.whole}
    for file in long.seen[:1]:
        if file.path in seen and file.path not in whole:
            seen[file.path] = replace(seen[file.path], whole=False)
    for instructions in long.seen[1:]:  # they come again with the next file from their folder
        seen.pop(instructions.path, None)
