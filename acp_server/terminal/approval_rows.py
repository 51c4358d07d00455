"""What an approval asks for, drawn: coloured diffs with line numbers, commands, plans and questions."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import assert_never

from rich.text import Text

from acp_server.agent.door.approvals import Sides
from acp_server.agent.door.core import Review
from acp_server.agent.door.views.approval import ApprovalCard, card_of, item_title, shown_items
from acp_server.plans import Edit, FileItem, Item, RunCommand, Use, file_of
from acp_server.terminal import styles
from acp_server.terminal.styles import BAD, BOLD, DIM, GOOD, line
from acp_server.text import plural

_CONTEXT = 3  # unchanged lines on each side of a hunk
_HEADER = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")


def whole(
    review: Review, texts: Mapping[int, str], root: str, width: int, most: int | None = None
) -> list[Text]:
    """`texts` are the items' diffs, for an approval that changes files. None is begun after `most` rows."""
    card, item = card_of(review.approval), review.approval.items[0]
    match card.body:
        case "diff":
            return _changes(review, texts, root, width, most)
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


def _changes(review: Review, texts: Mapping[int, str], root: str, width: int, most: int | None) -> list[Text]:
    rows: list[Text] = []
    items, shown = review.approval.items, shown_items(review.approval)
    for number, change in enumerate(shown):
        assert isinstance(change, FileItem)
        if most is not None and len(rows) > most:
            left = plural(len(shown) - number, "more change")
            return [*rows, line((f"  … {left} (Ctrl-T shows all)", DIM))]
        gaps = [
            _gap(items[n], items[n + 1]) if 0 <= n < len(items) - 1 else None for n in (number - 1, number)
        ]
        if number == 0 or file_of(shown[number - 1]) != change.path:
            rows += ([Text()] if rows else []) + heading(change, root, width)
        elif gaps[0] is None or gaps[0] > 2 * _CONTEXT:
            rows.append(line(("     ⋮", DIM)))
        # The lines between two close hunks are shown once, with the first.
        above = _CONTEXT if gaps[0] is None else max(gaps[0] - _CONTEXT, 0)
        rows += diff(texts[number], width, above, _CONTEXT if gaps[1] is None else gaps[1])
    return rows


def _gap(first: Item, second: Item) -> int | None:
    """The lines between two hunks of one file."""
    if isinstance(first, Edit) and isinstance(second, Edit) and first.path == second.path:
        return second.hunk.start - first.hunk.end
    return None


def heading(item: FileItem, root: str, width: int) -> list[Text]:
    return styles.wrap((item_title(item, root), BOLD), width, ("± ", styles.ACCENT))


def diff(text: str, width: int, above: int = _CONTEXT, below: int = _CONTEXT) -> list[Text]:
    """One hunk in diff notation, with at most so many unchanged lines around it."""
    header, *lines = text.removesuffix("\n").split("\n")
    if not (found := _HEADER.match(header)):
        return styles.wrap((text.strip(), DIM), width, "  ") if text else []
    old, old_count, new, new_count = map(int, found.groups())
    changed = [at for at, one in enumerate(lines) if one[0] != " "] or [0]
    skipped = max(changed[0] - above, 0)
    lines, old, new = lines[skipped : changed[-1] + 1 + below], old + skipped, new + skipped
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
        rows += styles.fold(body, width, lead, line(" " * (digits + 3), (f"{sign} ", style)), indent=True)
        old, new = old + (sign in " -"), new + (sign in " +")
    return rows


def side_by_side(conflict: Sides, width: int) -> list[Text]:
    """The user's lines beside Baton's, or above them where they would not fit."""
    half = (width - 5) // 2
    fits = all(line(one).cell_len <= half for one in f"{conflict.mine}\n{conflict.proposed}".split("\n"))

    def column(title: str, text: str, style: str) -> list[Text]:
        lines = text.removesuffix("\n").split("\n") if text else []
        rows = [row for one in lines for row in styles.fold(line((one, style)), width - 2, indent=True)]
        return [line((title, BOLD)), *(rows or [line(("(no lines)", DIM))])]

    mine = column(f"Mine, from line {conflict.start + 1}", conflict.mine, styles.WARNING)
    batons = column("Baton's", conflict.proposed, GOOD)
    if not fits:
        return [line("  ", row) for row in (*mine, *batons)]
    pairs = zip_longest(mine, batons, fillvalue=Text())
    return [line("  ", styles.cut(left, half, pad=True), (" │ ", DIM), right) for left, right in pairs]


def _shared(one: str, other: str) -> int:
    """How many characters they start with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _differing(text: str, other: str) -> tuple[int, int]:
    """The part of a line that differs; nothing if the lines have little in common."""
    start = _shared(text, other)
    tail = _shared(text[start:][::-1], other[start:][::-1])
    same = len(text[:start].lstrip()) + tail
    return (start, len(text) - tail) if same * 3 >= len(text.strip()) else (0, 0)
