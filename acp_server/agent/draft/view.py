"""The draft as one more holder of files, in front of the editors and the disk. Every file tool reads through it."""

import os
import stat

from acp_server.agent.draft.draft import Draft
from acp_server.errors import BatonError
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.holders import Files, Snapshot
from acp_server.workspace.roots import relative


class DraftView(Files, frozen=True, kw_only=True):
    draft: Draft
    beneath: Files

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
        below = os.path.join(path, "")
        found = await self.beneath.kind(path)
        return found or (
            stat.S_IFDIR if any(one.startswith(below) for one in self.draft.record.paths()) else 0
        )

    async def unsaved_paths(self) -> list[str]:
        return list({*await self.beneath.unsaved_paths(), *self.draft.record.paths()})

    async def _look(self, path: str) -> tuple[bool, Content | None]:
        """Whether the draft decides what is at this path, and if so, what is."""
        record = self.draft.record
        if not record.covers(path):
            return False, None
        async with self.draft.lock:
            await self.draft.follow_user(self.beneath, [path])
            if entry := await record.get(path):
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
    """Where a path leads is judged on the disk, so a link that only the draft has is never followed."""
    return BatonError(
        f"{path} is a link to {os.fsdecode(link.data or b'')}", next="use the path that it leads to"
    )
