"""A conversation in a form that no provider owns. Dialects translate it when a request is made."""

import binascii
import os
import re
from typing import Any, Literal

from msgspec import Struct


class Value(Struct, frozen=True, omit_defaults=True):
    """Base of the small immutable values that are stored or passed around."""


class Text(Value, frozen=True, tag="text"):
    text: str


IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
LARGEST_IMAGE = 5_000_000  # in base64; one that a provider refuses would spoil every later request


class Image(Value, frozen=True, tag="image"):
    mime: str
    data: str  # base64


def image_type(start: bytes) -> str | None:
    """Providers refuse a whole request over one false image, so the content decides and not the name."""
    signatures = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8[79]a", b"(?s)RIFF....WEBP")  # WAV and AVI are RIFF too
    return next(
        (mime for mime, mark in zip(IMAGE_TYPES, signatures, strict=True) if re.match(mark, start)), None
    )


def checked_image(data: str) -> Image | None:
    """None unless it is an image, in base64, that providers take."""
    try:
        mime = len(data) <= LARGEST_IMAGE and image_type(binascii.a2b_base64(data, strict_mode=True))
    except ValueError:
        return None
    return Image(mime, data) if mime else None


class Attachment(Value, frozen=True, tag="attachment"):
    """Context beside a prompt: a file, a selection, diagnostics. Without text it is only a link."""

    uri: str
    text: str | None = None


Block = Text | Image | Attachment
ToolKind = Literal[
    "read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"
]
LOOKUP_KINDS = ("read", "search")  # calls that change nothing, and so can be repeated


def new_call_id() -> str:
    return f"call_{os.urandom(12).hex()}"


class ToolCall(Value, frozen=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so possibly cut off
    # How surfaces show the call; the engine fills these in.
    title: str = ""
    kind: ToolKind = "other"
    paths: tuple[str, ...] = ()


class UserMessage(Value, frozen=True, tag="user"):
    content: tuple[Block, ...]


class Reply(Value, frozen=True, tag="reply"):
    text: str = ""
    thought: str = ""
    calls: tuple[ToolCall, ...] = ()
    # Signatures and the like, which go back untouched and only to `issuer`.
    issuer: str = ""
    native: Any = None


NO_OUTPUT = "(no output)"  # the result of a command that printed nothing


class ToolResult(Value, frozen=True, tag="result"):
    call: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()


Message = UserMessage | Reply | ToolResult


class Usage(Value, frozen=True):
    input: int = 0  # cached tokens included
    output: int = 0
    cached: int = 0
    cache_written: int = 0  # where the provider charges more for these
    cost: float | None = None  # in US dollars, where a price is known

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.cache_written + other.cache_written,
            sum(costs) if costs else None,
        )

    def __str__(self) -> str:
        share = f" ({self.cached / self.input:.0%} cached)" if self.input else ""
        price = "" if self.cost is None else f", {dollars(self.cost)}"
        return f"{self.input:,} tokens in{share}, {self.output:,} out{price}"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


class ModelRef(Value, frozen=True):
    """Which model a session talks to. It never holds a key."""

    provider: str
    name: str
    base_url: str = ""

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"


class ToolSpec(Value, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


def typed_text(content: tuple[Block, ...]) -> str:
    """What the user wrote, without attachments."""
    return "\n".join(block.text for block in content if isinstance(block, Text))


def attachment_text(attachment: Attachment) -> str:
    """An attachment as the model reads it."""
    from urllib.parse import unquote

    source = unquote(attachment.uri) if attachment.uri.startswith("file:") else attachment.uri
    if attachment.text is None:
        return f"[{source}]"
    return f'<context source="{source}">\n{attachment.text}\n</context>'
