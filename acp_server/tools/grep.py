"""The `grep` tool: which files to search, unsaved buffers included, and what to tell the model."""

import asyncio
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from acp_server.errors import BatonError
from acp_server.tools.access import is_private, need_to_read
from acp_server.tools.grep_search import MOST_ROWS, Grep, GrepSearch, Rows
from acp_server.tools.missing import missing
from acp_server.tools.search_notes import Skipped
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.roots import is_within, relative, resolve
from acp_server.workspace.search import globs
from acp_server.workspace.search.listing import Listing, Listings
from acp_server.workspace.search.ripgrep import Ripgrep


async def _run(context: ToolContext, arguments: Grep) -> ToolOutput:
    target = resolve(context.cwd, arguments.path)
    own = await context.files.differences(target, include_ignored=arguments.include_ignored)
    elsewhere = await context.files.unsaved_paths()
    unsaved = [path for path in elsewhere if path not in own.hidden and is_within(path, [target])]
    if not (kind := await context.files.kind(target)) and not unsaved:
        raise await missing(context, target)
    folder = target if kind == stat.S_IFDIR else os.path.dirname(target)
    ripgrep = Ripgrep(folder, context.roots, include_ignored=arguments.include_ignored)
    prefix = "" if folder == context.cwd else f"{relative(folder, context.cwd)}/"
    in_glob: Callable[[str], object] = bool
    if arguments.glob:  # it may start from the working folder too
        base = context.cwd if is_within(folder, [context.cwd]) else folder
        in_glob = globs.matcher(arguments.glob, base, prefix)

    @cache
    def wanted(name: str) -> bool:
        path = os.path.join(folder, name)
        return bool(in_glob(name)) and (path == target or not is_private(context, path))

    search = GrepSearch(ripgrep, arguments, wanted)
    start = [""] if folder == target else [os.path.basename(target)]
    listing = Listing(folder, start)
    search.is_hidden = lambda name: own.hides(os.path.join(folder, name))
    is_on_disk = os.path.isdir(folder) and not own.hides(target)
    if own.texts or own.sources:
        await search.in_copies(*(_by_name(some, folder, wanted) for some in (own.texts, own.sources)))
    if not is_on_disk:
        start = []
    elif folder == target:
        listed = asyncio.create_task(context.shared.get(Listings).of(ripgrep))
        try:
            await search.in_files(start)
            if search.is_full and not unsaved:
                return ToolOutput(_shown(search.rows, listing, context.cwd))
            listing = await listed
        finally:
            listed.cancel()
            await asyncio.gather(listed, return_exceptions=True)
    elif os.path.isfile(target):
        await search.in_files(start)
    elif not unsaved:
        raise BatonError(f"{target} is not a regular file")
    others = _passed_over(listing, wanted)
    linked = {listing.real_path(name) for name in others}.intersection(elsewhere)
    await _in_buffers(
        context, search, listing, others, sorted({*unsaved, *linked} - own.hidden) if is_on_disk else []
    )
    await search.in_files(others)

    listing = listing.seen_with(own)
    skipped = Skipped(listing, in_glob, context.cwd)
    # Judged by name alone: saying which secret files match would let a pattern guess their contents.
    skipped.add("secrets", (name for name in listing.maybe_secret if is_private(context, listing.path(name))))
    # Most encodings spell ASCII alike, so this second pass is not needed once plain words were found.
    if not search.rows or not arguments.pattern.isascii():
        binary, untried = await search.in_other_encodings([*start, *others])
        skipped.add("binary", binary)
        skipped.add("not UTF-8 and too many to decode", untried)
    unreadable = "\n[Some files could not be read.]" if ripgrep.met_unreadable else ""
    return ToolOutput(_shown(search.rows, listing, context.cwd) + skipped.note() + unreadable)


def _by_name(by_path: Mapping[str, str], folder: str, wanted: Callable[[str], bool]) -> dict[str, str]:
    inside = os.path.join(folder, "")
    named = ((path.removeprefix(inside).replace(os.sep, "/"), one) for path, one in by_path.items())
    return {name: one for name, one in named if wanted(name)}


def _passed_over(listing: Listing, wanted: Callable[[str], bool]) -> list[str]:
    """The wanted files that ripgrep does not find by itself, each under one name."""
    tracked = [name for name in listing.tracked if wanted(name)]
    covered = set(map(listing.path, tracked))
    linked = []
    for name, real in listing.linked.items():
        direct = relative(real, listing.folder).replace(os.sep, "/")
        if real not in covered and not (direct in listing.walked and wanted(direct)) and wanted(name):
            covered.add(real)
            linked.append(name)
    return tracked + linked


async def _in_buffers(
    context: ToolContext, search: GrepSearch, listing: Listing, others: list[str], unsaved: list[str]
) -> None:
    """Search unsaved buffers. Ignore files apply to them too."""
    names = {listing.real_path(name): name for name in others} if unsaved else {}
    for path in unsaved:
        name = names.get(path) or relative(path, listing.folder).replace(os.sep, "/")
        covered = path in names or name in listing.walked or not os.path.exists(path)
        if covered and search.wanted(name):
            text = ""  # a draft may have deleted it, or made it binary
            with suppress(BatonError):
                text = snapshot.text if (snapshot := await context.files.read(path)) else ""
            await search.in_text(name, text)


def _shown(found: Rows, listing: Listing, cwd: str) -> str:
    paths = {name: relative(listing.path(name), cwd) for name in sorted(found)}
    rows = [f"{path}:{line}" if line else path for name, path in paths.items() for line in found[name]]
    lines, size = [], 0
    for row in rows[:MOST_ROWS]:
        lines.append(row)
        if (size := size + len(row)) > LONGEST_RESULT:
            break
    if len(lines) < len(rows):
        lines.append("[There are more. Narrow the pattern, path or glob, or set files_only.]")
    return "\n".join(lines) or "No matches."


TOOL = Tool(
    describe("grep", Grep),
    Grep,
    "search",
    title=lambda arguments: f"Search for {arguments.pattern}",
    need=lambda context, arguments: need_to_read(context, "grep", arguments.path),
    run=_run,
    parallel=True,
)
