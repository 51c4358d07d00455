"""The plan items that take paths from their present contents to wanted ones, as undo and drafts need."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct, field

from acp_server.plans import Create, Delete, Edit, FileItem, Replace, Stored
from acp_server.text import Texts
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content, as_stored, reads_the_same
from acp_server.workspace.roots import storable


class NetChange(Struct):
    items: list[FileItem] = field(default_factory=list)
    texts: Texts = field(default_factory=Texts)  # what the items name

    def add(self, path: str, now: Content | None, wanted: Content | None) -> None:
        self.items += self._items(path, now, wanted)

    def in_order(self) -> tuple[FileItem, ...]:
        """Sort items so that each can be carried out: a folder is emptied before it is removed, and made before it is
        filled.
        """
        return tuple(sorted(self.items, key=_position))

    def _items(self, path: str, now: Content | None, wanted: Content | None) -> Iterator[FileItem]:
        if storable(path) != path:  # no editor could show its lines
            if now != wanted:
                yield Replace(storable(path), self._stored(now), self._stored(wanted))
        elif now and wanted and (reads_the_same(now, wanted) or _differs_in_lines_alone(now, wanted)):
            if now.text is not None and wanted.text is not None and now.text != wanted.text:
                base = self.texts.keep(now.text)
                yield from (Edit(path, base, hunk) for hunk in hunks.diff(now.text, wanted.text))
            if wanted.permissions not in (0, now.permissions) and now.kind != stat.S_IFLNK:
                yield Replace(path, Stored("", now.mode), Stored("", wanted.mode))
        elif now is None and wanted and (text := _as_utf8(wanted)) is not None:
            yield Create(path, text, wanted.permissions)
        elif wanted is None and now and now.text is not None:
            yield Delete(path, self.texts.keep(now.text))
        elif now or wanted:
            yield Replace(path, self._stored(now), self._stored(wanted))

    def _stored(self, content: Content | None) -> Stored | None:
        return as_stored(content, self.texts.keep)


def _differs_in_lines_alone(now: Content, wanted: Content) -> bool:
    """Whether hunks can express the change. They cannot change a file's encoding or line ends."""
    if now.text is None or wanted.text is None:
        return False
    return now.data is None or wanted.data is None or now.with_text(wanted.text).data == wanted.data


def _as_utf8(content: Content) -> str | None:
    if content.data is None or content.text is None:
        return content.text
    with suppress(UnicodeError):
        return content.data.decode()
    return None


def _position(item: FileItem) -> tuple[int, int, str]:
    depth = item.path.count(os.sep)
    if isinstance(item, Replace) and not item.is_mode_change:
        if item.after and stat.S_ISDIR(item.after.mode):
            return 0, depth, item.path
        if item.before and stat.S_ISDIR(item.before.mode):
            return 2, -depth, item.path
    return 1, 0, item.path
