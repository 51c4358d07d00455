"""The draft as one more holder of files, in front of the editors and the disk. Every file tool reads through it."""

import asyncio
import os
import stat

from acp_server.agent.draft.draft import Draft
from acp_server.agent.draft.rebase import rebase
from acp_server.agent.draft.record import Update
from acp_server.errors import BatonError
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.differences import Differences
from acp_server.workspace.files.holders import Files, Snapshot
from acp_server.workspace.roots import is_within, relative


class DraftView(Files, frozen=True, kw_only=True):
    draft: Draft
    beneath: Files
    has_turn: bool = True  # else it may not store what it finds the user to have changed

    async def read(self, path: str) -> Snapshot | None:
        drafted, content = await self._look(path)
        if not drafted:
            return await self.beneath.read(path)
        if content and content.kind == stat.S_IFDIR:
            raise BatonError(f"{path} is a folder", next="list it with glob")
        if content and content.kind == stat.S_IFLNK:
            raise _is_link(path, content)
        if content and content.text is None:
            raise BatonError(f"{path} is not text", "it is a binary file")
        return Snapshot(path, content.text or "", content.decoded) if content else None

    async def read_bytes(self, path: str, limit: int) -> bytes | None:
        drafted, content = await self._look(path)
        if not drafted:
            return await self.beneath.read_bytes(path, limit)
        if content and len(content.data or b"") > limit:
            raise BatonError(f"{path} is too large", f"the limit is {limit:,} bytes")
        return content.data if content else None

    async def kind(self, path: str) -> int:
        drafted, content = await self._look(path)
        if drafted:
            return content.kind if content else 0
        if (found := await self.beneath.kind(path)) or not self.draft.record.covers(path):
            return found
        below = os.path.join(path, "")
        is_folder = self.draft.overlay.names_in(path) or any(
            p.startswith(below) for p in self.draft.record.paths()
        )
        return stat.S_IFDIR if is_folder else 0

    async def names_in(self, folder: str) -> set[str]:
        in_root = is_within(folder, [self.draft.record.root])
        return {*await super().names_in(folder), *(self.draft.overlay.names_in(folder) if in_root else ())}

    def is_drafted(self, path: str) -> bool:
        return self.draft.record.stored(path) is not None

    async def differences(self, start: str, *, include_ignored: bool = False) -> Differences:
        draft, record, found = self.draft, self.draft.record, Differences()
        if not (is_within(start, [record.root]) or is_within(record.root, [start])):
            return found
        below = os.path.join(start, "")

        def own(paths: list[str]) -> list[str]:
            return [path for path in paths if path.startswith(below) or path == start]

        async with draft.lock:
            if self.has_turn:
                await draft.follow_changed(self.beneath, own([*record.paths(), *record.paths_set_aside()]))
            await asyncio.to_thread(draft.overlay.add_leftovers, found, start, include_ignored)
            for path in own(record.paths()):
                new = entry.new if (entry := await record.get(path)) else None
                found.sources.pop(path, None)
                if new is None or new.kind != stat.S_IFDIR:
                    found.hidden.add(path)
                if new and new.kind != stat.S_IFDIR:
                    found.texts[path] = new.text or ""
        return found

    async def unsaved_paths(self) -> list[str]:
        return list({*await self.beneath.unsaved_paths(), *self.draft.record.paths()})

    async def _look(self, path: str) -> tuple[bool, Content | None]:
        """Whether the draft decides what is at this path, and if so, what is."""
        record = self.draft.record
        if not record.covers(path):
            return False, None
        async with self.draft.lock:
            await rebase(record, self.beneath, [path], update := Update())
            if self.has_turn:
                await record.save(update)
            if entry := await record.get(path):
                entry = update.paths.get(path, entry)
                return True, entry.new
            folder = path
            while record.covers(folder := os.path.dirname(folder)):
                if (entry := await record.get(folder)) and entry.new and entry.new.kind == stat.S_IFLNK:
                    raise _is_link(folder, entry.new)
                if entry and entry.new and entry.new.kind != stat.S_IFDIR:
                    raise BatonError(f"{relative(folder, record.root)} is a file, not a folder")
        source = path if path in self.draft.shown else self.draft.overlay.source(path)
        return source != path, contents.on_disk(source) if source and source != path else None


def _is_link(path: str, link: Content) -> BatonError:
    """The error for a link that only the draft has.

    Paths are resolved on the disk, so such a link is never followed.
    """
    return BatonError(
        f"{path} is a link to {os.fsdecode(link.data or b'')}", next="use the path that it leads to"
    )
