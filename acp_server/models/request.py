"""What the agent asks of a model, and what comes back, in every dialect."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from acp_server.errors import BatonError
from acp_server.events import Notice, Said, Thought
from acp_server.messages import Message, Reply, ToolSpec, Usage

OnDelta = Callable[[Said | Thought | Notice], None]


class Request(Struct, frozen=True):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    session: str = ""  # empty for one-off requests, which neither think nor fill the provider's cache
    # Lives as long as the open session, so that a dialect can encode each message once.
    memo: dict[Any, Any] = field(default_factory=dict)


class Completion(Struct, frozen=True):
    reply: Reply
    usage: Usage
    stop: Literal["completed", "output_limit", "refusal"]
    window: int  # the model's context size in tokens
    meant_a_call: bool = False  # the reply seems to want a tool, but has no call


class StreamBroken(BatonError):
    """The stream failed, in a way worth retrying, after part of the reply was passed on."""


class KeyRejected(BatonError):
    """The provider does not accept credentials that were fetched, and can be fetched again."""


class NoSuchModel(BatonError):
    """The provider has no model of that name: it is misspelt, retired, or not open to this account."""


class ContextTooLong(BatonError):
    """The provider refused the request for its length."""

    window: int | None = None  # the limit, if the provider named it
