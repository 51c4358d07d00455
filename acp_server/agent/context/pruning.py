"""Replacing old results and images with a note of how to get each back. The log keeps them whole.

A change to the history breaks the provider's cache from there on, so it is made in batches, and only where it pays.
"""

import binascii
import os
from collections.abc import Iterable, Iterator

from acp_server.agent.context.size import estimate, first_unseen, tokens_of
from acp_server.agent.session.long_results import LongResult
from acp_server.agent.session.session import scratch_folder
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Mask, Masked
from acp_server.messages import LOOKUP_KINDS, Image, Message, Reply, ToolResult, UserMessage
from acp_server.text import as_bytes, digest

RECENT_TOKENS = 16_000  # of earlier turns' results stay, since a prompt often follows up on the last of them
LEAST_BATCH = 12_000  # tokens
# A cached token costs about a tenth of the price, and one that is cached anew a quarter more than it.
_CACHED, _REWRITTEN, _REQUESTS_AHEAD = 0.1, 1.25, 25
MOST_IMAGES, MOST_IMAGE_BYTES = 20, 12_000_000  # beyond these, providers lower their limits or refuse
KEPT_IMAGES, KEPT_IMAGE_BYTES = 6, 4_000_000


async def prune_earlier_turns(run: RunContext) -> None:
    """Prune the results of earlier turns. Instructions, the user's answers and sub-agents' reports stay."""
    state = run.state
    unseen = first_unseen(state)
    plain = [long for long in state.results.values() if long.index < unseen and _is_plain_output(long)]
    old = _beyond(run, plain, RECENT_TOKENS)
    if (saved := estimate(state.messages[long.index] for long in old)) < LEAST_BATCH:
        return
    rewritten = estimate(state.messages[old[0].index : unseen]) - saved
    if saved * _CACHED * _REQUESTS_AHEAD > rewritten * (_REWRITTEN - _CACHED):
        await run.session.append(Masked(removing(run, old)))


async def prune_all_but(run: RunContext, tokens: int) -> None:
    """Prune all but the newest results, for a full context. What the model has not seen yet always stays."""
    unseen = first_unseen(run.state)
    results = (long for long in run.state.results.values() if long.index < unseen)
    if old := _beyond(run, [long for long in results if not _is_instructions(long)], tokens):
        await run.session.append(Masked(removing(run, old)))


async def prune_old_images(run: RunContext, *, all_seen: bool = False) -> None:
    state = run.state
    found = [(index, image) for index, message in enumerate(state.messages) for image in images_in(message)]
    size, unseen = sum(len(image.data) for _, image in found), first_unseen(state)
    if not all_seen and len(found) <= MOST_IMAGES and size <= MOST_IMAGE_BYTES:
        return
    old: list[tuple[int, Image]] = []
    for index, image in found:
        few = len(found) - len(old) <= KEPT_IMAGES and size <= KEPT_IMAGE_BYTES
        if index >= unseen or (few and not all_seen):
            break
        old.append((index, image))
        size -= len(image.data)
    positions = {index for index, _ in old}
    results = removing(run, [long for long in state.results.values() if long.index in positions])
    notes = tuple(
        f"[An image was removed here to save space. {_saved_image(run, image)}]"
        for index, image in old
        if isinstance(state.messages[index], UserMessage)
    )
    if results or notes:
        await run.session.append(Masked(results, notes))


def images_in(message: Message) -> Iterable[Image]:
    if isinstance(message, Reply):
        return ()
    if isinstance(message, ToolResult):
        return message.images
    return [block for block in message.content if isinstance(block, Image)]


def removing(run: RunContext, results: list[LongResult]) -> tuple[Mask, ...]:
    masks = [Mask(long.call.id, "removed", _note(run, long)) for long in results]
    return (*masks, *for_repeats_of(run, {long.call.id for long in results}))


def for_repeats_of(run: RunContext, calls: set[str]) -> Iterator[Mask]:
    """A result that refers to one of these goes too, or is given whole if the model has yet to see it."""
    unseen = first_unseen(run.state)
    for long in run.state.results.values():
        if long.repeats in calls and long.call.id not in calls:
            fresh = long.index >= unseen
            yield Mask(long.call.id, "shared") if fresh else Mask(long.call.id, "removed", _note(run, long))


def where_to_find(run: RunContext, long: LongResult) -> str:
    """Tell the model how to get a pruned result back.

    A command's or a request's output is saved to a file, so that it need not run again.
    """
    if long.call.kind in LOOKUP_KINDS:
        return "Call the tool again if you need it."
    places = [_saved_image(run, image) for image in long.result.images]
    return " ".join([_saved(run, as_bytes(long.result.text), "txt"), *places])


def _note(run: RunContext, long: LongResult) -> str:
    outcome = "This old result, a failure," if long.result.failed else "This old result"
    return f"[{outcome} was removed to save space. {where_to_find(run, long)}]"


def _saved_image(run: RunContext, image: Image) -> str:
    try:
        return _saved(run, binascii.a2b_base64(image.data), image.mime.rpartition("/")[2])
    except ValueError:  # an imported session can hold anything
        return "It cannot be brought back."


def _saved(run: RunContext, data: bytes, extension: str) -> str:
    from acp_server.tools.shell.output import create_private

    path = scratch_folder(run.engine.home, run.session.id) / f"{digest(data)[:8]}.{extension}"
    try:
        with create_private(path) as file:
            file.write(data)
    except OSError as error:
        return f"It could not be saved: {error.strerror}."
    return f"It is in {path}"


def _beyond(run: RunContext, results: list[LongResult], tokens: int) -> list[LongResult]:
    """The older results that remain once the newest have used up `tokens`."""
    for count in range(len(results), 0, -1):
        if (tokens := tokens - tokens_of(run.state.messages[results[count - 1].index])) < 0:
            return results[:count]
    return []


def _is_plain_output(long: LongResult) -> bool:
    # A read that saw a second file brought a folder's instructions along.
    lasting = long.call.kind not in (*LOOKUP_KINDS, "execute", "fetch", "other") or len(long.seen) > 1
    return not (lasting or _is_instructions(long))


def _is_instructions(long: LongResult) -> bool:
    names = map(os.path.basename, long.call.paths)
    return long.call.name == "ask_user" or any(n in ("SKILL.md", "AGENTS.md", "CLAUDE.md") for n in names)
