"""Reading and writing beneath a folder without ever following a link, whatever a running command does there."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.disk import LARGEST_FILE

if sys.platform == "linux":
    _FOLDER, _FILE = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, os.O_PATH | os.O_NOFOLLOW
else:
    _FOLDER = _FILE = 0
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def is_file(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISREG(status.st_mode)


def is_whiteout(status: os.stat_result | None) -> bool:
    """Whether this is a whiteout, which is how an upper layer marks a deletion."""
    return status is not None and stat.S_ISCHR(status.st_mode)


def parent(name: str) -> str:
    return name.rpartition("/")[0]


def parents(name: str) -> Iterator[str]:
    """The folders above a name, innermost first, without the top one."""
    while name := parent(name):
        yield name


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


@contextmanager
def _if_present() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _ABSENT:
            raise


class Folder:
    """Names are relative to it, and "" is itself. What lies beyond a link counts as absent.

    If it is `ours`, permissions that a command took from the owner are given back for as long as they are needed.
    """

    def __init__(self, path: str, *, ours: bool) -> None:
        self._path, self._ours = path, ours

    @contextmanager
    def opened(self, name: str, needs: int = stat.S_IXUSR) -> Iterator[str]:
        """A path that leads to this very folder, even if it is swapped for a link meanwhile."""
        descriptor = os.open(self._path, _FOLDER)
        try:
            for part in name.split("/") if name else ():
                try:
                    inner = os.open(part, _FOLDER, dir_fd=descriptor)
                except PermissionError:
                    with self._allowing(descriptor, stat.S_IXUSR):
                        inner = os.open(part, _FOLDER, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            with self._allowing(descriptor, needs) as path:
                yield path
        finally:
            os.close(descriptor)

    @contextmanager
    def _allowing(self, descriptor: int, needs: int) -> Iterator[str]:
        path, mode = f"/proc/self/fd/{descriptor}", stat.S_IMODE(os.fstat(descriptor).st_mode)
        if lacking := self._ours and needs & ~mode:
            os.chmod(path, mode | needs)
        try:
            yield path
        finally:
            if lacking:
                os.chmod(path, mode)

    @contextmanager
    def _entry(self, name: str, needs: int = stat.S_IXUSR) -> Iterator[str]:
        folder, _, last = name.rpartition("/")
        with self.opened(folder, needs) as path:
            yield f"{path}/{last}"

    def status(self, name: str) -> os.stat_result | None:
        with suppress(PermissionError), _if_present(), self._entry(name) as path:
            return os.lstat(path)
        return None

    def listing(self, name: str) -> dict[str, os.stat_result]:
        found = {}
        with _if_present(), self.opened(name, stat.S_IRUSR | stat.S_IXUSR) as path:
            for entry in os.listdir(path):
                with suppress(FileNotFoundError):
                    found[entry] = os.lstat(f"{path}/{entry}")
        return found

    def names(self, name: str) -> list[str]:
        with suppress(OSError), self.opened(name, stat.S_IRUSR | stat.S_IXUSR) as path:
            return os.listdir(path)
        return []

    def read(self, name: str) -> Content | None:
        """Without data if it is too large, or is no file, link or folder."""
        with _if_present(), self._entry(name) as path:
            descriptor = os.open(path, _FILE)
            try:
                status = os.fstat(descriptor)
                if stat.S_ISLNK(status.st_mode):
                    return Content(os.readlink(b"", dir_fd=descriptor), stat.S_IFLNK)
                if not is_file(status) or status.st_size > LARGEST_FILE:
                    return Content(b"" if is_folder(status) else None, status.st_mode)
                with self._allowing(descriptor, stat.S_IRUSR) as same, open(same, "rb") as file:
                    return Content(file.read(status.st_size), status.st_mode)
            finally:
                os.close(descriptor)
        return None

    def write(self, name: str, content: Content) -> None:
        """Write a file, link or folder, replacing whatever is at the name or in the way of it."""
        assert content.data is not None
        for folder in reversed(list(parents(name))):
            self._make_folder(folder)
        if content.kind == stat.S_IFDIR:
            self._make_folder(name)
            with self.opened(name, 0) as path:
                os.chmod(path, content.permissions)
            return
        if is_folder(self.status(name)):
            self.remove(name)
        with self._entry(name, stat.S_IRWXU) as path:
            temporary = f"{parent(path)}/.baton-{os.urandom(6).hex()}.tmp"
            try:
                if content.kind == stat.S_IFLNK:
                    os.symlink(os.fsdecode(content.data), temporary)
                else:
                    with open(temporary, "xb") as file:
                        file.write(content.data)
                        os.chmod(file.fileno(), content.permissions)
                os.replace(temporary, path)
            except OSError:
                with suppress(OSError):
                    os.unlink(temporary)
                raise

    def _make_folder(self, name: str) -> None:
        if not is_folder(self.status(name)):
            self.remove(name)
            with self._entry(name, stat.S_IRWXU) as path, suppress(FileExistsError):
                os.mkdir(path)

    def remove(self, name: str) -> None:
        """Remove an entry, with all that is in it."""
        folders, todo = [], [name]
        while todo:
            with _if_present(), self._entry(name := todo.pop(), stat.S_IRWXU) as path:
                try:
                    os.unlink(path)
                except IsADirectoryError:
                    folders.append(name)
                    todo += (child(name, inner) for inner in self.names(name))
        for folder in reversed(folders):
            self.remove_if_empty(folder)

    def remove_if_empty(self, name: str) -> bool:
        with suppress(OSError), self._entry(name, stat.S_IRWXU) as path:
            os.rmdir(path)
            return True
        return False
