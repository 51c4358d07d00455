"""What an approval asks for, drawn: coloured diffs with line numbers, commands, plans and questions."""

import re
from collections.abc import Mapping

from rich.text import Text

from acp_server.agent.approvals.plan_text import item_title
from acp_server.agent.session.state import Review
from acp_server.plans import Ask, FileItem, RunCommand
from acp_server.terminal import styles
from acp_server.terminal.styles import BAD, BOLD, DIM, GOOD, line

_HEADER = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")


def whole(review: Review, texts: Mapping[int, str], root: str, width: int) -> list[Text]:
    """`texts` are the items' diffs, for an approval that changes files."""
    approval = review.approval
    item = approval.items[0]
    if isinstance(item, RunCommand):
        notes = [f"in {styles.from_home(item.cwd)}", approval.summary.removeprefix(item.command).strip()]
        rows: list[Text] = []
        for text in item.command.split("\n"):
            rows += styles.fold(line((text, BOLD)), width, "    " if rows else ("  $ ", DIM))
        return rows + styles.wrap((" ".join(notes), DIM), width, "    ")
    if isinstance(item, Ask):
        return styles.wrap((item.question, BOLD), width, "  ")
    if approval.kind == "plan":
        from acp_server.terminal import markdown

        return markdown.render(approval.summary, width)
    if not review.changes_files:
        detail = getattr(item, "detail", "")
        text = approval.summary if detail in approval.summary else f"{approval.summary}\n{detail}"
        return styles.wrap(text, width, "  ")
    rows, path = [], ""
    for number, change in enumerate(approval.items):
        assert isinstance(change, FileItem)
        if change.path == path:
            rows.append(line(("     ⋮", DIM)))
        else:
            rows += [Text()] * bool(rows) + heading(change, root, width)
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
