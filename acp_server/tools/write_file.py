"""Creating a file, or replacing all of its text."""

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.text import BOM
from acp_server.tools.access import need_to_read
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.edit_file import rewrite
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.diff.hunks import with_lf


class WriteFile(Struct):
    """Create a file, or replace the whole text of one that you have read. Prefer edit_file for changes."""

    path: str
    content: str
    append: bool = False


async def _plan(changes: ChangeSet, arguments: WriteFile) -> None:
    from acp_server.tools.editing.placeholders import refuse_placeholder

    path = changes.locate(arguments.path)
    change = await changes.open(path)
    text = with_lf(arguments.content.removeprefix(BOM))
    if arguments.append and change.text is not None:
        if change.base is not None and not need_to_read(changes.context, "read_file", arguments.path):
            change.catch_up()  # the end is where it is now
        await rewrite(changes, arguments.path, (), lambda before, _: _joined(before, text))
        return
    is_notebook = path.lower().endswith(".ipynb")
    if is_notebook:
        text = _as_notebook(path, change.text, text)
    if change.base is None:
        change.text = text if is_notebook else arguments.content
        return
    refuse_placeholder(change.base, text)
    if text.strip() and change.base.strip():  # models are careless with final newlines; the file's own stay
        text = text.rstrip("\n") + change.base[len(change.base.rstrip("\n")) :]
    change.text = text
    if change.base and not ((seen := changes.context.seen.get(path)) and seen.whole):
        changes.unread.add(path)


def _joined(before: str, more: str) -> str:
    """Whole lines start on a line of their own, even where the file lacks its final newline."""
    runs_on = before and not before.endswith("\n") and more.endswith("\n") and not more.startswith("\n")
    return f"{before}\n{more}" if runs_on else before + more


def _as_notebook(path: str, before: str | None, text: str) -> str:
    """The model may write a notebook as it reads one, in cells, or as JSON."""
    from acp_server.tools.documents import notebook

    book = notebook.parse(path, before or "") or notebook.parse(path, notebook.empty())
    if book and notebook.has_cells(text):
        return notebook.with_text(book, text)
    if notebook.parse(path, text) is None:
        advice = "start each cell with a line <code cell> or <markdown cell>"
        raise BatonError("Nothing changed", "that text is not a notebook", advice)
    return text


TOOL = Tool(
    describe("write_file", WriteFile),
    WriteFile,
    "edit",
    title=lambda arguments: f"Write {arguments.path}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
