"""Where our rows meet prompt_toolkit: an application that draws beneath the scrollback."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TextIO, cast

from prompt_toolkit.application import Application, get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import Dimension, FormattedTextControl, Layout, Window
from prompt_toolkit.layout.processors import AfterInput, Processor
from prompt_toolkit.output import ColorDepth, create_output
from prompt_toolkit.renderer import CPR_Support
from rich.text import Text

from acp_server.terminal import styles
from acp_server.terminal.rewrapping import RewrappingRenderer

FRAME_SECONDS = 1 / 30
_ESCAPE_SECONDS = 0.03  # how long the rest of an escape sequence may take to come
_BEGIN_FRAME, _END_FRAME = "\x1b[?2026h", "\x1b[?2026l"  # the terminal shows what is between at once
# tmux takes erasing from the top left corner for `clear`, and would save the old frame in its scrollback.
_ERASE_DOWN, _ERASE_DOWN_QUIETLY = "\x1b[J", "\x1b[K\x1b[C\x1b[J\x1b[D"


@Condition
def key_came_alone() -> bool:
    """Alt and a key arrive as Escape and that key together, so a lone Escape need not wait for more."""
    return not get_app().key_processor.input_queue


def formatted(lines: Sequence[Text]) -> StyleAndTextTuples:
    return to_formatted_text(ANSI(styles.ansi(lines).removesuffix("\n")))


def rows(draw: Callable[[], Sequence[Text]]) -> Window:
    """A window as high as what `draw` gives, which may be nothing."""
    drawn: Sequence[Text] = ()
    frame = -1

    def current() -> Sequence[Text]:
        nonlocal drawn, frame
        if frame != get_app().render_counter:
            drawn, frame = draw(), get_app().render_counter
        return drawn

    return Window(
        FormattedTextControl(lambda: formatted(current())),
        height=lambda: Dimension(max=len(current()), preferred=len(current())),
    )


def placeholder(buffer: Buffer, text: Callable[[], str]) -> Processor:
    def shown() -> StyleAndTextTuples:
        room = get_app().output.get_size().columns - 4
        return [] if buffer.text or is_searching() else formatted([styles.cut((text(), styles.DIM), room)])

    return AfterInput(shown)


def write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError:  # the terminal has closed, which its input will tell
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Frames:
    """Standard output that sends a whole frame in one write, so that it does not flicker."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.isatty, self.fileno = sys.stdout.isatty, sys.stdout.fileno
        self._held: list[str] | None = None

    def begin(self) -> None:
        self._held = [_BEGIN_FRAME]

    def end(self) -> None:
        held, self._held = self._held or [], None
        self.write("".join([*held, _END_FRAME]))

    def write(self, text: str) -> None:
        if self._held is None:
            write(text.replace(_ERASE_DOWN, _ERASE_DOWN_QUIETLY))
        else:
            self._held.append(text)

    def flush(self) -> None:
        pass


def application(layout: Layout, keys: KeyBindings) -> Application[str | None]:
    frames = _Frames()
    app: Application[str | None] = Application(
        layout,
        key_bindings=keys,
        output=create_output(cast(TextIO, frames)),
        color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else ColorDepth.DEPTH_8_BIT,
        erase_when_done=True,
        min_redraw_interval=FRAME_SECONDS,
        before_render=lambda _: frames.begin(),
    )
    app.renderer = RewrappingRenderer(app.renderer.style, app.output)
    app.after_render += lambda _: frames.end()
    app.ttimeoutlen = _ESCAPE_SECONDS
    # Knowing the cursor's row, it would claim the rest of the window.
    app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
    return app
