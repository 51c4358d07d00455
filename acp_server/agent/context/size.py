"""How full the model's context is."""

from collections.abc import Iterable

from acp_server.agent.turn.run_context import RunContext
from acp_server.messages import Block, Image, Message, Reply, UserMessage
from acp_server.models.providers import context_window

FULL = 0.85
_IMAGE_TOKENS = 1600


def tokens_in(text: str) -> int:
    """An estimate that errs high, by bytes, so that it also holds for CJK text."""
    return (len(text) if text.isascii() else len(text.encode())) // 3


def estimate(messages: Iterable[Message]) -> int:
    return sum(map(_tokens, messages))


def _tokens(message: Message) -> int:
    if isinstance(message, UserMessage):
        return 4 + sum(map(_block_tokens, message.content))
    if isinstance(message, Reply):
        return 4 + tokens_in(message.text) + sum(10 + tokens_in(call.arguments) for call in message.calls)
    return 10 + tokens_in(message.text) + _IMAGE_TOKENS * len(message.images)


def _block_tokens(block: Block) -> int:
    return _IMAGE_TOKENS if isinstance(block, Image) else tokens_in(block.text or "")


def window_of(run: RunContext) -> int:
    assert run.state.model
    return run.state.window or context_window(run.settings, run.state.model)


def is_nearly_full(run: RunContext) -> bool:
    """The provider's last count, and an estimate of what came after it."""
    state = run.state
    return state.used + estimate(state.messages[state.counted :]) > FULL * window_of(run)
