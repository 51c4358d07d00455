"""What waits to be printed into the terminal's own scrollback."""

import shutil
from collections.abc import Callable, Sequence

from rich.text import Text

from acp_server.terminal import styles


class Page:
    def __init__(self) -> None:
        self.changed: Callable[[], None] = lambda: None
        self.group: object = None
        self._unprinted: list[str] = []

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns - 1  # a full row would leave the cursor on the next

    @property
    def height(self) -> int:
        return shutil.get_terminal_size().lines

    def add(self, rows: Sequence[Text], group: object = None) -> None:
        """Add rows, after a blank row unless the rows before were of the same `group`."""
        if rows:
            gap = "\n" if group is None or group != self.group else ""
            self._unprinted.append(gap + styles.ansi(rows))
            self.group = group
            self.changed()

    def control(self, sequence: str) -> None:
        """Add an escape sequence that Baton itself made."""
        self._unprinted.append(sequence)
        self.changed()

    def take(self) -> str:
        text, self._unprinted = "".join(self._unprinted), []
        return text
