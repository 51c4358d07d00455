"""Files on disk: reading them within limits, and replacing them whole or not at all."""

import base64
import errno
import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.messages import LARGEST_IMAGE, Image, image_type
from acp_server.store.database import live_files
from acp_server.store.locks import folder_to_ourselves
from acp_server.text import Decoded, decode
from acp_server.workspace.files import in_place
from acp_server.workspace.roots import check_links

LARGEST_FILE = 64 * 2**20
LARGEST_IMAGE_FILE = LARGEST_IMAGE * 3 // 4
MOST_LINES = 2_000_000  # each costs far more memory than its bytes


def read_bytes(path: str, limit: int = LARGEST_FILE) -> bytes | None:
    """None if there is no such file."""
    if path in live_files:
        raise BatonError(f"{path} is Baton's live session store", next="use search_sessions")
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise BatonError(f"{path} is a folder", next="list it with glob")
        if not stat.S_ISREG(status.st_mode):
            raise BatonError(f"{path} is not a regular file")
        if status.st_size > limit:
            raise BatonError(
                f"{path} is too large", f"it has {status.st_size:,} bytes; the limit is {limit:,}"
            )
        with open(path, "rb") as file:
            return file.read(limit)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BatonError(f"Cannot read {path}", error.strerror or str(error)) from error


def as_image(data: bytes) -> Image | None:
    mime = image_type(data)
    return Image(mime, base64.b64encode(data).decode()) if mime else None


def read_text(path: str) -> Decoded | None:
    data = read_bytes(path)
    if data and len(data) > MOST_LINES and (lines := data.count(b"\n")) > MOST_LINES:
        raise BatonError(f"{path} is too large", f"it has {lines:,} lines; the limit is {MOST_LINES:,}")
    try:
        return None if data is None else decode(data)
    except UnicodeError as error:
        raise BatonError(f"{path} is not text", str(error)) from error


def write_text(path: str, before: Decoded, text: str, *, home: Path) -> bool:
    """Write in the file's own encoding. False if the file no longer holds `before`."""
    try:
        data, expected = before.encode(text), before.encode(before.text)
    except UnicodeEncodeError as error:
        missing = error.object[error.start : error.end]
        raise BatonError(f"{path} is in {before.encoding}, which has no {missing!r}") from error
    if (found := read_bytes(path)) == expected:
        return replace(path, data, expected, home=home)
    if found is not None and decode(found) == before:
        raise BatonError(f"{path} has bytes that would not survive being written again as {before.encoding}")
    return False


def create(path: str, data: bytes, mode: int = 0o666) -> bool:
    """False if something is there already."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = _written_beside(path, data, mode)
    try:
        with folder_to_ourselves(os.path.dirname(path)):
            if free := not os.path.lexists(path):
                os.rename(temporary, path)
        return free
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def replace(path: str, data: bytes, expected: bytes | None = None, *, home: Path) -> bool:
    """Keeps the mode, owner, extended attributes and hard links. False unless it still holds `expected`."""
    with open(path, "r+b") as file:  # also refuses a read-only file, which renaming would get past
        status = os.fstat(file.fileno())
    if status.st_nlink == 1:
        with suppress(PermissionError):  # a folder or an owner that only allows writing in place
            return _swap(path, data, status, expected)
    with folder_to_ourselves(os.path.dirname(path)):
        found = Path(path).read_bytes()
        if unchanged := expected in (None, found):
            in_place.overwrite(home, path, found, data)
    return unchanged


def _swap(path: str, data: bytes, status: os.stat_result, expected: bytes | None) -> bool:
    import shutil

    temporary = _written_beside(path, data, 0o600)
    try:
        made = os.stat(temporary)
        if (made.st_uid, made.st_gid) != (status.st_uid, status.st_gid):
            shutil.chown(temporary, status.st_uid, status.st_gid)
        shutil.copystat(path, temporary)
        os.utime(temporary)
        # Waiting for the disk took long enough for an editor or another session to save the file.
        with folder_to_ourselves(os.path.dirname(path)):
            if unchanged := expected is None or read_bytes(path) == expected:
                os.replace(temporary, path)
        return unchanged
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def clear_temporaries(path: str) -> None:
    """Remove temporary files left by a process that was killed while writing this file."""
    import glob

    for temporary in glob.glob(f"{glob.escape(_temporary_stem(path))}*.tmp"):
        with suppress(OSError):
            os.unlink(temporary)


def _temporary_stem(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".baton-{zlib.crc32(os.fsencode(path)):08x}-")


def _written_beside(path: str, data: bytes, mode: int) -> str:
    temporary = f"{_temporary_stem(path)}{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the user an empty file
    except OSError:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    return temporary


def is_taken(path: str, moving: str) -> bool:
    """Whether the name is in use. Where case is ignored, renaming a file to another case of its name is allowed."""
    if not os.path.lexists(path):
        return False
    folder, name = os.path.split(path)
    return path.lower() != moving.lower() or name in os.listdir(folder)


def move(path: str, to: str) -> None:
    import shutil

    check_links(path, follow_last=False)
    check_links(to, follow_last=False)
    os.makedirs(os.path.dirname(to), exist_ok=True)
    try:
        os.rename(path, to)
    except OSError as error:
        if error.errno != errno.EXDEV:  # `shutil.move` would leave a copy of a file that it cannot remove
            raise
        shutil.move(path, to)


def is_text(path: str) -> bool:
    """Whether it is a text file. Links, binary files and files over the limit are not."""
    try:
        return not os.path.islink(path) and read_text(path) is not None
    except BatonError:
        return False
