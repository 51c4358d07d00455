"""A conversation as JSON, with each message encoded only once."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acp_server.messages import (
    IMAGE_TYPES,
    Attachment,
    Image,
    Message,
    Reply,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    attachment_text,
)
from acp_server.models.catalog import Feature, Quirks, quirks_of
from acp_server.settings import Dialect, Effort
from acp_server.text import digest

NO_IMAGE = "[An image was left out: the model did not accept it.]"
CONTINUE = UserMessage((Text("Continue."),))  # newer models refuse a request that ends with their own words
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])

# Results travel together, because providers want them in one message or with nothing in between.
Unit = UserMessage | Reply | list[ToolResult]


class Target(Struct, frozen=True):
    """All that shapes a request, besides the conversation."""

    dialect: Dialect
    host: str
    model: str
    effort: Effort = "default"
    max_output: int | None = None
    without: frozenset[Feature] = frozenset()
    provider: str = ""
    loose_tools: frozenset[str] = frozenset()  # their schemas were refused, and go as prose

    @property
    def issuer(self) -> str:
        return f"{self.dialect} {self.host} {self.model}"

    @property
    def quirks(self) -> Quirks:
        return quirks_of(self.provider, self.host, self.model)

    def native(self, reply: Reply) -> Any:
        """What this model attached to a reply, if the reply is its own."""
        return reply.native if reply.issuer == self.issuer and "signatures" not in self.without else None


class History:
    def __init__(self, target: Target, translate: Callable[[Unit, Target], list[Any]]) -> None:
        self.target, self._translate = target, translate
        self.wanted = target  # before the provider refused any of it
        self.call_ids: set[str] = set()
        self._messages: list[Message] = []
        self._ends: list[int] = [0]  # for each unit, the number of messages up to its end
        self._sizes: list[int] = [0]  # for each unit, the number of encoded bytes up to its end
        self._encoded = bytearray()  # JSON items, each with a comma before it
        self._lacking: dict[Feature, int] = {}  # how many messages at the start go without a feature

    def without(self, feature: Feature) -> "History":
        """The same conversation, for a provider that refused `feature`."""
        reduced = History(self.target, self._translate)
        reduced.wanted, reduced._lacking = self.wanted, dict(self._lacking)
        # These are dropped from the messages so far only: the cause may be one oversized image, or signatures
        # that compaction made invalid.
        if feature in ("images", "signatures"):
            reduced._lacking[feature] = len(self._messages)
        else:
            reduced.target = replace(self.target, without=self.target.without | {feature})
        return reduced

    def aimed_at(self, target: Target) -> "History":
        """The same conversation with other settings."""
        other = History(target, self._translate)
        other.wanted, other._lacking = self.wanted, dict(self._lacking)
        return other

    def body(
        self, fields: dict[str, Any], key: str, opening: list[Any], messages: Sequence[Message]
    ) -> bytes:
        """`fields` as JSON, and last among them a list named `key`, of `opening` and the messages."""
        sent = list(_alternating(messages) if "free_order" in self.target.without else messages)
        if sent and isinstance(sent[-1], Reply):
            sent.append(CONTINUE)
        self._update(sent)
        head = encode(fields | {key: opening})[:-2]
        with memoryview(self._encoded) as encoded:
            return b"".join((head, encoded if opening else encoded[1:], b"]}"))

    def _update(self, messages: list[Message]) -> None:
        same = len(self._messages)
        if messages[:same] != self._messages:  # quick, since lists compare by identity first
            pairs = enumerate(zip(messages, self._messages, strict=False))
            same = next((at for at, (new, old) in pairs if new != old), len(messages))
            self._lacking = {feature: min(count, same) for feature, count in self._lacking.items()}
        if 0 < same < len(messages) and isinstance(messages[same], ToolResult):
            same -= 1  # it may belong to the unit before
        kept = bisect_right(self._ends, same)
        del self._ends[kept:], self._sizes[kept:], self._encoded[self._sizes[-1] :]
        del self._messages[self._ends[-1] :]
        for unit in _units(messages[self._ends[-1] :]):
            lacking = {feature for feature, count in self._lacking.items() if len(self._messages) < count}
            target = replace(self.target, without=self.target.without | lacking) if lacking else self.target
            if items := self._translate(unit, target):
                self._encoded += b"," + encode(items)[1:-1]
            if isinstance(unit, Reply):
                self.call_ids.update(call.id for call in unit.calls)
            self._messages += unit if isinstance(unit, list) else [unit]
            self._ends.append(len(self._messages))
            self._sizes.append(len(self._encoded))


def _units(messages: list[Message]) -> Iterator[Unit]:
    results: list[ToolResult] = []
    for message in messages:
        if isinstance(message, ToolResult):
            results.append(message)
            continue
        if results:
            yield results
            results = []
        yield message
    if results:
        yield results


def _alternating(messages: Sequence[Message]) -> Iterator[Message]:
    """Make user and model messages alternate, for models whose chat templates insist on that."""
    spoken = (each for each in messages if not isinstance(each, Reply) or each.text or each.calls)
    previous: type | None = None
    for kind, group in groupby(spoken, type):
        run = list(group)
        if kind is UserMessage:
            if previous is ToolResult:
                yield Reply("Noted.")
            yield UserMessage(tuple(b for each in run if isinstance(each, UserMessage) for b in each.content))
        elif replies := [each for each in run if isinstance(each, Reply)]:
            yield replace(replies[-1], text="".join(each.text for each in replies))
        else:
            yield from run
        previous = kind


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name that is not UTF-8 leaves lone surrogates in text
        import json

        text = json.dumps(value, ensure_ascii=False, default=lambda raw: json.loads(bytes(raw)))
        return text.encode(errors="replace")


def parts(blocks: Sequence[Text | Image | Attachment], target: Target) -> list[str | Image]:
    """Content as texts and images, never empty and with no blank text, which some providers refuse."""
    found: list[str | Image] = []
    for block in blocks:
        if isinstance(block, Image):
            found.append(block if block.mime in IMAGE_TYPES and "images" not in target.without else NO_IMAGE)
        elif (text := block.text if isinstance(block, Text) else attachment_text(block)).strip():
            found.append(text)
    return found or ["(empty)"]


def result_parts(result: ToolResult, target: Target) -> list[str | Image]:
    return parts((Text(result.text), *result.images), target)


def plain(content: list[str | Image]) -> str:
    return "\n\n".join(part for part in content if isinstance(part, str))


def has_image(content: list[str | Image]) -> bool:
    return any(isinstance(part, Image) for part in content)


def data_url(image: Image) -> str:
    return f"data:{image.mime};base64,{image.data}"


def call_id(issued: str) -> str:
    """An id that every provider accepts, whoever issued it."""
    return issued if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", issued) else f"call_{digest(issued)}"


def call_name(call: ToolCall) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "unnamed"


def call_arguments(call: ToolCall) -> str:
    """Providers parse the arguments of earlier calls, and refuse a request if any were cut off."""
    try:
        _OBJECT.decode(call.arguments)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return "{}"
    return call.arguments
