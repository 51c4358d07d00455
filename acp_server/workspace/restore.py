"""Taking a change to a file back, or making it again, while keeping what the user wrote since."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from acp_server.text import BOM, decode
from acp_server.workspace import disk, hunks
from acp_server.workspace.files import Files
from acp_server.workspace.guard import is_secret
from acp_server.workspace.roots import check_links

_LINK, _EXECUTABLE = 0o120000, 0o100755  # modes as git writes them


class Version(NamedTuple):
    """A file's exact bytes, from a checkpoint, or only its text, from an edit."""

    data: bytes | None = None
    known_text: str | None = None
    mode: int = 0

    @property
    def text(self) -> str | None:
        if self.data is not None and self.mode != _LINK:
            with suppress(UnicodeError):
                return hunks.with_lf(decode(self.data).text)
        return self.known_text and hunks.with_lf(self.known_text.removeprefix(BOM))


async def restore(files: Files, path: str, have: Version | None, want: Version | None) -> bool:
    """Go from `have` to `want`, where None is no file. False if the user's changes kept some of it out."""
    check_links(path, follow_last=False)
    if not os.path.lexists(path):
        if want and not have:
            _put(path, want)
        return not (want and have)
    snapshot = await files.read_to_write(path) if disk.is_text(path) else None
    data = os.fsencode(os.readlink(path)) if os.path.islink(path) else disk.read_bytes(path)

    def is_now(version: Version | None) -> bool:
        if version is None:
            return False
        if version.data is None or (snapshot and snapshot.unsaved):
            return snapshot is not None and snapshot.text == version.text
        return data == version.data and os.path.islink(path) == (version.mode == _LINK)

    if (
        have
        and is_now(have)
        and not (snapshot and snapshot.unsaved)
        and (want is None or want.data is not None)
    ):
        _replace(path, have, want, files.store.home)
        return True
    if is_now(want):
        return True
    old, new = have and have.text, want and want.text
    if snapshot is None or old is None or new is None:
        return False
    text, conflicts = hunks.carry_over(old, new, snapshot.text)
    written = text == snapshot.text or await files.write(snapshot, tuple(hunks.diff(snapshot.text, text)))
    return written and not conflicts


def _replace(path: str, have: Version, want: Version | None, home: Path) -> None:
    if want is None or _LINK in (have.mode, want.mode):
        os.unlink(path)
        if want:
            _put(path, want)
        return
    assert want.data is not None
    disk.replace(path, want.data, home=home)
    if want.mode != have.mode:
        _set_executable(path, want.mode == _EXECUTABLE)


def _put(path: str, version: Version) -> None:
    data = version.data if version.data is not None else (version.known_text or "").encode()
    if version.mode == _LINK:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(os.fsdecode(data), path)
    elif disk.create(path, data, 0o600 if is_secret(path) else 0o666) and version.mode == _EXECUTABLE:
        _set_executable(path, True)


def _set_executable(path: str, executable: bool) -> None:
    mode = os.stat(path).st_mode & 0o7777
    os.chmod(path, mode | (mode & 0o444) >> 2 if executable else mode & ~0o111)
