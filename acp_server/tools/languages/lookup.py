"""Asking about code: where a symbol is defined or used, what a file holds, and what is wrong in it."""

import asyncio
from importlib import import_module
from typing import Annotated, Literal

from msgspec import Meta, Struct

from acp_server.tools.access import need_to_read
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.roots import is_within, resolve


class Lookup(Struct):
    """Ask the language server. symbol is a name that occurs in path; add its line if it is ambiguous."""

    what: Literal["definition", "references", "outline", "diagnostics"]
    path: str
    symbol: str = ""
    line: Annotated[int, Meta(ge=0)] = 0


async def load_client() -> None:
    """Import pygls without blocking other sessions; it takes a fifth of a second."""
    await asyncio.to_thread(import_module, "acp_server.tools.languages.pool")


def _permission(context: ToolContext, arguments: Lookup, *, given: bool = False) -> Need | None:
    """What it takes to start the server where there is no sandbox. `given` records that it was allowed."""
    from acp_server.tools.languages import confinement, outline, table
    from acp_server.tools.sandbox import launch

    path, allowed = resolve(context.cwd, arguments.path), context.shared.get(confinement.Allowed)
    root = next((root for root in context.roots if is_within(path, [root])), None)
    if root is None or (arguments.what == "outline" and outline.has_grammar(path)):
        return None
    known = next(table.installed_for(path, root, context.languages, context.environment), None)
    if known is None or launch.available() or (root, confinement.grant_for(known)) in allowed:
        return None
    if given:
        allowed.add((root, confinement.grant_for(known)))
    return confinement.need_to_run(known)


def _need(context: ToolContext, arguments: Lookup) -> Need | None:
    return need_to_read(context, "lookup", arguments.path) or _permission(context, arguments)


async def _run(context: ToolContext, arguments: Lookup) -> ToolOutput:
    from acp_server.tools.languages import outline

    path = resolve(context.cwd, arguments.path)
    if arguments.what == "outline" and outline.has_grammar(path):
        return ToolOutput(await outline.from_syntax(context, path))
    if need_to_read(context, "lookup", arguments.path) is None:  # else that was the question answered
        _permission(context, arguments, given=True)
    await load_client()
    from acp_server.tools.languages import answers

    return ToolOutput(await answers.look_up(context, arguments.what, path, arguments.symbol, arguments.line))


def _title(arguments: Lookup) -> str:
    about = (
        f"{arguments.symbol} in "
        if arguments.symbol and arguments.what in ("definition", "references")
        else ""
    )
    return f"Look up the {arguments.what} of {about}{arguments.path}"


TOOL = Tool(
    describe("lookup", Lookup),
    Lookup,
    "search",
    title=_title,
    path=lambda arguments: arguments.path,
    need=_need,
    run=_run,
)
