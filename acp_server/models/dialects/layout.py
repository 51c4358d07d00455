"""Sending a reply back with its reasoning, text and calls in the order that they came in.

Providers sign their reasoning, and refuse it in any other order. So a reply is stored with its layout: a list of
parts, each with a `type`, in which a call is only a placeholder and text is a span of the reply's own.
"""

from collections.abc import Callable, Collection
from typing import Any

Part = dict[str, Any]


def rebuild(
    layout: list[Part],
    calls: list[Part],
    restore: Callable[[Part], Part | None],
    call_type: str,
    reasoning_types: Collection[str],
) -> list[Part]:
    """`restore` fills in a part that is not a call, or gives None to leave it out."""
    remaining = iter(calls)
    restored = (next(remaining, None) if part["type"] == call_type else restore(part) for part in layout)
    parts = [part for part in restored if part]
    parts += remaining
    while parts and parts[-1]["type"] in reasoning_types:  # providers refuse reasoning that leads to nothing
        parts.pop()
    return parts
