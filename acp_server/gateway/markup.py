"""Markdown cut to a platform's size, and the little of it that chat apps can draw."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from acp_server.text import fenced

_JOINER = "\u2060"  # invisible, and enough to keep a platform from seeing a mention or a fence
_OPENING = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]{0,20})")
_INLINE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)|\*\*(?=\S)([^*`\n]+)(?<=\S)\*\*")


class MarkdownBlock(NamedTuple):
    text: str
    language: str | None = None  # None for prose

    @property
    def markdown(self) -> str:
        return self.text if self.language is None else fenced(self.text + "\n", self.language)


class Style(NamedTuple):
    """Each function gets raw text, and must escape it."""

    plain: Callable[[str], str]
    bold: Callable[[str], str]
    code: Callable[[str], str]
    block: Callable[[str, str], str]  # and its language


def blocks(markdown: str) -> Iterator[MarkdownBlock]:
    lines: list[str] = []
    opening = None
    for line in markdown.split("\n"):
        if opening is None and (opening := _OPENING.match(line)):
            if lines:
                yield MarkdownBlock("\n".join(lines))
            lines = []
        elif opening and line.strip().startswith(opening[2]) and not line.strip().strip(opening[2][0]):
            yield MarkdownBlock("\n".join(lines), opening[3])
            lines, opening = [], None
        else:
            lines.append(line.removeprefix(opening[1]) if opening else line)
    if lines:
        yield MarkdownBlock("\n".join(lines), opening[3] if opening else None)


def size(text: str) -> int:
    """An upper bound on the length that any platform counts once the text is escaped. Telegram counts in UTF-16."""
    growth = 4 * sum(map(text.count, "&<>")) + sum(map(text.count, "@`"))
    return len(text.encode("utf-16-le", "replace")) // 2 + growth


def split(markdown: str, limit: int) -> list[str]:
    """Messages of at most `limit`, cut between lines or words where possible, with every code block closed."""
    messages: list[str] = []
    for block in blocks(markdown):
        for piece in _pieces(block, limit):
            if messages and size(joined := f"{messages[-1]}\n{piece}") <= limit:
                messages[-1] = joined
            else:
                messages.append(piece)
    return [message.strip("\n") for message in messages if message.strip()]


def _pieces(block: MarkdownBlock, limit: int) -> Iterator[str]:
    text, start = block.text, 0
    while start < len(text):
        part = text[start : start + limit]
        while (taken := size(MarkdownBlock(part, block.language).markdown)) > limit:
            part = part[: max(1, min(len(part) - 1, len(part) * limit // taken))]
        end = start + len(part)
        if end < len(text):
            if (line_end := part.rfind("\n")) > 0:
                part, end = part[:line_end], start + line_end + 1
            elif (word_end := part.rfind(" ") + 1) > len(part) // 2:
                part, end = part[:word_end], start + word_end
        yield MarkdownBlock(part, block.language).markdown
        start = end


def styled(markdown: str, style: Style) -> str:
    """Code and bold in a platform's own notation. All else stays as it was typed."""
    return "\n".join(
        _styled_prose(text, style) if language is None else style.block(text, language)
        for text, language in blocks(markdown)
    )


def _styled_prose(text: str, style: Style) -> str:
    draw = (style.plain, style.code, style.bold)  # in the order in which `split` gives the groups
    return "".join(draw[number % 3](part) for number, part in enumerate(_INLINE.split(text)) if part)


def without_mentions(text: str) -> str:
    return re.sub(r"(?<!\w)@(?=\w)", "@" + _JOINER, text)


def without_fences(code: str) -> str:
    """Break up triple backticks in code, for platforms on which any three end a code block."""
    return re.sub("`{3,}", lambda run: _JOINER.join(run[0]), code)
