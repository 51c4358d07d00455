"""Searching the text of files, unsaved buffers included."""

import asyncio
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.tasks import uninterrupted
from acp_server.tools.access import is_private, need_to_read
from acp_server.tools.missing import missing
from acp_server.tools.search_notes import Skipped
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.files import disk
from acp_server.workspace.roots import is_within, relative, resolve
from acp_server.workspace.search import globs
from acp_server.workspace.search.listing import Listing, Listings
from acp_server.workspace.search.ripgrep import Ripgrep, path_from

MOST_ROWS = 300
MOST_DECODED = 200  # files that are not UTF-8, in one search
_LONGEST_ARGUMENTS = 24_000  # characters; Windows allows little more
# A NUL, or a first byte that UTF-8 does not allow or that too few continuation bytes follow.
_NOT_UTF8 = (
    r"\x00|^.*(?-u:[\x80-\xc1\xf5-\xff]"
    r"|(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})(?:[^\x80-\xbf]|$))"
)
Rows = dict[str, list[str]]  # by path: `12:text` for a match, or `12-text` for a line beside one


class Grep(Struct):
    """Search file contents under path for a regular expression (ripgrep syntax)."""

    pattern: str
    path: str = "."
    glob: Annotated[str, Meta(description="Only files that match, such as *.py,*.md or !*.lock")] = ""
    ignore_case: bool = False
    context: Annotated[int, Meta(ge=0, le=20, description="Lines around each match")] = 0
    files_only: bool = False
    multiline: bool = False
    include_ignored: bool = False


class _Search:
    """The matches so far, by path relative to ripgrep's folder."""

    def __init__(self, ripgrep: Ripgrep, arguments: Grep, wanted: Callable[[str], bool]) -> None:
        self.ripgrep, self.wanted, self._arguments = ripgrep, wanted, arguments
        self.rows: Rows = {}
        self.as_text: set[str] = set()  # searched in another form than their bytes on disk
        self.is_hidden: Callable[[str], bool] = lambda _: False  # by a draft
        name = arguments.glob.rpartition("/")[2]
        simple = re.fullmatch(r"[^!,]*", arguments.glob) and re.fullmatch(r"[\w*.]+", name)
        # This lets ripgrep pass over other files unread.
        self._type = ["--type-add", f"wanted:{name}", "--type", "wanted"] if simple else []

    @property
    def is_full(self) -> bool:
        return sum(map(len, self.rows.values())) > MOST_ROWS

    async def in_files(self, names: Sequence[str]) -> None:
        for paths in _batches(names):
            if not self.is_full:
                self.rows |= await self._find(self.ripgrep, paths, self._wanted_on_disk)

    def _wanted_on_disk(self, name: str) -> bool:
        return name not in self.as_text and self.wanted(name) and not self.is_hidden(name)

    async def in_copies(self, texts: Mapping[str, str], sources: Mapping[str, str]) -> None:
        """Search a draft's own files in one run, since there may be many. `sources` are paths."""
        names = sorted([*texts, *sources])
        self.as_text.update(names)

        def lay_out(folder: str) -> None:
            for number, name in enumerate(names):
                if name in texts:
                    Path(folder, str(number)).write_bytes(texts[name].encode())
                else:
                    Path(folder, str(number)).symlink_to(sources[name])

        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="baton-") as folder:
            await uninterrupted(asyncio.to_thread(lay_out, folder))
            for paths in _batches([str(number) for number in range(len(names))]):
                if not self.is_full:
                    found = await self._find(self.ripgrep.at(folder), paths, lambda _: True)
                    self.rows |= {names[int(number)]: lines for number, lines in found.items()}

    async def in_text(self, name: str, text: str) -> None:
        self.as_text.add(name)
        self.rows.pop(name, None)
        for lines in (await self._find(self.ripgrep, ["-"], lambda _: True, text.encode())).values():
            self.rows[name] = lines

    async def in_other_encodings(self, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """Search what is not UTF-8 as `read_file` shows it. Returns the binary files, and those not tried."""
        flags = [
            "--files-with-matches",
            "--text",
            "--encoding=none",
            *self._type,
            "--regexp",
            _NOT_UTF8,
            "--",
        ]
        found = [name for paths in _batches(names) for name in await self.ripgrep.paths([*flags, *paths])]
        found = sorted(name for name in found if self._wanted_on_disk(name))
        paths_of = {name: os.path.join(self.ripgrep.folder, name) for name in found}
        likely = await asyncio.to_thread(lambda: [name for name in found if _may_be_text(paths_of[name])])
        for name in likely[:MOST_DECODED]:
            if (text := await asyncio.to_thread(_decoded, paths_of[name])) is not None:
                await self.in_text(name, text)
        untried = likely[MOST_DECODED:]
        return list(set(found).difference(self.as_text, untried)), untried

    async def _find(
        self, ripgrep: Ripgrep, paths: list[str], wanted: Callable[[str], bool], stdin: bytes | None = None
    ) -> Rows:
        arguments = self._arguments
        flags = ["--with-filename", "--line-number", "--max-columns=300", "--max-columns-preview", "--crlf"]
        flags += ["--no-context-separator", "--ignore-case" if arguments.ignore_case else "--case-sensitive"]
        flags += ["--max-count=1"] if arguments.files_only else [f"--context={arguments.context}"]
        pattern = arguments.pattern
        if arguments.multiline:
            flags.append("--multiline-dotall")
        if arguments.multiline or _names_line_end(pattern):
            flags.append("--multiline")
            pattern = _for_any_line_end(pattern)
        flags += [*self._type, "--regexp", pattern, "--", *paths]
        rows: Rows = {}
        count, unnamed = 0, b""
        async with aclosing(ripgrep.records(flags, b"\n", stdin)) as batches:
            async for batch in batches:
                for record in batch:
                    if unnamed and not record.startswith(b"." + os.sep.encode()):
                        record = unnamed + b"\n" + record  # a name with a newline in it
                    path, named, line = record.partition(b"\0")
                    unnamed = b"" if named else record
                    if named and wanted(name := path_from(path)):
                        if arguments.files_only and name in rows:  # a match of several lines
                            continue
                        text = "" if arguments.files_only else line.decode(errors="replace").rstrip("\r")
                        rows.setdefault(name, []).append(text)
                        if (count := count + 1) > MOST_ROWS:
                            return rows
        return rows


def _names_line_end(pattern: str) -> bool:
    return _for_any_line_end(pattern) != pattern


def _for_any_line_end(pattern: str) -> str:
    """The model sees every line end as LF, so outside a class `\\n` must match CRLF too."""
    tokens = r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|\n"
    return re.sub(tokens, lambda token: r"(?:\r?\n)" if token[0] in ("\\n", "\n") else token[0], pattern)


def _batches(names: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name in names:
        batch.append(os.path.join(".", name))
        if (size := size + len(name) + 5) > _LONGEST_ARGUMENTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _may_be_text(path: str) -> bool:
    """A cheap test that keeps most binary files from the slow decoder.

    Text has no NUL character, even in UTF-16 or UTF-32.
    """
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(4096)
        return any("\0" not in start.decode(wide, "replace") for wide in ("utf-16-le", "utf-32-le"))
    return False


def _decoded(path: str) -> str | None:
    with suppress(BatonError):
        file = disk.read_text(path)
        return file.text if file else None
    return None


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

    search = _Search(ripgrep, arguments, wanted)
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
    context: ToolContext, search: _Search, listing: Listing, others: list[str], unsaved: list[str]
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
