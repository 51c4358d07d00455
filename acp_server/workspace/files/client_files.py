"""Files as an ACP client serves them: whole strings, with no word on whether they are saved or stale."""

import os
import time
from collections import deque
from collections.abc import Awaitable, Callable

from acp_server.errors import BatonError
from acp_server.text import BOM, Decoded
from acp_server.workspace.diff.hunks import carry_over, merge, with_lf
from acp_server.workspace.files.times import changed_ns

REMEMBERED_FILES = 64
_CLOCK_SLACK = 0.02  # file times come from a coarser clock than ours


def survives(file: Decoded) -> bool:
    """Whether the file can be rebuilt exactly from a string whose line ends a client may have changed."""
    crlf = file.text.count("\r\n")
    uniform = file.text.count("\r") == crlf and crlf in (0, file.text.count("\n"))
    return file.encoding == "utf-8" and not file.bom and not file.stray_bytes and uniform


class ClientFiles:
    def __init__(
        self,
        read: Callable[[str], Awaitable[str | None]],
        write: Callable[[str, str], Awaitable[None]] | None,
    ) -> None:
        self._read, self.write = read, write
        # The text on disk that the client's copy last took in, and that copy as we last knew it.
        self._known: dict[str, tuple[str, str]] = {}
        self._commands: deque[tuple[float, float]] = deque(maxlen=200)

    def command_ran(self, began: float) -> None:
        self._commands.append((began - _CLOCK_SLACK, time.time()))

    def paths(self) -> list[str]:
        return list(self._known)

    async def read(self, path: str, on_disk: str | None) -> str | None:
        """The client's text, with any change on disk that it has not taken in yet."""
        served = await self._read(path)
        if served is None:
            return None
        served = with_lf(served.removeprefix(BOM))
        if on_disk is None:
            return None if path in self._known or not served else served
        if served != on_disk:
            if path not in self._known:
                self._refuse_if_a_command_wrote(path)
            elif (known := self._last_shared(path, on_disk)) != on_disk:
                merged, conflicts = carry_over(known, on_disk, served)
                if conflicts:
                    self._refuse_if_a_command_wrote(path)
                if merged != served:
                    return merged
        self.took_in(path, on_disk, served)
        return served

    def _last_shared(self, path: str, on_disk: str) -> str:
        """The copy, if it was saved since: what the user has undone after that is not news from the disk."""
        saved, copy = self._known[path]
        return saved if saved == on_disk or merge(saved, copy, on_disk) else copy

    def took_in(self, path: str, on_disk: str, copy: str) -> None:
        self._known.pop(path, None)
        self._known[path] = on_disk, copy
        if len(self._known) > REMEMBERED_FILES:
            del self._known[next(iter(self._known))]

    def _refuse_if_a_command_wrote(self, path: str) -> None:
        changed = changed_ns(os.stat(path)) / 1e9
        if any(began <= changed <= ended for began, ended in self._commands):
            raise OutOfStep(
                f"A command changed {path}, and the editor's copy differs from it",
                next="ask the user to save or reload the file",
            )


class OutOfStep(BatonError):
    """It is unknown which copy of a file is the newer, so neither may be written."""


class WriteRefused(BatonError):
    """The client answered a write with an error."""
