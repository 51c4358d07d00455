"""A project's files as one session sees them, unsaved buffers and draft included, and the server shown them."""

import asyncio
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from acp_server.errors import BatonError
from acp_server.text import shorten
from acp_server.tools.access import is_outside, is_private
from acp_server.tools.languages import wire
from acp_server.tools.languages.server import RunningServer
from acp_server.tools.tool import ToolContext
from acp_server.workspace.files.holders import not_found
from acp_server.workspace.roots import is_within, relative
from acp_server.workspace.search.ripgrep import Ripgrep

LARGEST_DOCUMENT = 2_000_000  # characters
_KEPT_SEARCHES = 200


def whole_words(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)")


class Project:
    """One exclusive use of a server. Each file is read once, so that all answers are about the same text."""

    def __init__(
        self, context: ToolContext, server: RunningServer, mentions: dict[frozenset[str], list[str]]
    ) -> None:
        self.context, self.server, self.request = context, server, server.connection.request
        self.texts: dict[str, str | None] = {}  # None where there is no such file
        self._mentions = mentions
        self._unsaved: set[str] = set()
        self._listed: set[str] = set()  # as differing from the disk, by editors and the draft
        self._shown: set[str] = set()
        self._lines: dict[str, list[str]] = {}

    def serves(self, path: str) -> bool:
        return (
            path.endswith(self.server.known.extensions)
            and is_within(path, [self.server.root])
            and not is_private(self.context, path)
        )

    def is_unsaved(self, path: str) -> bool:
        return path in self._unsaved

    def assume(self, texts: Mapping[str, str | None]) -> None:
        """Take these for the files' texts, without reading them."""
        self.texts.update(texts)
        self._unsaved.update(texts)
        self._shown.update(texts)

    async def begin(self, path: str) -> str:
        """Show the server this file and all that differ from the disk. Returns the file's text."""
        await self.read_unsaved()
        await self.show([path])
        if (text := self.texts.get(path)) is None:
            if await self.context.files.read(path) is None:  # else it has raised what is wrong
                raise not_found(path)
            raise BatonError(
                f"{path} is too large or private, so no language server is shown it", next="use grep"
            )
        return text

    async def read_unsaved(self) -> None:
        # An ACP client does not list its unsaved files, so those that were found unsaved are read again.
        self._listed = set(await self.context.files.unsaved_paths())
        paths = {*self._listed, *self.server.unsaved}
        await self.read(filter(self.serves, paths))
        self._shown |= paths

    async def read(self, paths: Iterable[str]) -> None:
        """What the model may not read unasked, and what is not text, is left out."""

        async def read_one(path: str) -> None:
            with suppress(BatonError, OSError):
                snapshot = await context.files.read(path)
                if snapshot is None or len(snapshot.text) <= LARGEST_DOCUMENT:
                    self.texts[path] = snapshot.text if snapshot else None
                    if snapshot is None or snapshot.unsaved or path in self._listed:
                        self._unsaved.add(path)

        context = self.context
        if new := [
            p
            for p in set(paths) - self.texts.keys()
            if not is_outside(context, p) and not is_private(context, p)
        ]:
            await asyncio.gather(*map(read_one, new))

    async def show(self, paths: Collection[str], instead: Mapping[str, str | None] | None = None) -> None:
        """Open these too. `instead` holds texts that the files do not have, for this showing only."""
        instead = instead or {}
        await self.read(paths)
        self._shown.update(paths)
        texts = {path: self.texts[path] for path in sorted(self._shown) if path in self.texts} | dict(instead)
        served = {path: text for path, text in texts.items() if self.serves(path)}
        self.server.show(served, self._unsaved | instead.keys())

    async def mentioning(self, words: Collection[str]) -> list[str]:
        """The language's files that hold any of these words."""
        if not (key := frozenset(words)):
            return []
        if key not in self._mentions:
            if len(self._mentions) >= _KEPT_SEARCHES:
                self._mentions.clear()
            kinds = [f"--type-add=own:*{extension}" for extension in self.server.known.extensions]
            self._mentions[key] = await self.search(key, [*kinds, "--type=own"])
        if self.context.files.client is None:  # else only reading a file tells whether it is unsaved
            for path in {*self._mentions[key]} - self._listed - self.texts.keys():
                if (text := self.server.saved_text(path)) is not None:  # it is closed when the disk changes
                    self.texts[path] = text
        pattern = whole_words(words)
        unsaved = [path for path in self._unsaved if pattern.search(self.texts[path] or "")]
        return sorted(filter(self.serves, {*self._mentions[key]} - self._unsaved | {*unsaved}))

    async def search(self, words: Iterable[str], options: Iterable[str] = ()) -> list[str]:
        root = self.server.root
        patterns = [f"--regexp={word}" for word in words]
        names = await Ripgrep(root, [root]).paths(["-l", "-w", "-F", *options, *patterns, "--", "."])
        return [os.path.normpath(os.path.join(root, name)) for name in names]

    def row(self, path: str, line: int) -> str:
        """`path:line: text`. The text is left out where the file has not been read."""
        if (whole := self.texts.get(path) or "") not in self._lines:
            self._lines[whole] = wire.split_lines(whole)
        text = "".join(self._lines[whole][line : line + 1]).strip()
        place = f"{relative(path, self.context.cwd)}:{line + 1}"
        # Masked before it is cut, or part of a secret might no longer be recognised.
        return f"{place}: {shorten(self.context.secrets.mask(text), 160)}" if text else place
