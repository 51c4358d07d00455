"""Creating a file, or replacing all of its text."""

from msgspec import Struct

from acp_server.text import BOM
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.diff.hunks import with_lf


class WriteFile(Struct):
    """Create a file, or replace the whole text of one that you have read. Prefer edit_file for changes."""

    path: str
    content: str


async def _plan(changes: ChangeSet, arguments: WriteFile) -> None:
    path = changes.locate(arguments.path)
    change = await changes.open(path)
    if change.base is None:
        change.text = arguments.content
        return
    text = with_lf(arguments.content.removeprefix(BOM))
    if text.strip() and change.base.strip():  # models are careless with final newlines; the file's own stay
        text = text.rstrip("\n") + change.base[len(change.base.rstrip("\n")) :]
    change.text = text
    if change.base and not ((seen := changes.context.seen.get(path)) and seen.whole):
        changes.unread.add(path)


TOOL = Tool(
    describe("write_file", WriteFile),
    WriteFile,
    "edit",
    title=lambda arguments: f"Write {arguments.path}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
