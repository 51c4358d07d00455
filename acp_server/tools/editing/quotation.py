"""Finding the text that an edit quotes, also where the quotation is off in ways that carry no meaning."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.tools.editing import copy_errors
from acp_server.tools.editing.indentation import continued, indent_of
from acp_server.tools.editing.restyling import QUOTES, restyled

MOST_PLACES = 10
_SPACE = r"[ \t]*+"


class QuotedRange(NamedTuple):
    """`text[start:end]` is what `old` quotes. `old` and `new` are without line numbers and escapes."""

    start: int
    end: int
    old: str
    new: str
    doubt: str = ""  # why `new` could be read in more than one way


def places(text: str, old: str, new: str, *, start: int = 0, whole_lines: bool = False) -> list[QuotedRange]:
    """The exact matches or, if there is none, the loose ones. Overlapping ones count, as either could be meant."""
    exact = (
        at for at in _occurrences(text, old, start) if not whole_lines or at == 0 or text[at - 1] == "\n"
    )
    if found := [QuotedRange(at, at + len(old), old, new) for at in islice(exact, MOST_PLACES)]:
        return found
    for reading in copy_errors.readings(old, new) if old.strip() else ():
        if spans := list(islice(_loose_spans(text, reading.old, start, whole_lines), MOST_PLACES)):
            return [QuotedRange(*span, *reading) for span in spans]
    return []


def replacement(text: str, place: QuotedRange) -> tuple[int, int, str]:
    """A span of the text and what it becomes, in the text's own style."""
    start, end, old, new, doubt = place
    if doubt:
        raise BatonError(doubt)
    first = text.rfind("\n", 0, start) + 1
    head = text[first:start]
    after_indent = head.isspace() and not indent_of(old)
    if text[start:end] == old:
        if after_indent:
            return start, end, continued(text, start, old, new)
        # With only a part of its first line's indentation it matches by chance, which matters if lines move.
        if not head.isspace() or not old.partition("\n")[0].strip() or _indents(old) == _indents(new):
            return start, end, new
    last = end if old.endswith("\n") else _line_end(text, end)
    tail = text[end:last]
    if after_indent and "\n" not in old.strip():
        new = continued(text, start, old, new)
    elif head.isspace():
        return first, last, restyled(text, text[first:last], old + tail, new + tail)
    return first, last, restyled(text, text[first:last], head + old + tail, head + new + tail)


def line_number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _indents(text: str) -> list[str]:
    return [indent_of(line) for line in text.split("\n")]


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _occurrences(text: str, part: str, start: int) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += 1


def _loose_spans(text: str, old: str, start: int, whole_lines: bool) -> Iterator[tuple[int, int]]:
    lines = old.split("\n")
    parts = [_SPACE + _loose_line(line) + _SPACE for line in lines]
    if whole_lines or indent_of(lines[0]):
        parts[0] = "^" + parts[0]
    else:  # it may start within a line, but not within a word
        parts[0] = (r"(?<!\w)" if re.match(r"\w", old) else "") + parts[0].removeprefix(_SPACE)
    if not lines[-1]:
        parts[-1] = ""
    elif lines[-1] != lines[-1].rstrip(" \t"):
        parts[-1] += "$"
    else:
        parts[-1] = parts[-1].removesuffix(_SPACE) + (r"(?!\w)" if re.match(r"\w", old[-1]) else "")
    pattern = re.compile("\n".join(parts), re.MULTILINE)
    while found := pattern.search(text, start):
        yield found.span()
        start = found.start() + 1 if lines[0] else found.start() + len(indent_of(found[0])) + 1


def _loose_line(line: str) -> str:
    def loose(token: re.Match[str]) -> str:
        if token[0] in QUOTES:
            return f"[{QUOTES}]"
        if token[0][0] in " \t":  # within a line, spaces stand for a tab but not for other spaces
            return r"[ \t]++" if "\t" in token[0] else rf"(?:{token[0]}| *+\t[ \t]*+)"
        return re.escape(token[0])

    return re.sub(r"[ \t]+|.", loose, line.strip(" \t"))


def difference(text: str, old: str) -> str:
    """How the part of the text that is most like the quotation differs from it."""
    from difflib import SequenceMatcher, get_close_matches

    lines, wanted = text.split("\n"), old.removesuffix("\n").split("\n")[:200]
    stripped = [line.strip() for line in lines]
    offsets = {line.strip(): offset for offset, line in enumerate(wanted) if any(map(str.isalnum, line))}
    votes = Counter(number - offsets[line] for number, line in enumerate(stripped) if line in offsets)
    longest = max(wanted, key=len)
    if votes:
        first = votes.most_common(1)[0][0]
    elif close := get_close_matches(longest.strip()[:200], [line[:200] for line in stripped[:20_000]], n=1):
        first = next(n for n, line in enumerate(stripped) if line[:200] == close[0]) - wanted.index(longest)
    else:
        return "Nothing like it is there; read the file again"
    first = max(first - 2, 0)
    near, rows = lines[first : first + len(wanted) + 4], list[str]()
    for kind, start, end, near_start, near_end in SequenceMatcher(None, wanted, near).get_opcodes():
        numbered = [f"{first + n + 1}\t{near[n]}" for n in range(near_start, near_end)]
        if kind == "equal":
            rows += (
                f" {row}" for row in (numbered if len(numbered) < 5 else [*numbered[:2], "…", *numbered[-2:]])
            )
        else:
            rows += (f"-\t{line}" for line in wanted[start:end])
            beyond = kind == "insert" and start in (0, len(wanted))
            rows += ((" " if beyond else "+") + row for row in numbered)
    return "The nearest text (- yours, + the file's):\n" + "\n".join(row[:400] for row in rows[:40])
