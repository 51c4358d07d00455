"""How full the model's context is."""

from collections.abc import Iterable

import msgspec

from acp_server.agent.session.state import State
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Notice
from acp_server.messages import Block, Image, Message, Reply, UserMessage
from acp_server.models.context_windows import ServedWindows
from acp_server.models.providers import assumed_window, context_window

BYTES_PER_TOKEN = 3
_IMAGE_TOKENS = 1600
_CRAMPED = 16_000


def tokens_in(text: str) -> int:
    """An estimate that errs high, by bytes, so that it also holds for CJK text."""
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // BYTES_PER_TOKEN


def estimate(messages: Iterable[Message]) -> int:
    return sum(map(tokens_of, messages))


def tokens_of(message: Message) -> int:
    if isinstance(message, UserMessage):
        return 4 + sum(map(_block_tokens, message.content))
    if isinstance(message, Reply):
        return 4 + tokens_in(message.text) + sum(10 + tokens_in(call.arguments) for call in message.calls)
    return 10 + tokens_in(message.text) + _IMAGE_TOKENS * len(message.images)


def _block_tokens(block: Block) -> int:
    return _IMAGE_TOKENS if isinstance(block, Image) else tokens_in(block.text or "")


def window_of(run: RunContext) -> int:
    assert run.state.model
    if run.state.window:
        return run.state.window
    # Looking the window up is slow, and until a reply brings it, it matters only to a long conversation.
    assumed = assumed_window(run.settings, run.state.model)
    is_short = estimate(run.state.messages) < assumed // 4
    return assumed if is_short else context_window(run.engine.home, run.settings, run.state.model)


async def served_window(run: RunContext) -> int:
    """What the user's own server says that it gives the model, or 0."""
    assert run.state.model
    window = await run.engine.resources.get(ServedWindows).of(run.engine.home, run.settings, run.state.model)
    if 0 < window < _CRAMPED and window != run.state.window:
        advice = "Start it with 32,768 or more: for Ollama, set OLLAMA_CONTEXT_LENGTH."
        text = f"The server gives {run.state.model} a window of only {window:,} tokens. {advice}"
        run.session.stream(Notice(text, "warning"))
    return window


def request_size(run: RunContext) -> int:
    """The provider's last count, and an estimate of what came after it."""
    state = run.state
    if state.counted:
        return state.used + estimate(state.messages[state.counted :])
    assert state.instructed
    tools = msgspec.json.encode([tool.spec for tool in run.tools.values()])
    # These are mostly English, which takes about four bytes a token.
    return (len(state.instructed.system) + len(tools)) // 4 + estimate(state.messages)


def first_unseen(state: State) -> int:
    """Where the messages begin that came after the model's last reply."""
    positions = reversed(range(len(state.messages)))
    return next((index + 1 for index in positions if isinstance(state.messages[index], Reply)), 0)
