"""Arguments in the near-JSON that models write. Nothing is ever completed: what was cut off must not run."""

import re
from contextlib import suppress
from typing import Any

import msgspec

_TOKEN = r"""(?s)"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|//[^\n]*|/\*.*?\*/|[-\w.+]+|\S"""
_PYTHON = {"True": "true", "False": "false", "None": "null"}


def loads(text: str) -> Any:
    """Takes a code fence, comments, trailing commas, bare keys, Python's literals and raw line ends."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text)
    fenced = re.fullmatch(r"(?s)```\w*(.*)```", text.strip())
    tokens = [
        token for token in re.findall(_TOKEN, fenced[1] if fenced else text) if token[:2] not in ("//", "/*")
    ]
    return msgspec.json.decode(" ".join(map(_strict, tokens, [*tokens[1:], ""])))


def _strict(token: str, following: str) -> str:
    if token[0] in "\"'" and token[1:]:
        return _string(token[1:-1])
    if token == "," and following in ("}", "]"):
        return ""
    return f'"{token}"' if following == ":" else _PYTHON.get(token, token)


def _string(body: str) -> str:
    escapes = set(re.findall(r"(?s)\\(.)", body))
    stray = escapes - set("\"'\\/bfnrtu")
    if stray and escapes & set("\\bfnrtu"):  # as in `C:\docs\new`, where `\n` may be no line end
        raise msgspec.DecodeError(f"\\{min(stray)} is no JSON escape; write a backslash as \\\\")

    def escaped(found: re.Match[str]) -> str:
        if found[0] == "\\'":
            return "'"
        return (
            found[0] if found[1] and found[1] not in stray else msgspec.json.encode(found[0]).decode()[1:-1]
        )

    return '"' + re.sub(r'(?s)\\(.)|["\x00-\x1f]', escaped, body) + '"'
