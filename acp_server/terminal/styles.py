"""Lines of styled text: making them safe, fitting them to a width and writing them out.

Colours are the terminal's own sixteen, so that they suit its theme, light or dark.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache

from rich.cells import cell_len, chop_cells
from rich.color import ColorSystem
from rich.console import Console
from rich.text import Text

from acp_server.errors import BatonError
from acp_server.text import plural, printable

GOLD, ACCENT, DIM, BOLD = "gold3", "cyan", "dim", "bold"
GOOD, BAD, WARNING = "green", "red", "yellow"
NARROWEST = 4  # columns of text, however little room is left
TAB = 4

Part = str | tuple[str, str] | Text
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"  # scripts that break between any two characters
_WORD = re.compile(f"[{_WIDE}][、。，．！？：；）」』]* *|[^ {_WIDE}]+ *| +")
_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B])")


@cache
def console() -> Console:
    """For measuring and laying out. It never writes."""
    return Console(width=80, height=25, color_system=None, markup=False, emoji=False, highlight=False)


def safe(text: str) -> str:
    return printable(text).expandtabs(TAB)


def line(*parts: Part) -> Text:
    """From text, or pairs of text and style. Nothing in the text is read as markup."""
    made = Text()
    for part in parts:
        if isinstance(part, Text):
            made.append_text(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            made.append(safe(text), style or None)
    return made


def wrap(text: Part, width: int, first: Part = "", rest: Part | None = None) -> list[Text]:
    """Break between words. `first` leads the first row; `rest`, or as many spaces, leads the others."""
    lead = line(first)
    hang = line(" " * lead.cell_len if rest is None else rest)
    room = max(width - lead.cell_len, NARROWEST)
    rows: list[Text] = []
    for paragraph in line(text).split("\n", allow_blank=True):
        for row in paragraph.divide(_breaks(paragraph.plain, room)):
            row.rstrip()
            rows.append(line(hang if rows else lead, row))
    return rows


def _breaks(text: str, room: int) -> list[int]:
    if cell_len(text) <= room:
        return []
    breaks, used = [], 0
    for word in _WORD.finditer(text):
        at, size = word.start(), cell_len(word[0].rstrip())
        for piece in chop_cells(word[0], room) if size > room else [word[0]]:
            if used and piece.strip() and used + cell_len(piece.rstrip()) > room:
                breaks.append(at)
                used = 0
            at, used = at + len(piece), used + cell_len(piece)
    return breaks


def fold(
    text: Text, width: int, first: Part = "", rest: Part | None = None, *, indent: bool = False
) -> list[Text]:
    """As `wrap` for one line of code, which is broken anywhere and keeps every space.

    With `indent`, later rows begin beneath its first word, so that they do not read as less indented code.
    """
    lead = line(first)
    hang = line(" " * lead.cell_len if rest is None else rest)
    room = max(width - lead.cell_len, NARROWEST)
    if text.cell_len <= room:
        return [line(lead, text)]
    depth = min(len(text.plain) - len(text.plain.lstrip(" ")), room // 2) if indent else 0
    rows, at = list[Text](), depth
    for piece in chop_cells(text.plain[depth:], room - depth):
        rows.append(line(hang if rows else lead, " " * depth, text[at : at + len(piece)]))
        at += len(piece)
    return rows


def cut(text: Part, width: int, *, pad: bool = False) -> Text:
    """One row of at most `width` columns."""
    row = line(text)
    row.plain = row.plain.replace("\n", " ")
    row.truncate(max(width, 1), overflow="ellipsis", pad=pad)
    return row


def clipped(rows: Sequence[Text], most: int, where: str = "") -> list[Text]:
    if len(rows) <= most:
        return list(rows)
    kept = max(most - 1, 0)
    return [*rows[:kept], line((f"  … {plural(len(rows) - kept, 'more line')}{where}", DIM))]


def output_lines(output: str) -> list[str]:
    """What a program printed, without its colours, and with only the last state of a progress bar."""
    plain = _SEQUENCE.sub("", output).rstrip()
    return [row.rstrip("\r").rpartition("\r")[2] for row in plain.split("\n")] if plain else []


def notice(text: str, width: int, severity: str = "info") -> list[Text]:
    sign, style = {"info": ("· ", DIM), "warning": ("! ", WARNING), "error": ("✗ ", BAD)}[severity]
    return wrap((text, style), width, (sign, style))


def failure(error: BatonError, width: int) -> list[Text]:
    rows = notice(error.summary, width, "error")
    for heading, text in (("Reason: ", error.reason), ("Next: ", error.next)):
        rows += wrap(line((heading, DIM), text), width, "  ") if text else []
    return rows


def from_home(path: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    return "~" + path[len(home) :] if (path + os.sep).startswith(home + os.sep) else path


def ansi(rows: Iterable[Text]) -> str:
    """The one way out to the terminal: the only escape sequences in the result are these styles."""
    colourless = bool(os.environ.get("NO_COLOR"))
    parts = []
    for row in rows:
        for text, style, _ in row.render(console(), end="\n"):
            if style and colourless:
                style = style.without_color
            text = printable(text)
            parts.append(style.render(text, color_system=ColorSystem.EIGHT_BIT) if style else text)
    return "".join(parts)
