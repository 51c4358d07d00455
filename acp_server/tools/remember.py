"""Notes that outlast a session. They are edits like any other, to files in the home, so the user reviews them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.text import lines_of
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.instructions import named
from acp_server.workspace.roots import resolve

LONGEST = 16_000  # characters; every later request carries the file


class Remember(Struct):
    """Keep a short, lasting fact for all later sessions: about the user in USER.md, else in MEMORY.md."""

    file: Literal["MEMORY.md", "USER.md"]
    add: str = ""
    remove: Annotated[str, Meta(description="Part of the one line to drop")] = ""


async def _plan(changes: ChangeSet, arguments: Remember) -> None:
    home = changes.context.home
    change = await changes.open(resolve(str(home), named(home, arguments.file) or arguments.file))
    lines = lines_of(change.text or "")
    if arguments.remove:
        matching = [line for line in lines if arguments.remove.strip() in line]
        if len(matching) != 1:
            raise BatonError(f"{len(matching)} lines of {arguments.file} hold that text; it must be one")
        lines.remove(matching[0])
    text = "".join(lines)
    if fact := " ".join(arguments.add.split()).removeprefix("- "):
        text += ("\n" if text and not text.endswith("\n") else "") + f"- {fact}\n"
        if len(text) > LONGEST:
            raise BatonError(f"{arguments.file} is full", next="remove lines that no longer matter")
    if text or change.text:
        change.text = text


TOOL = Tool(
    describe("remember", Remember),
    Remember,
    "edit",
    lambda arguments: f"Update {arguments.file}",
    plan=_plan,
)
