"""Tables, JSON, times and questions on a plain terminal. It needs no rich, so that lists start fast."""

import json
import os
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import TextIO

from acp_server.errors import BatonError
from acp_server.text import printable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = 1, 2, 31, 32, 33, 36
NARROWEST_COLUMN, WIDEST_COLUMN = 12, 48
_SIGNS = "…●◆—‘’“”、。，"


def paint(text: str, colour: int) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if text and _has_colour() else text


@cache
def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns(stream: TextIO | None = None) -> int | None:
    """None where output is not a terminal."""
    try:
        return os.get_terminal_size((stream or sys.stdout).fileno()).columns or None
    except (OSError, ValueError):
        return None


def line(text: str) -> str:
    """Someone else's text, on one line and safe to show."""
    return printable(" ".join(text.split()))


def say(text: str = "") -> None:
    print(printable(text))


def _is_unusual(text: str) -> bool:
    """Whether measuring the text needs wcwidth, which is slow to load. Most text has one column a character."""
    return not all(c in _SIGNS or c < "\u0300" or "\u4e00" <= c <= "\u9fff" for c in text)


def width(text: str) -> int:
    if not _is_unusual(text):
        return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def cut(text: str, most: int) -> str:
    """Cut text to at most `most` columns, between whole glyphs."""
    if width(text) <= most:
        return text
    glyphs: Iterable[str] = text
    if _is_unusual(text):
        from wcwidth import iter_graphemes

        glyphs = iter_graphemes(text)
    kept, room = "", most - 1
    for glyph in glyphs:
        if (room := room - width(glyph)) < 0:
            break
        kept += glyph
    return kept.rstrip() + "…"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], flexible: Sequence[str] = ()) -> None:
    print("\n".join(table_lines(headings, rows, flexible)))


def table_lines(headings: Sequence[str], rows: Sequence[Sequence[str]], flexible: Sequence[str]) -> list[str]:
    """Only `flexible` columns are cut to fit the window, so an id can always be copied."""
    cells = [list(headings), *([line(cell) for cell in row] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    giving = [headings.index(name) for name in flexible]
    room = columns()
    for index in set(giving) - {len(widths) - 1}:  # a wide last column pushes nothing away
        widths[index] = min(widths[index], max(WIDEST_COLUMN, (room or 0) // 2))
    while room and giving and sum(widths) + 2 * (len(widths) - 1) > room:
        widest = max(giving, key=widths.__getitem__)
        if widths[widest] <= NARROWEST_COLUMN:
            break
        widths[widest] -= 1
    lines = []
    for number, row in enumerate(cells):
        fitted = map(cut, row, widths)
        text = "  ".join(c + " " * (w - width(c)) for c, w in zip(fitted, widths, strict=True)).rstrip()
        lines.append(text if number else paint(text, BOLD))
    return lines


def facts(named: Mapping[str, object]) -> None:
    """A name and its value a line, leaving out what is empty."""
    shown = {name: line(str(value)) for name, value in named.items() if value}
    for name, value in shown.items():
        print(paint(name.ljust(max(map(len, shown))), DIM), value, sep="  ")


def more_not_shown(limit: int) -> None:
    print(paint(f"… more not shown (use --limit {limit * 2} to see more)", DIM))


def harmless_json(text: str) -> str:
    """The same JSON, with the controls that JSON leaves as they are escaped too."""
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)


def print_json(value: object) -> None:
    print(harmless_json(json.dumps(value, indent=2, ensure_ascii=False)))


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def byte_size(count: int) -> str:
    unit, size = ("GB", 10**9) if count >= 10**9 else ("MB", 10**6) if count >= 10**6 else ("kB", 10**3)
    return f"{count / size:.1f} {unit}"


def confirm(question: str) -> bool:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if not answer:
        raise BatonError("Nothing was done", "nobody answered the question", "add --yes to go ahead", "usage")
    return answer.strip().lower() in ("y", "yes")


def show_progress(done: int, total: int) -> None:
    """A bar on stderr, if that is a terminal. It is wiped when it is full."""
    if room := columns(sys.stderr):
        count = f" {done:,}/{total:,}"
        length = max(min(room - len(count) - 1, 40), 0)
        full = length * done // total
        bar = "█" * full + "░" * (length - full) + count
        print(f"\r{bar}" if done < total else f"\r{' ' * len(bar)}\r", end="", file=sys.stderr, flush=True)
