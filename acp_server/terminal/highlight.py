"""Colouring code that arrives a few lines at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound
from rich.text import Text

from acp_server.terminal.styles import line

# Earlier lines are read again for what they leave open, such as a string, but never more than these.
USUAL_CONTEXT, MOST_CONTEXT = 10, 100
LONGEST_COLOURED = 500  # characters of a line; some lexers take quadratic time
_STYLES = (
    *((Comment, "dim"), (String, "green"), (Number, "cyan"), (Keyword, "magenta")),
    *((Operator.Word, "magenta"), (Name.Function, "bright_blue"), (Name.Class, "yellow")),
    *((Name.Builtin, "cyan"), (Name.Decorator, "yellow"), (Name.Tag, "bright_blue")),
    *((Name.Attribute, "cyan"), (Generic.Inserted, "green"), (Generic.Deleted, "red")),
    *((Generic.Subheading, "cyan"), (Generic.Heading, "bold"), (Generic.Prompt, "dim")),
)


class Highlighter:
    def __init__(self, language: str) -> None:
        self._lexer: Any = None
        self._context: list[str] = []
        with suppress(ClassNotFound):
            self._lexer = get_lexer_by_name(language, stripnl=False) if language else None

    def rows(self, lines: Sequence[str]) -> list[Text]:
        """The next lines of the block."""
        if not (self._lexer and lines):
            return [line(text) for text in lines]
        known = len(self._context)
        self._context += (text if len(text) <= LONGEST_COLOURED else "" for text in lines)
        rows, left_open = [Text()], False
        for _, kind, text in self._lexer.get_tokens_unprocessed("\n".join(self._context) + "\n"):
            left_open = kind in String or kind in Comment.Multiline
            for number, piece in enumerate(text.split("\n")):
                rows += [Text()] if number else []
                if len(rows) > known:
                    rows[-1].append(piece, next((style for of, style in _STYLES if kind in of), None))
        if len(self._context) > (MOST_CONTEXT if left_open else USUAL_CONTEXT):
            self._context = []
        # A lexer may drop or add text, and what is shown must be what was written.
        coloured = dict(enumerate(rows[known:]))
        return [
            coloured[n] if n in coloured and coloured[n].plain == text else line(text)
            for n, text in enumerate(lines)
        ]
