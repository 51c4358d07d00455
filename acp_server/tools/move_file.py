"""Moving or renaming a file."""

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.plans import Move
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.files.disk import is_taken
from acp_server.workspace.roots import resolve


class MoveFile(Struct):
    """Move or rename a file. Never overwrites."""

    path: str
    to: str


async def _plan(changes: ChangeSet, arguments: MoveFile) -> None:
    path, to = (
        resolve(changes.context.cwd, one, follow_last=False) for one in (arguments.path, arguments.to)
    )
    await changes.claim(path, to)
    if await changes.context.files.kind(to) and (to.lower() != path.lower() or is_taken(to, moving=path)):
        raise BatonError(f"{to} already exists")
    changes.others.append(Move(path, to))


TOOL = Tool(
    describe("move_file", MoveFile),
    MoveFile,
    "move",
    title=lambda arguments: f"Move {arguments.path} to {arguments.to}",
    path=lambda arguments: arguments.path,
    plan=_plan,
)
