"""The bottom of the terminal: what is under way, a waiting approval, the prompt and the status line."""

import asyncio
import time

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.cursor_shapes import ModalCursorShapeConfig
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.layout import BufferControl, Dimension, HSplit, Layout, Window
from prompt_toolkit.widgets import SearchToolbar
from rich.text import Text

from acp_server import watching
from acp_server.agent.door import approvals
from acp_server.plans import file_of
from acp_server.terminal import status, styles, widgets
from acp_server.terminal.controller import Controller
from acp_server.terminal.dialog import Dialog
from acp_server.terminal.hunk_review import HunkReview
from acp_server.terminal.prompt_history import PromptHistory
from acp_server.terminal.styles import DIM, GOLD, WARNING, line
from acp_server.terminal.suggestions import Suggestions

QUIET_SECONDS = 0.4  # a dialog opens only when the keys have rested, so that typing never answers it
HINT_SECONDS = 2.0
_FILL = Dimension(preferred=0)  # takes up the rows that a taller frame left


class Screen:
    def __init__(self, conversation: Controller, keys: KeyBindings) -> None:
        self.conversation, self._page = conversation, conversation.page
        history = PromptHistory(conversation.engine, conversation.session.state.workspace)
        self.buffer = Buffer(history=history, tempfile_suffix=".md")
        self._dialog: Dialog | None = None
        self._last_key = self._hint_until = 0.0
        self._hint = ""
        self._looking: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        search = SearchToolbar(
            ignore_case=True, backward_search_prompt="  search: ", forward_search_prompt="  search: "
        )
        control = BufferControl(
            self.buffer,
            input_processors=[widgets.placeholder(self.buffer, self._placeholder)],
            search_buffer_control=search.control,
            preview_search=True,
        )
        field = Window(
            control,
            height=lambda: Dimension(min=1, max=max(self._page.height // 2, 1)),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=self._prefix,
        )
        parts = HSplit(
            [widgets.rows(self._above), field, search, widgets.rows(self._below), Window(height=_FILL)]
        )
        self.app = widgets.application(Layout(parts, field), keys)
        if conversation.engine.settings(conversation.session.state.root).display.keys == "vi":
            self.app.editing_mode, self.app.cursor = EditingMode.VI, ModalCursorShapeConfig()
        self.suggestions = Suggestions(conversation, self.buffer, self.app.invalidate)
        self.buffer.on_text_changed += lambda _: self.suggestions.update()
        self.app.key_processor.after_key_press += self._note_key
        self.app.before_render += self._prepare
        self._page.changed = self.app.invalidate
        conversation.give_back = self._give_back

    @property
    def dialog(self) -> Dialog | None:
        """The one that the user has seen, for as long as its approval waits."""
        return self._dialog if self._dialog and self._is_waiting(self._dialog) else None

    @property
    def hint(self) -> str:
        return self._hint if time.monotonic() < self._hint_until else ""

    def show_hint(self, text: str) -> None:
        self._hint, self._hint_until = text, time.monotonic() + HINT_SECONDS

    def insert_mode(self) -> None:
        self.app.vi_state.input_mode = InputMode.INSERT

    def _look_for_conflicts(self) -> None:
        """When a dialog opens, and as its keys are used, since the user may type in an editor meanwhile."""
        dialog = self.dialog
        if dialog and dialog.by_hunk:
            self._look_at(dialog.hunks, dialog.hunks.in_sight)
        elif dialog and dialog.review.changes_files and not (self._looking and not self._looking.done()):
            self._looking = self._look_at(dialog.hunks, dialog.review.undecided)

    def _look_at(self, hunks: HunkReview, numbers: list[int]) -> asyncio.Task[None]:
        conversation = self.conversation

        async def look() -> None:
            found = await approvals.conflicts(
                conversation.engine, conversation.session, hunks.review, numbers
            )
            hunks.conflicts = {n: one for n, one in hunks.conflicts.items() if n not in numbers} | found

        return conversation.start(look())

    async def _watch(self, dialog: Dialog) -> None:
        """Keep a dialog true while the user saves the files that it is about."""
        paths: dict[str, list[int]] = {}
        for number, item in enumerate(dialog.review.approval.items):
            paths.setdefault(file_of(item), []).append(number)
        stamps = {path: watching.stamp(path) for path in paths}

        def changed(path: str) -> None:
            stamps[path] = watching.stamp(path)
            dialog.renew()
            self._look_at(dialog.hunks, [n for n in paths[path] if n not in dialog.review.decisions])

        await watching.watch(stamps, changed)

    def _is_waiting(self, dialog: Dialog) -> bool:
        return any(review is dialog.review for review in self.conversation.session.state.waiting)

    def _note_key(self, _: object) -> None:
        self._last_key = time.monotonic()
        if not self.buffer.text:
            self._look_for_conflicts()

    def _give_back(self, text: str) -> None:
        self.buffer.insert_text(f"{text}\n" if self.buffer.text else text)

    def _prepare(self, _: object) -> None:
        """Before each frame: print what is finished above it, and open a dialog that is due."""
        conversation, state = self.conversation, self.conversation.session.state
        if text := self._page.take():
            self.app.renderer.erase()
            self.app.output.write_raw(text)
            self.app.output.flush()
        self._dialog = self.dialog
        if self._watching and not self._dialog:
            self._watching.cancel()
        quiet = not self.buffer.text and time.monotonic() - self._last_key > QUIET_SECONDS
        if state.waiting and quiet and not self._dialog:
            review = state.waiting[0]
            if (diffs := conversation.following.transcript.diffs.get(review.approval.id)) is not None:
                self._dialog = Dialog(review, diffs, state)
                self._look_for_conflicts()
                if review.changes_files:
                    self._watching = conversation.start(self._watch(self._dialog))
                self.insert_mode()
        if self._timer:
            self._timer.cancel()
        if self.hint or conversation.pending or ((conversation.busy or state.waiting) and not self._dialog):
            self._timer = asyncio.get_running_loop().call_later(status.SPIN_SECONDS, self.app.invalidate)

    def _above(self) -> list[Text]:
        width = self._page.width
        typed = sum(len(text) // max(width, 1) + 1 for text in self.buffer.document.lines[:100])
        room = self._page.height - len(self._below()) - min(typed, self._page.height // 2) - 1
        if self._dialog:
            rows = self._dialog.rows(width, room, self.buffer.text)
        else:
            rows = self.conversation.following.transcript.live() + status.activity(self.conversation, width)
        return [*(rows[-room:] if room > 0 else []), Text()]

    def _below(self) -> list[Text]:
        width, conversation = self._page.width, self.conversation
        rule = line(("─" * width, DIM))
        if menu := self.suggestions.rows(width, self._page.height):
            return [rule, *menu]
        hint = self.hint or self._meaning()
        usual = status.status_line(conversation.session.state, conversation.folder, width)
        return [rule, styles.cut((f"  {hint}", WARNING if self.hint else DIM), width) if hint else usual]

    def _meaning(self) -> str:
        """What Enter would do with what is typed, where that is not plain."""
        text, state = self.buffer.text, self.conversation.session.state
        if self._dialog and self._dialog.by_hunk:
            return ""
        if text.startswith("!"):
            return f"Enter runs this in {styles.from_home(self.conversation.folder)}"
        if not text or text.startswith("/"):
            return ""
        if self._dialog:
            if self._dialog.is_prompt(text):
                return "Enter sends this" + (", and the draft goes on" if self._dialog.is_whole_draft else "")
            if self._dialog.is_question or self._dialog.meant(text) is not None:
                return "Enter gives this answer"
            return "Enter rejects it, and tells the model why"
        if state.waiting and (state.turn or not state.waiting[0].approval.is_draft):
            return "An approval waits: send or clear this to see it"
        return "Enter redirects this turn · Tab queues for after it" if state.turn else ""

    def _placeholder(self) -> str:
        if self._dialog:
            return self._dialog.placeholder
        return "" if self.conversation.busy else "Say what to do, or / for commands"

    def _prefix(self, number: int, wraps: int) -> StyleAndTextTuples:
        return [("", "  ")] if number or wraps else widgets.formatted([line(("❯ ", GOLD))])
