"""The bytes of the same files again and again, at the cost of a `stat` for each that has not changed."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from acp_server.errors import BatonError
from acp_server.workspace.files import disk
from acp_server.workspace.files.times import changed_ns, has_settled

_MOST_KEPT = 4 << 20  # bytes


class RecentReads:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[tuple[int, int, int, int], bytes]] = {}

    def contents(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The files' bytes by path, leaving out those that are missing or unreadable."""
        found, kept, room, now = {}, {}, _MOST_KEPT, time.time_ns()
        for path in paths:
            with suppress(BatonError, OSError):
                status = os.stat(path)
                stamp = (changed_ns(status), status.st_mtime_ns, status.st_size, status.st_ino)
                known = self._kept.get(path)
                if (data := known[1] if known and known[0] == stamp else disk.read_bytes(path)) is None:
                    continue
                found[path] = data
                if has_settled(status, now) and len(data) <= room:
                    kept[path], room = (stamp, data), room - len(data)
        self._kept = kept
        return found

    async def close(self) -> None:
        self._kept = {}
