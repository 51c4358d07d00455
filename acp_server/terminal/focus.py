"""Keyboard input that also learns when the terminal gains and loses the focus (xterm's mode 1004)."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.vt100 import Vt100Input  # type: ignore[attr-defined, unused-ignore]
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from acp_server.terminal import widgets

assert sys.platform != "win32"  # prompt_toolkit has no such input there

_REPORT, _STOP_REPORTING = "\x1b[?1004h", "\x1b[?1004l"
_REPORTS = {"\x1b[I": True, "\x1b[O": False}


class FocusInput(Vt100Input):
    """Reports never count as keys. `on_change` gets None while another program has the terminal."""

    def __init__(self, on_change: Callable[[bool | None], None]) -> None:
        super().__init__(sys.stdin)
        ANSI_SEQUENCES.update(dict.fromkeys(_REPORTS, Keys.Ignore))
        self._on_change = on_change
        self._has_reported = False  # many terminals never do, nor does tmux without `focus-events on`

    def read_keys(self) -> list[KeyPress]:
        return self._without_reports(super().read_keys())

    def flush_keys(self) -> list[KeyPress]:
        return self._without_reports(super().flush_keys())

    def _without_reports(self, keys: list[KeyPress]) -> list[KeyPress]:
        self._has_reported |= any(key.data in _REPORTS for key in keys)
        if keys and self._has_reported:
            self._on_change(_REPORTS.get(keys[-1].data, True))  # whoever types is there
        return [key for key in keys if key.data not in _REPORTS]

    @contextmanager
    def raw_mode(self) -> Iterator[None]:
        with super().raw_mode():
            widgets.write(_REPORT)
            try:
                yield
            finally:
                self._stop()

    @contextmanager
    def cooked_mode(self) -> Iterator[None]:
        self._stop()
        with super().cooked_mode():
            yield
        widgets.write(_REPORT)

    def _stop(self) -> None:
        widgets.write(_STOP_REPORTING)
        self._on_change(None)
