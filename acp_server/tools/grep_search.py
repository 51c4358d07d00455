"""One search of the `grep` tool: its arguments, and running ripgrep on files, buffers and other encodings."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.workspace.files import disk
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


class GrepSearch:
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
