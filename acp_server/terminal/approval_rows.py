"""What an approval asks for, drawn: coloured diffs with line numbers, commands, plans and questions."""

import re
from collections.abc import Mapping
from typing import assert_never

from rich.text import Text

from acp_server.agent.door.core import Review
from acp_server.agent.door.views.approval import ApprovalCard, card_of, item_title
from acp_server.plans import FileItem, RunCommand, Use
from acp_server.terminal import styles
from acp_server.terminal.styles import BAD, BOLD, DIM, GOOD, line

_HEADER = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")


def whole(review: Review, texts: Mapping[int, str], root: str, width: int) -> list[Text]:
    """`texts` are the items' diffs, for an approval that changes files."""
    card, item = card_of(review.approval), review.approval.items[0]
    match card.body:
        case "diff":
            return _changes(review, texts, root, width)
        case "command":
            assert isinstance(item, RunCommand)
            rows: list[Text] = []
            for text in item.command.split("\n"):
                rows += styles.fold(line((text, BOLD)), width, "    " if rows else ("  $ ", DIM))
            notes = " ".join([f"in {styles.from_home(item.cwd)}", *card.notes])
            return rows + styles.wrap((notes, DIM), width, "    ")
        case "question":
            return styles.wrap((card.summary, BOLD), width, "  ")
        case "markdown":
            from acp_server.terminal import markdown

            return markdown.render(card.summary, width)
        case "text":
            detail = item.detail if isinstance(item, Use) else ""
            return styles.wrap(
                card.summary if detail in card.summary else f"{card.summary}\n{detail}", width, "  "
            )
        case _:
            assert_never(card.body)


def warnings(card: ApprovalCard, width: int) -> list[Text]:
    return [row for warning in card.warnings for row in styles.notice(warning, width, "warning")]


def _changes(review: Review, texts: Mapping[int, str], root: str, width: int) -> list[Text]:
    rows: list[Text] = []
    path = ""
    for number, change in enumerate(review.approval.items):
        assert isinstance(change, FileItem)
        if change.path == path:
            rows.append(line(("     ⋮", DIM)))
        else:
            rows += ([Text()] if rows else []) + heading(change, root, width)
        rows += diff(texts[number], width)
        path = change.path
    return rows


def heading(item: FileItem, root: str, width: int) -> list[Text]:
    return styles.wrap((item_title(item, root), BOLD), width, ("± ", styles.ACCENT))


def diff(text: str, width: int) -> list[Text]:
    """One hunk in diff notation."""
    header, *lines = text.removesuffix("\n").split("\n")
    if not (found := _HEADER.match(header)):
        return styles.wrap((text.strip(), DIM), width, "  ") if text else []
    old, old_count, new, new_count = map(int, found.groups())
    digits = max(len(str(old + max(old_count, new_count))), 4)
    removed, added = ([styles.safe(one[1:]) for one in lines if one[0] == sign] for sign in "-+")
    # Where lines pair up, the part that differs stands out.
    paired = len(removed) == len(added)
    others = {"-": iter(added if paired else ()), "+": iter(removed if paired else ())}
    rows = []
    for one in lines:
        sign, style = one[0], {"-": BAD, "+": GOOD, "\\": DIM}.get(one[0], "")
        body = line((one[1:], style))
        if sign in others and (other := next(others[sign], None)) is not None:
            body.stylize("bold underline", *_differing(body.plain, other))
        number = "" if sign == "\\" else old if sign == "-" else new
        lead = line((f"  {number:>{digits}} ", DIM), (f"{sign} ", style))
        rows += styles.fold(body, width, lead, line(" " * (digits + 3), (f"{sign} ", style)))
        old, new = old + (sign in " -"), new + (sign in " +")
    return rows


def _shared(one: str, other: str) -> int:
    """How many characters they start with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _differing(text: str, other: str) -> tuple[int, int]:
    """Nothing, if little is left the same."""
    start = _shared(text, other)
    tail = _shared(text[start:][::-1], other[start:][::-1])
    same = len(text[:start].lstrip()) + tail
    return (start, len(text) - tail) if same * 3 >= len(text.strip()) else (0, 0)
