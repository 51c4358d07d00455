"""Which names may have changed, from Linux's inotify.

The kernel queues an event before the write returns, so an empty queue proves that nothing changed.
Libraries that deliver events from a thread, and the watchers of other systems, cannot promise that.
"""

import ctypes
import errno
import os
import struct
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# From <sys/inotify.h>: modify, attrib, close_write, moved_from, moved_to, create and delete.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
_ONLY_FOLDER, _NO_FOLLOW = 0x1000000, 0x2000000
_UNMOUNTED, _OVERFLOWED, _WATCH_ENDED = 0x2000, 0x4000, 0x8000
_EVENT = struct.Struct("iIII")
# From <linux/magic.h>: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs.
# Others, such as NFS and FUSE, can change without this kernel knowing.
_LOCAL = (0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010, 0xCA451A4E)


class Watcher:
    """Misses a write through a memory map that stays open, or through a hard link that it never saw."""

    _libc: ctypes.CDLL
    _most: int

    def __init__(self, root: str) -> None:
        self._root = root
        self._places: dict[int, tuple[str, str]] = {}
        self._local_devices: set[int] = set()
        self._descriptor = -1
        if sys.platform == "linux":
            with suppress(OSError):
                # The limit is for all of a user's programs, so most of it is left to their editor.
                self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
                self._libc = ctypes.CDLL(None, use_errno=True)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._release = weakref.finalize(self, os.close, self._descriptor) if self.is_sure else None

    @property
    def is_sure(self) -> bool:
        return self._descriptor >= 0

    def close(self) -> None:
        self._descriptor = -1
        if self._release:
            self._release()

    def add(self, folder: str, report_as: str = "") -> None:
        """Call it before listing the folder. With `report_as`, any change in it counts as one to that path."""
        if not self.is_sure:
            return
        path = os.fsencode(f"{self._root}/{folder}")
        number = self._libc.inotify_add_watch(self._descriptor, path, _CHANGES | _ONLY_FOLDER | _NO_FOLLOW)
        if number >= 0 and len(self._places) < self._most and self._is_local(path):
            self._places[number] = (folder, report_as)
        elif number >= 0 or ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
            self.close()  # for those three, the parent's watch tells when that changes

    def changed(self) -> set[str] | None:
        """Paths since the last call, or None if it could be any."""
        if not self.is_sure:
            return None
        paths, lost = set(), False
        for number, kind, name in self._events():
            if kind & (_OVERFLOWED | _UNMOUNTED):
                lost = True
            elif kind & _WATCH_ENDED:
                self._places.pop(number, None)
            elif name and number in self._places:
                folder, report_as = self._places[number]
                paths.add(report_as or (f"{folder}/{name}" if folder else name))
        return None if lost else paths

    def _events(self) -> Iterator[tuple[int, int, str]]:
        for _ in range(64):
            try:
                data, at = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                return
            while at < len(data):
                number, kind, _, length = _EVENT.unpack_from(data, at)
                at += _EVENT.size + length
                yield number, kind, os.fsdecode(data[at - length : at].rstrip(b"\0"))
        yield -1, _OVERFLOWED, ""  # something writes as fast as we read

    def _is_local(self, path: bytes) -> bool:
        try:
            device = os.stat(path).st_dev
        except OSError:
            return False
        if device not in self._local_devices:
            about = (ctypes.c_ulong * 32)()  # room for a `struct statfs`, which starts with the type
            if self._libc.statfs(path, about) or about[0] & 0xFFFFFFFF not in _LOCAL:
                return False
            self._local_devices.add(device)
        return True
