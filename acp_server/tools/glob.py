"""Finding files by name."""

import os
import stat

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.tools.access import need_to_read
from acp_server.tools.search_notes import Skipped
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.roots import relative, resolve
from acp_server.workspace.search import globs
from acp_server.workspace.search.listing import Listing, Listings
from acp_server.workspace.search.ripgrep import Ripgrep

MOST_PATHS = 300


class Glob(Struct):
    """List the files under path that match a pattern such as `*.py` or `src/**/*.{ts,tsx}`."""

    pattern: str
    path: str = "."
    include_ignored: bool = False


async def listing_of(context: ToolContext, folder: str, include_ignored: bool = False) -> Listing:
    ripgrep = Ripgrep(folder, context.roots, include_ignored=include_ignored)
    listing = await context.shared.get(Listings).of(ripgrep) if os.path.isdir(folder) else Listing(folder, [])
    return listing.seen_with(await context.files.differences(folder, include_ignored=include_ignored))


async def _run(context: ToolContext, arguments: Glob) -> ToolOutput:
    folder = resolve(context.cwd, arguments.path)
    if await context.files.kind(folder) != stat.S_IFDIR:
        raise BatonError(f"{folder} is not a folder")
    matches = globs.matcher(arguments.pattern, folder)
    listing = await listing_of(context, folder, arguments.include_ignored)
    found = sorted(filter(matches, listing.files()))
    rows = [relative(os.path.join(folder, name), context.cwd) for name in found[:MOST_PATHS]]
    if len(found) > MOST_PATHS:
        rows.append(f"[{MOST_PATHS} of {len(found)} files. Narrow the pattern or the path for the rest.]")
    skipped = Skipped(listing, matches, context.cwd)
    return ToolOutput(("\n".join(rows) or "No files match.") + skipped.note())


TOOL = Tool(
    describe("glob", Glob),
    Glob,
    "search",
    title=lambda arguments: f"Find {arguments.pattern}",
    need=lambda context, arguments: need_to_read(context, "glob", arguments.path),
    run=_run,
    parallel=True,
)
