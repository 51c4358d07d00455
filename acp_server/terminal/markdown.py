"""Markdown as it streams. A finished line is drawn once and forgotten, so length costs nothing."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from acp_server.terminal import styles
from acp_server.terminal.styles import ACCENT, BOLD, DIM, Part, line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

    from acp_server.terminal.highlight import Highlighter

LONGEST_LINE = 3000  # characters; a longer one is drawn in pieces
MOST_TABLE_ROWS = 100  # a longer table is drawn in pieces
_FENCE = re.compile(r"( *)(?:(`{3,})(?!.*`)|(~{3,})) *([^\s{,:]*).*")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_LEAD = re.compile(r"((?: {0,3}> ?)*)( *)(?:([-*+]|\d{1,9}[.)]) +(?:\[([ xX])\] +)?)?")
_DIVIDER = re.compile(r"[ |:]*-[ |:-]*")
_MARKED = re.compile(r"[*_`~\[<&\\]")
_SPANS = {"strong": BOLD, "em": "italic", "s": "strike", "a": "underline"}


class Stream:
    """`sign` stands before the first row, and the others are indented to match."""

    def __init__(self, sign: Part = "  ") -> None:
        self._sign = sign
        self._partial = ""
        self._fence, self._indent = "", 0
        self._highlighter: Highlighter | None = None
        self._code: list[str] = []
        self._table: list[str] = []
        self._begun = self._gap = False

    def feed(self, text: str, width: int) -> list[Text]:
        """The rows that this text finishes."""
        *whole, partial = (self._partial + text).split("\n")
        pieces = [piece for one in whole for piece in _pieces(one.removesuffix("\r"))]
        *more, self._partial = _pieces(partial)
        rows = [row for piece in (*pieces, *more) for row in self._take(styles.safe(piece), width - 2)]
        return self._placed(rows + self._code_rows())

    def finish(self, width: int) -> list[Text]:
        rows = self.feed("\n", width) if self._partial else []
        return rows + self._placed(self._table_rows(width - 2))

    def unfinished(self, width: int) -> list[Text]:
        """How the rest looks for now."""
        text, rows = styles.safe(self._partial.removesuffix("\r")), []
        if self._table:
            rows = [styles.cut((row, DIM), width - 2) for row in (*self._table[-8:], text) if row]
        elif self._fence and text.strip("`~ "):
            rows = styles.fold(line(_outdented(text, self._indent)), width - 2, "  ")
        elif text.strip("`~#*- ") and not _FENCE.fullmatch(text):
            rows = _prose(text, width - 2)
        led = [line("  " if self._begun or number else self._sign, row) for number, row in enumerate(rows)]
        return [Text(), *led] if led and self._gap and self._begun else led

    def _placed(self, rows: list[Text | None]) -> list[Text]:
        """None is a gap between blocks, which shows only once, and only if something follows."""
        placed = []
        for row in rows:
            if row is None:
                self._gap = True
                continue
            placed += [Text()] if self._gap and self._begun else []
            placed.append(line("  " if self._begun else self._sign, row))
            self._begun, self._gap = True, False
        return placed

    def _take(self, text: str, width: int) -> list[Text | None]:
        if self._fence:
            if text.strip().startswith(self._fence) and not text.strip().strip(self._fence[0]):
                self._fence = ""
                return [*self._code_rows(), None]
            self._code.append(_outdented(text, self._indent))
            return []
        if text.lstrip().startswith("|"):
            self._table.append(text)
            return self._table_rows(width) if len(self._table) > MOST_TABLE_ROWS else []
        rows = self._table_rows(width)
        if fence := _FENCE.fullmatch(text):
            from acp_server.terminal.highlight import Highlighter

            self._indent, self._fence = len(fence[1]), fence[2] or fence[3]
            self._highlighter = Highlighter(fence[4])
            return [*rows, None]
        return [*rows, *_prose(text, width)] if text.strip() else [*rows, None]

    def _code_rows(self) -> list[Text | None]:
        """The terminal wraps these itself, so that a copied line is whole."""
        code, self._code = self._code, []
        return [line("  ", row) for row in self._highlighter.rows(code)] if self._highlighter else []

    def _table_rows(self, width: int) -> list[Text | None]:
        source, self._table = self._table, []
        return [*_table(source, width)] if source else []


def render(text: str, width: int, sign: Part = "  ") -> list[Text]:
    stream = Stream(sign)
    return stream.feed(text, width) + stream.finish(width)


def _pieces(text: str) -> list[str]:
    pieces, at = [], 0
    while len(text) - at > LONGEST_LINE:
        start, limit = at + LONGEST_LINE // 2, at + LONGEST_LINE
        end = text.rfind(". ", start, limit) + 1 or text.rfind(" ", start, limit)
        pieces.append(text[at : end if end > 0 else limit])
        at = end + 1 if end > 0 else limit
    return [*pieces, text[at:]]


def _outdented(text: str, indent: int) -> str:
    return text[:indent].lstrip(" ") + text[indent:]


def _prose(text: str, width: int) -> list[Text]:
    if heading := _HEADING.fullmatch(text):
        return styles.wrap(inline(heading[1], BOLD), width)
    if _RULE.fullmatch(text):
        return [line(("─" * min(width, 40), DIM))]
    found = _LEAD.match(text)
    assert found
    quote, indent, marker, box = found.groups()
    bar = line(("│ " * min(quote.count(">"), 3), DIM), indent[: width // 2])
    sign = "• " if marker in ("-", "*", "+") else f"{marker} " if marker else ""
    sign = sign if box is None else "☐ " if box == " " else "☑ "
    return styles.wrap(
        inline(text[found.end() :]), width, line(bar, (sign, ACCENT)), line(bar, " " * len(sign))
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")  # `List<T>` is text


def inline(text: str, style: str = "") -> Text:
    """A link shows where it leads, since its words may say otherwise."""
    if not _MARKED.search(text):
        return line((text, style))
    parts: list[Part] = []
    open_styles, address = [style], ""
    for token in _parser().parseInline(text)[0].children or ():
        if token.nesting > 0:
            open_styles.append(_SPANS.get(token.tag, ""))
            address = str(token.attrs.get("href", address)) if token.markup != "autolink" else ""
        elif token.nesting < 0:
            open_styles.pop()
            parts += [(f" ({address})", DIM)] if token.tag == "a" and address else []
        else:
            own = [ACCENT] if token.type == "code_inline" else []
            parts.append((token.content, " ".join([*open_styles, *own]).strip()))
            parts += [(f" ({token.attrs['src']})", DIM)] if token.type == "image" else []
    return line(*parts)


def _table(source: list[str], width: int) -> list[Text]:
    from rich import box
    from rich.table import Table

    head, *body = (
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]
        for row in source
    )
    columns = max(map(len, [head, *body]))
    if not (body and _DIVIDER.fullmatch(source[1])) or width < columns * 8:
        return [row for text in source for row in styles.wrap(inline(text), width)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style=DIM)
    for number in range(columns):
        name, rule = ("".join(row[number : number + 1]) for row in (head, body[0]))
        table.add_column(inline(name), overflow="fold", justify="right" if rule.endswith("-:") else "left")
    for cells in body[1:]:
        table.add_row(*map(inline, cells))
    console = styles.console()
    drawn = console.render_lines(table, console.options.update_width(width), pad=False)
    return [Text.assemble(*((text, style or "") for text, style, _ in row)) for row in drawn]
