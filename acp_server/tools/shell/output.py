"""A command's output in bounded memory: its start and end for the model, and live updates for the user."""

import asyncio
import codecs
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from acp_server.home import private_folder
from acp_server.tools.shell.virtual_screen import VirtualScreen

HEAD_BYTES = 10_000
TAIL_BYTES = 20_000
MAX_SPILL_BYTES = 64 << 20
GLIMPSE_BYTES = 4096
GLIMPSE_SECONDS = 0.1

_MID_CHARACTER = bytes(range(0x80, 0xC0))
_Decoder = codecs.getincrementaldecoder("utf-8")


def create_private(path: Path) -> BinaryIO:
    private_folder(path.parent)
    path.unlink(missing_ok=True)  # so that a link left in its place is not followed
    return open(path, "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


class Capture:
    def __init__(self, spill: Path) -> None:
        self._spill = spill
        self._file: BinaryIO | None = None
        self._head = self._tail = b""
        self._size = self._saved = 0
        self._failure = ""
        self._screen = VirtualScreen()
        self.cut = False

    def add(self, data: bytes) -> None:
        self._keep(self._screen.feed(data))

    def _keep(self, data: bytes) -> None:
        self._size += len(data)
        if not self.cut:
            self._head += data
            if self._size <= HEAD_BYTES + TAIL_BYTES:
                return
            self.cut, data, self._head = True, self._head, self._head[:HEAD_BYTES]
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        if self._saved < MAX_SPILL_BYTES and not self._failure:
            self._save(data[: MAX_SPILL_BYTES - self._saved])

    def _save(self, data: bytes) -> None:
        try:
            self._file = self._file or create_private(self._spill)
            self._saved += self._file.write(data)
        except OSError as error:
            self._failure = error.strerror or str(error)

    def close(self) -> None:
        self._keep(self._screen.finish())
        if self._file:
            with suppress(OSError):
                self._file.close()

    def text(self) -> str:
        if not self.cut:
            return self._head.decode(errors="replace")
        if self._failure:
            where = f"they could not be saved in {self._spill}: {self._failure}"
        elif self._saved < self._size:
            where = f"the first {self._saved:,} bytes are in {self._spill}"
        else:
            where = f"the whole output is in {self._spill}"
        head = _Decoder("replace").decode(self._head)
        tail = self._tail.lstrip(_MID_CHARACTER).decode(errors="replace")
        return f"{head}\n[… {self._size - HEAD_BYTES - TAIL_BYTES:,} bytes left out; {where} …]\n{tail}"


class Ticker:
    """Passes on the first output at once, then the last of each interval, then what remains at the end."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._decoder = _Decoder("replace")
        self._waiting = b""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        self._waiting += data[-GLIMPSE_BYTES - 1 :]
        if len(self._waiting) > GLIMPSE_BYTES:
            self._waiting = self._waiting[-GLIMPSE_BYTES:].lstrip(_MID_CHARACTER)
            self._decoder.reset()
        if not self._timer:
            self._tick()

    def _tick(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(GLIMPSE_SECONDS, self._tick) if self._waiting else None
        self._flush(final=False)

    def _flush(self, final: bool) -> None:
        text, self._waiting = self._decoder.decode(self._waiting, final), b""
        if text:
            self._show(text)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._flush(final=True)
