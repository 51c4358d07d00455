"""Undoing what a model did to a whole quotation: copied line numbers, and escapes that were doubled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NUMBERED = re.compile(r" *(\d{1,9})(\t|→|: ?| ?\| ?|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "", '"': '"', "'": "'", "\\": "\\"}
_UNCLEAR_ESCAPES = (
    "its line ends are escaped, and it is not clear which escapes in the new text are meant as code"
)


class Reading(NamedTuple):
    old: str
    new: str
    doubt: str = ""


def readings(old: str, new: str) -> Iterator[Reading]:
    """The possible readings of a quotation, the most literal first."""
    for reading in (Reading(old, new), *_unescaped(old, new)):
        yield reading
        yield from _unnumbered(reading)


def _unescaped(old: str, new: str) -> Iterator[Reading]:
    if "\n" in old.strip() or "\\n" not in old:
        return

    def line_ends(text: str) -> str:
        return text if "\n" in text.strip() else text.replace("\\r\\n", "\n").replace("\\n", "\n")

    def everything(text: str) -> str:
        if "\n" in text.strip():
            return text
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text)

    either = line_ends(old) == everything(old) and line_ends(new) != everything(new)
    for undo in (line_ends, everything):
        unclear = either or (undo(new) != new and _cuts_a_literal(undo(old), undo(new)))
        yield Reading(undo(old), undo(new), _UNCLEAR_ESCAPES if unclear else "")


def _cuts_a_literal(old: str, new: str) -> bool:
    """Whether a `\\n` that belonged to a string or a pattern seems to have become a line end."""
    known = set(old.split("\n"))
    added = [re.sub(r"\"\"\"|'''|```", "", line) for line in new.split("\n") if line not in known]
    if any(sum(line.count(mark) % 2 for line in added) > 1 for mark in "\"'`"):
        return True
    return any(re.match(r"/(?![/*])|[|*+?\\,.]|\].*/| [^ *]", line) for line in added[1:])


def _unnumbered(reading: Reading) -> Iterator[Reading]:
    lines = reading.old.removesuffix("\n").split("\n")
    # A quotation may start after the number of its first line.
    found = [_NUMBERED.match(line) for line in (lines if _NUMBERED.match(lines[0]) else lines[1:])]
    numbers = [int(one[1]) for one in found if one]
    marks = sorted({one[2] for one in found if one and one[2]}, key=len)
    if not marks or numbers != list(range(numbers[0], numbers[0] + len(found))):
        return
    near = range(numbers[0] - 1, numbers[-1] + reading.new.count("\n") + 2)
    for mark in marks:
        prefix = re.compile(rf"(?m)^ *(\d{{1,9}})(?:{re.escape(mark)}|{re.escape(mark.rstrip())}$)")
        doubt = reading.doubt
        if any(int(number) not in near for number in prefix.findall(reading.new)) or (
            prefix.search(reading.new) and re.search(rf"(?m)^{re.escape(mark)}", reading.new)
        ):
            doubt = "it has line numbers, and it is not clear which lines of the new text have them too"
        yield Reading(prefix.sub("", reading.old), prefix.sub("", reading.new), doubt)
