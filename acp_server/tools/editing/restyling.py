"""Applying an edit whose quotation matched only loosely, keeping the file's own lines and style."""

import re
from collections.abc import Sequence

from acp_server.errors import BatonError
from acp_server.tools.editing.indentation import UNCLEAR, indent_of, opens_block, translation
from acp_server.workspace.diff.hunks import diff_lines

QUOTES = "'\"‘’“”"
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_UNCLEAR_MARKS = (
    "its quote marks or tabs differ from the file's, and it is not clear which the new text should have"
)


def restyled(text: str, real_text: str, old_text: str, new_text: str) -> str:
    """`real_text` is whole lines of `text`, and `old_text` quotes them line for line."""
    if _is_straight(real_text) and not _is_straight(old_text):
        old_text, new_text = old_text.translate(_STRAIGHT), new_text.translate(_STRAIGHT)
    real, old, new = (part.split("\n") for part in (real_text, old_text, new_text))
    padded = any(
        _trailing(quoted) and _trailing(quoted) != _trailing(line)
        for quoted, line in zip(old, real, strict=True)
    )
    if padded:
        old, new = ([line.rstrip(" \t") for line in lines] for lines in (old, new))
    indents = _indents(text, real, old, new)
    lines, done, shift = list[str](), 0, 0
    for hunk in diff_lines(old, new):
        lines += real[done : hunk.start]
        was, done = real[hunk.start : hunk.end], hunk.end
        at, shift = hunk.start + shift, shift + len(hunk.new) - len(hunk.old)
        own = indents[at : at + len(hunk.new)] if indents else _indents_in_place(was, hunk.old, hunk.new)
        bodies = _bodies(was, hunk.old, hunk.new)
        lines += (
            indent + body if line else "" for indent, body, line in zip(own, bodies, hunk.new, strict=True)
        )
    return "\n".join(lines + real[done:])


def _is_straight(text: str) -> bool:
    return text == text.translate(_STRAIGHT)


def _trailing(line: str) -> str:
    return line[len(line.rstrip(" \t")) :]


def _indents(text: str, real: list[str], old: list[str], new: list[str]) -> list[str] | None:
    """The indentation in the file of each line of `new`; None if the quotation's follows no rule."""
    pairs = [
        (indent_of(quoted), indent_of(line)) for quoted, line in zip(old, real, strict=True) if line.strip()
    ]
    (quoted, first), own = pairs[0], [indent_of(line) for line in new]
    if quoted != first and next((indent_of(line) for line in new if line.strip()), None) == first:
        raise BatonError(UNCLEAR)  # the new text is either indented rightly already, or meant to move
    if (indents := translation(text, pairs, old, new)) is not None:
        return [indents.get(indent, "") for indent in own]
    if old[0].strip() and not quoted and pairs[1:] and all(one == other for one, other in pairs[1:]):
        return [first + own[0], *own[1:]]  # the quotation starts after its first line's indentation
    return None


def _indents_in_place(real: Sequence[str], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Indent lines when no general rule fits. That works only for lines that stay where they are and change little."""
    from rapidfuzz.fuzz import ratio

    if len(old) != len(new) or not all(
        indent_of(one) == indent_of(other)
        and opens_block(one) == opens_block(other)
        and ratio(one.strip(), other.strip()) > 70
        for one, other in zip(old, new, strict=True)
    ):
        raise BatonError(UNCLEAR)
    return [indent_of(line) for line in real]


def _bodies(real: Sequence[str], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines of `new` without their indentation, and with what the model misquoted put right."""
    real, old, new = ([line.lstrip(" \t") for line in lines] for lines in (real, old, new))
    if len(old) == len(new):
        return [_in_style(*lines) for lines in zip(real, old, new, strict=True)]
    kept = dict(zip(old, real, strict=True))
    changed = [(quoted, line) for quoted, line in kept.items() if quoted not in new]
    if new and any(quoted.rstrip() != line.rstrip() for quoted, line in changed):
        raise BatonError(_UNCLEAR_MARKS)
    return [kept.get(line, line) if line else "" for line in new]


def _in_style(real: str, old: str, new: str) -> str:
    ending = _trailing(real) if _trailing(old) == _trailing(new) else _trailing(new)
    real, old, new = (line.rstrip(" \t") for line in (real, old, new))
    other_kind = re.findall("['\"]", real.translate(_STRAIGHT)) != re.findall(
        "['\"]", old.translate(_STRAIGHT)
    )
    if other_kind and re.search(r"[$\\]|#\{", new):  # what these do depends on the marks around them
        raise BatonError(_UNCLEAR_MARKS)
    for marks in (rf"([{QUOTES}])", r"([ \t]+)"):
        right, quoted, parts = re.findall(marks, real), re.findall(marks, old), re.split(marks, new)
        if right != quoted and parts[1:] and parts[1::2] != right:
            if parts[1::2] != quoted:
                raise BatonError(_UNCLEAR_MARKS)
            parts[1::2] = right
        new = "".join(parts)
    return new + ending if new else ""
