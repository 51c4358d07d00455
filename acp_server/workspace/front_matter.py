"""The fields at the top of a Markdown file. People write them as prose, which is often not valid YAML."""

import re
from contextlib import suppress
from typing import Any

from acp_server.errors import BatonError

LONGEST_FRONT_MATTER = 16_000  # characters; YAML is slow to read
_BLOCK = r"(?s)\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)"
_KEY = r"""(?m)^["']?([\w-]+)["']?[ \t]*:"""
_NEEDS_YAML = r"""\s*["'|>]|[ \t]*\n\s*- """  # quoted, a block of text, or a list


def split(path: str, text: str) -> tuple[dict[str, str], str]:
    """The fields by their names in lower case, and the rest. A list comes as its items with commas between."""
    from textwrap import dedent

    text = text.replace("\r", "\n")
    if not (found := re.match(_BLOCK, text)):
        return {}, text
    if found.end() > LONGEST_FRONT_MATTER:
        reason = f"its front matter is over {LONGEST_FRONT_MATTER:,} characters"
        raise BatonError(f"{path} was passed over", reason)
    block = dedent(re.sub(r"(?m)^#.*\n", "", found[1] or ""))
    lead, *parts = re.split(_KEY, block)
    if not lead.strip():
        fields = {key: _value(raw) for key, raw in zip(parts[::2], parts[1::2], strict=True)}
    elif isinstance(whole := _yaml(block), dict):
        fields = {key: _text(value) or "" for key, value in whole.items()}
    else:
        raise BatonError(f"{path} was passed over", "its front matter is not a list of `name: value` lines")
    return {key.lower(): value for key, value in fields.items()}, text[found.end() :]


def is_true(fields: dict[str, str], name: str) -> bool:
    return fields.get(name, "").lower().startswith(("true", "yes"))


def _value(raw: str) -> str:
    """Plain text stays as it was typed, with its colons, brackets and `#`."""
    if raw.strip() in ("null", "~"):
        return ""
    parsed = _yaml(f"value: {raw}") if re.match(_NEEDS_YAML, raw) else None
    text = _text(parsed.get("value")) if isinstance(parsed, dict) else None
    return " ".join(raw.split()) if text is None else text


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        value = ", ".join(item for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return None
    # YAML reads an emoji that is escaped as in JSON as its two halves, which UTF-8 cannot hold.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _yaml(text: str) -> Any:
    import yaml

    with suppress(yaml.YAMLError, RecursionError, ValueError):
        return yaml.load(text, yaml.BaseLoader)  # it reads every value as text, so `no` stays a word
    return None
