"""Replacing an exact piece of a file."""

from collections import Counter

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.text import BOM
from acp_server.tools.access import need_to_read
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.diff.hunks import with_lf
from acp_server.workspace.files.holders import not_found


class EditFile(Struct):
    """Replace old_text with new_text. old_text must match exactly once, whitespace included and without
    line numbers, unless replace_all is set. Make all the edits of one change in one reply: the user
    reviews them together."""

    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


async def _plan(changes: ChangeSet, arguments: EditFile) -> None:
    context = changes.context
    path, off_limits = changes.locate(arguments.path), need_to_read(context, "read_file", arguments.path)
    if off_limits and path not in context.seen:
        raise BatonError(f"Read {path} first")  # or a failed match would tell what it holds
    old, new = (with_lf(text.removeprefix(BOM)) for text in (arguments.old_text, arguments.new_text))
    change = await changes.open(path)
    if change.text is None:
        raise not_found(path)
    if off_limits and change.base != change.current:  # leave to read it did not cover what was added since
        raise BatonError(f"{path} has changed since you saw it", next="read it again")
    if not old and change.text:
        raise BatonError("old_text is empty", next="quote the text to replace, or use write_file")
    if old not in change.text and change.base != change.current:
        change.catch_up()
    matches = _starts(change.text, old)
    if not matches:
        raise BatonError(
            f"old_text was not found in {path}, so nothing changed.\n{_nearest(change.text, old)}"
        )
    if len(matches) > 1 and not arguments.replace_all:
        lines = ", ".join(str(change.text.count("\n", 0, start) + 1) for start in matches)
        raise BatonError(
            f"old_text matches more than once in {path} (lines {lines}), so nothing changed",
            next="include more of the lines around it, or set replace_all",
        )
    change.text = change.text.replace(old, new)


def _starts(text: str, part: str, most: int = 10) -> list[int]:
    """Overlapping matches count, as either could be the one meant."""
    starts = [text.find(part)]
    while starts[-1] >= 0 and len(starts) <= most:
        starts.append(text.find(part, starts[-1] + 1))
    return starts[:-1]


def _nearest(text: str, old: str) -> str:
    from difflib import get_close_matches

    lines, wanted = text.split("\n"), [line.strip() for line in old.split("\n")]
    stripped = [line.strip() for line in lines]
    offsets = {line: offset for offset, line in enumerate(wanted) if line}
    votes = Counter(number - offsets[line] for number, line in enumerate(stripped) if line in offsets)
    if votes:
        first = max(votes.most_common(1)[0][0], 0)
    elif close := get_close_matches(
        max(wanted, key=len)[:200], [line[:200] for line in stripped[:20_000]], n=1
    ):
        first = next(number for number, line in enumerate(stripped) if line.startswith(close[0]))
    else:
        return "Nothing like it is there; read the file again"
    shown = lines[first : first + min(len(wanted) + 1, 30)]
    return "The nearest text is:\n" + "".join(
        f"{n}\t{line[:400]}\n" for n, line in enumerate(shown, first + 1)
    )


TOOL = Tool(
    describe("edit_file", EditFile),
    EditFile,
    "edit",
    title=lambda arguments: f"Edit {arguments.path}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
