"""Which of a language's files have changed on the disk. Servers rely on their client to tell them."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress

from acp_server.tools.languages.table import KnownServer
from acp_server.workspace.checkpoints.watch import Watcher
from acp_server.workspace.roots import is_within, relative
from acp_server.workspace.search.listing import Listing, Listings
from acp_server.workspace.search.ripgrep import Ripgrep

CREATED, CHANGED, DELETED = 1, 2, 3  # LSP's `FileChangeType`
_Stamps = dict[str, tuple[int, int, int]]


class DiskChanges:
    def __init__(self, known: KnownServer, root: str, listings: Listings) -> None:
        self._known, self._root, self._listings = known, root, listings
        self._watcher = Watcher(root)
        self._watched: set[str] = set()
        self._stamps: _Stamps | None = None
        self._unsure = True

    async def since_last(self) -> dict[str, int]:
        """Costs nothing while the system reports no change; where it cannot, every file is looked at."""
        touched = self._watcher.changed()
        if touched == set() and not self._unsure:
            return {}
        self._unsure = True  # until the look is complete, as it may be cancelled
        self._watched -= {os.path.join(self._root, name) for name in touched or ()}  # perhaps made anew
        listing = await self._listings.of(Ripgrep(self._root, [self._root]))
        new = {path for path in listing.stamps if is_within(path, [self._root])} - self._watched
        stamps = await asyncio.to_thread(self._look, listing, new)
        self._watched |= new
        # A file may have come into a new folder before that was watched.
        self._unsure = bool(new) and self._watcher.is_sure
        before, self._stamps = self._stamps, stamps
        if before is None:
            return {}
        changes = dict.fromkeys(before.keys() - stamps.keys(), DELETED)
        return changes | {
            path: CHANGED if path in before else CREATED
            for path in stamps
            if stamps[path] != before.get(path)
        }

    def _look(self, listing: Listing, to_watch: Iterable[str]) -> _Stamps:
        for folder in filter(os.path.isdir, to_watch):
            self._watcher.add("" if folder == self._root else relative(folder, self._root))
        stamps, endings = {}, (*self._known.extensions, *self._known.project_files)
        for name in listing.files():
            if name.endswith(endings):
                with suppress(OSError):
                    found = os.stat(path := listing.real_path(name))
                    stamps[path] = (found.st_ctime_ns, found.st_mtime_ns, found.st_size)
        return stamps

    def close(self) -> None:
        self._watcher.close()
