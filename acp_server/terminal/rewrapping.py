"""Erasing the last frame after the window has narrowed, and the terminal has made more rows of it.

prompt_toolkit goes up by the rows that it drew, which leaves the first of them behind.
"""

import os
from collections.abc import Sequence
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import Layout
from prompt_toolkit.renderer import Renderer

# The variables of terminals that wrap rows anew. In any other, allowing for it would erase finished text.
_MULTIPLEXERS = ("TMUX", "ZELLIJ")
_TERMINALS = (
    *("KITTY_WINDOW_ID", "WEZTERM_PANE", "ALACRITTY_WINDOW_ID", "GHOSTTY_RESOURCES_DIR"),
    *("VTE_VERSION", "KONSOLE_VERSION", "ITERM_SESSION_ID", "WT_SESSION"),
)


def _rewraps() -> bool:
    """Whether the terminal rewraps rows on a resize. An xterm does not, and may have inherited another's variables."""
    names = _MULTIPLEXERS if "XTERM_VERSION" in os.environ else (*_MULTIPLEXERS, *_TERMINALS)
    return any(map(os.environ.get, names))


class RewrappingRenderer(Renderer):
    # Of the frame on show: the window's width, the last column of each row, and the cursor.
    _drawn_width = 0
    _row_ends: Sequence[int] = ()
    _drawn_cursor = Point(0, 0)

    def erase(self, leave_alternate_screen: bool = True) -> None:
        self.output.cursor_up(self._added_rows())
        super().erase(leave_alternate_screen)

    def render(self, app: Application[Any], layout: Layout, is_done: bool = False) -> None:
        if self._added_rows():
            self.erase()
        before = self._row_ends if self.last_rendered_screen else ()
        self._drawn_width = self.output.get_size().columns
        super().render(app, layout, is_done)
        if not (screen := self.last_rendered_screen):
            return
        rows = (screen.data_buffer[y] for y in range(screen.height))
        self._row_ends = [max((x for x, cell in row.items() if cell.char != " "), default=0) for row in rows]
        self._drawn_cursor = screen.get_cursor_position(layout.current_window)
        # tmux wraps a row at the length that it once had, unless it is drawn afresh.
        if "TMUX" in os.environ and any(now < was for now, was in zip(self._row_ends, before, strict=False)):
            self.erase()
            super().render(app, layout, is_done)

    def _added_rows(self) -> int:
        """How many rows the terminal has added above the cursor since the last frame."""
        columns, (x, y) = self.output.get_size().columns, self._drawn_cursor
        if not (self.last_rendered_screen and 0 < columns < self._drawn_width and _rewraps()):
            return 0
        return sum(end // columns for end in (*self._row_ends[:y], max(x - 1, 0)))
