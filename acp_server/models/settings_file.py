"""Changing a few settings in the user's file, and leaving the rest of it as they wrote it."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from acp_server.config import parse_toml, read_optional
from acp_server.errors import BatonError


def with_changes(path: Path, changes: dict[str, Any]) -> str:
    """The file's text with `changes` merged in. Nothing is written."""
    text = read_optional(path)
    expected = parse_toml(text, path)
    _merge(expected, changes, dict)
    # A [table] added among dotted keys would swallow the keys after it; an inline one does not.
    for new_table in (dict, tomlkit.inline_table):
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _merge(document, changes, new_table)
            if tomllib.loads(changed := tomlkit.dumps(document)) == expected:
                return changed
    reason = "the change would disturb other settings"
    raise BatonError(f"Cannot edit {path}", reason, f"put this in it yourself:\n{tomlkit.dumps(changes)}")


def _merge(table: Any, changes: dict[str, Any], new_table: Callable[[], Any]) -> None:
    for key, value in changes.items():
        if not isinstance(value, dict):
            table[key] = value
        elif key in table:
            _merge(table[key], value, new_table)
        else:
            _merge(new := new_table(), value, new_table)
            table[key] = new
