"""What is at a path, exactly: a file's bytes, a link's target or a folder, with its mode."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from acp_server.errors import BatonError
from acp_server.plans import Stored
from acp_server.text import Decoded, decode, digest
from acp_server.workspace.diff import hunks
from acp_server.workspace.files import disk
from acp_server.workspace.files.holders import Files


class Content(Struct, frozen=True, dict=True):
    data: bytes | None  # None where only the text is known, as for an unsaved buffer
    mode: int = stat.S_IFREG  # `st_mode`; with no permission bits where they are not known
    known_text: str | None = None

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def permissions(self) -> int:
        return stat.S_IMODE(self.mode)

    @cached_property
    def decoded(self) -> Decoded | None:
        if self.data is not None and self.kind == stat.S_IFREG:
            with suppress(UnicodeError):
                return decode(self.data)
        return None

    @cached_property
    def text(self) -> str | None:
        """With LF line ends and no BOM. None for a link, a folder or a binary file."""
        return hunks.with_lf(self.decoded.text) if self.decoded else self.known_text

    def with_text(self, text: str) -> "Content":
        """This content with new text, in the same encoding and line ends. Unchanged lines keep their exact bytes."""
        if text == self.text:
            return self
        if self.decoded and self.text is not None:
            with suppress(UnicodeError):  # writing it will say which character does not fit
                changed = hunks.apply(self.decoded.text, hunks.diff(self.text, text))
                return Content(self.decoded.encode(changed), self.mode)
        return Content(None, self.mode, text)

    def with_mode(self, mode: int) -> "Content":
        return self if mode == self.mode else Content(self.data, mode, self.known_text)


def is_folder(content: Content | None) -> bool:
    return content is not None and content.kind == stat.S_IFDIR


def as_stored(content: Content | None, name: Callable[[str | bytes], str] = digest) -> Stored | None:
    """How events refer to a content. `name` gives the digest of its bytes, and may keep them."""
    if content is None:
        return None
    if is_folder(content):
        return Stored("", content.mode)
    return Stored(name(content.text or "" if content.data is None else content.data), content.mode)


def reads_the_same(one: Content | None, other: Content | None) -> bool:
    """Whether two contents are equal, permissions aside. None stands for nothing at the path."""
    if one is None or other is None:
        return one is other
    if one.data is None or other.data is None:
        return one.text == other.text
    return (one.kind, one.data) == (other.kind, other.data)


def on_disk(path: str) -> Content | None:
    """What is at the path on disk. A link is not followed."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Content(os.fsencode(os.readlink(path)), stat.S_IFLNK)
    data = b"" if stat.S_ISDIR(mode) else disk.read_bytes(path)
    return None if data is None else Content(data, mode)


async def present(files: Files, path: str) -> Content | None:
    """What is at the path for the user now, unsaved changes included."""
    saved = on_disk(path)
    if saved is None or saved.text is not None:
        snapshot = await files.read(path)
        if snapshot and snapshot.unsaved:
            return Content(None, saved.mode if saved else stat.S_IFREG, snapshot.text)
    return saved


def put(path: str, now: Content | None, wanted: Content | None, home: Path) -> bool:
    """Go from `now` to `wanted` on the disk. False if the path no longer holds `now`."""
    if now and wanted and now.kind == wanted.kind != stat.S_IFLNK:
        narrowed = now.permissions & wanted.permissions
        if wanted.permissions and narrowed != now.permissions:  # before new bytes are readable under the old
            os.chmod(path, narrowed | stat.S_IWUSR)
        if (
            wanted.data is not None
            and wanted.data != now.data
            and not disk.replace(path, wanted.data, now.data, home=home)
        ):
            return False
    else:
        if now:
            _remove(path, now)
        if wanted and not _make(path, wanted):
            return False
    if wanted and wanted.permissions and wanted.kind != stat.S_IFLNK:
        os.chmod(path, wanted.permissions)
    return True


def _remove(path: str, content: Content) -> None:
    if os.name == "nt" and content.kind == stat.S_IFREG:  # which removes no read-only file
        os.chmod(path, stat.S_IWRITE)
    if content.kind != stat.S_IFDIR:
        os.unlink(path)
    elif os.listdir(path):
        raise BatonError("the folder is not empty, so it stays")
    else:
        os.rmdir(path)


def _make(path: str, content: Content) -> bool:
    assert content.data is not None
    if content.kind == stat.S_IFREG:
        return disk.create(path, content.data, content.permissions or 0o666)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if content.kind == stat.S_IFLNK:
        os.symlink(os.fsdecode(content.data), path)
    else:
        os.mkdir(path, content.permissions or 0o777)
    return True
