"""Deleting a file, or a link."""

import stat
from contextlib import suppress

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.plans import Delete
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.roots import resolve


class DeleteFile(Struct):
    """Delete a file."""

    path: str


async def _plan(changes: ChangeSet, arguments: DeleteFile) -> None:
    path = resolve(changes.context.cwd, arguments.path, follow_last=False)
    is_link, snapshot = await changes.claim(path) == stat.S_IFLNK, None
    with suppress(BatonError):  # binary, or too large
        snapshot = None if is_link else await changes.context.files.read(path)
    base = changes.texts.keep(snapshot.text) if snapshot else ""
    if (seen := changes.context.seen.get(path)) and seen.digest != base:
        raise BatonError(f"{path} has changed since you read it, so it was not deleted", next="read it again")
    if not seen and not is_link:  # it may be ignored or too big, and so beyond /undo
        changes.unread.add(path)
    changes.others.append(Delete(path, base))


TOOL = Tool(
    describe("delete_file", DeleteFile),
    DeleteFile,
    "delete",
    title=lambda arguments: f"Delete {arguments.path}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
