"""Replacing a quoted piece of a file."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.text import BOM
from acp_server.tools.access import need_to_read
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.missing import missing
from acp_server.tools.tool import Part, Tool, describe
from acp_server.workspace.diff import hunks


class EditFile(Struct):
    """Replace old_text with new_text. old_text must match exactly once, whitespace included and without
    line numbers, unless replace_all is set. Make all the edits of one change in one reply: the user
    reviews them together."""

    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class Replacement(Struct, forbid_unknown_fields=True):
    old_text: str
    new_text: str
    replace_all: bool = False


class MultiEdit(Struct):
    """Several edits to one file, as other agents take them. It is accepted, but never offered."""

    path: str
    edits: list[Replacement]


async def rewrite(
    changes: ChangeSet, named: str, quoted: Iterable[str], edit: Callable[[str, str], str], every: str = ""
) -> None:
    """Plan a change to a file that exists. `edit` gets its text, a notebook's as cells, and its path.

    All occurrences of `every` are to change, also those that the file has gained since the model read it.
    """
    context = changes.context
    path, off_limits = changes.locate(named), need_to_read(context, "read_file", named)
    if off_limits and path not in context.seen:
        raise BatonError(f"Read {path} first")  # or a failed match would tell what it holds
    change = await changes.open(path)
    if change.text is None:
        raise await missing(context, path)
    # Permission to read it did not cover what was added since.
    if off_limits and change.base != change.current:
        raise BatonError(f"{path} has changed since you saw it", next="read it again")
    if change.base is not None and change.base != change.current:
        news = hunks.diff(change.base, change.current or "") if every else ()
        gained = any(every in "".join(hunk.new) for hunk in news)
        if gained or not all(part in change.text for part in quoted):
            change.catch_up()
    change.text = _edited(path, change.text, edit)


def _edited(path: str, text: str, edit: Callable[[str, str], str]) -> str:
    from acp_server.tools.documents import notebook

    if path.lower().endswith(".pdf"):
        raise BatonError(f"{path} is a PDF, which can be read as text but not edited")
    if (book := notebook.parse(path, text)) is None:
        return edit(text, path)
    cells = edit(book.text, path)
    return text if cells == book.text else notebook.with_text(book, cells)


async def _plan(changes: ChangeSet, arguments: EditFile) -> None:
    from acp_server.tools.editing.replacing import replaced

    old, new = (hunks.with_lf(text.removeprefix(BOM)) for text in (arguments.old_text, arguments.new_text))

    def edit(text: str, path: str) -> str:
        if not old and text:
            raise BatonError("old_text is empty", next="quote the text to replace, or use write_file")
        return replaced(text, old, new, name=path, everywhere=arguments.replace_all)

    await rewrite(changes, arguments.path, [old], edit, old if arguments.replace_all else "")


def _parts(arguments: MultiEdit) -> list[Part]:
    if not arguments.edits:
        raise BatonError("`edits` is empty")
    return [
        Part(TOOL, EditFile(arguments.path, one.old_text, one.new_text, one.replace_all))
        for one in arguments.edits
    ]


TOOL = Tool(
    describe("edit_file", EditFile),
    EditFile,
    "edit",
    title=lambda arguments: f"Edit {arguments.path}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
SEVERAL = Tool(
    describe("multi_edit", MultiEdit),
    MultiEdit,
    "edit",
    title=lambda arguments: f"Edit {arguments.path}",
    parts=_parts,
)
