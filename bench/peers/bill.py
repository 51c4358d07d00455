"""What a provider with a prefix cache would charge for a session's input."""

import json
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

from tests.support.model_requests import Request

# As multiples of the list price, these are Anthropic's rates for reading its cache and for writing to it.
_READ, _WRITTEN = 0.1, 1.25
_BYTES_A_TOKEN = 4
_IN_PROMPT_ORDER = ("tools", "system", "systemInstruction", "instructions", "messages", "input", "contents")


def _words(value: Any) -> Any:
    """Without what no cache compares: the marks that ask for caching, and the wrapping of a lone text."""
    match value:
        case {"type": "text", "text": text} | [{"type": "text", "text": text}]:
            return text
        case dict():
            return {key: _words(inner) for key, inner in value.items() if key != "cache_control"}
        case list():
            return [_words(inner) for inner in value]
    return value


def _prompt(request: Request) -> str:
    return json.dumps([_words(request.body.get(key)) for key in _IN_PROMPT_ORDER], ensure_ascii=False)


def billed_tokens(requests: Iterable[Request]) -> float:
    """Each request pays the low rate for as much of its start as the one before it had."""
    total, cached = 0.0, ""
    for prompt in map(_prompt, requests):
        hit = len(commonprefix((cached, prompt)))  # noqa: RUF071 - these are texts, not paths
        total += _READ * hit + _WRITTEN * (len(prompt) - hit)
        cached = prompt
    return total / _BYTES_A_TOKEN
