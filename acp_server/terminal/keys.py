"""What each key does. Ordinary editing keys are prompt_toolkit's."""

import re
import sys

from prompt_toolkit.filters import Condition, is_searching, vi_mode, vi_navigation_mode
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from acp_server.agent.door.approvals import Answer
from acp_server.terminal import outside, transcript, widgets
from acp_server.terminal.full_transcript import full_transcript
from acp_server.terminal.hunk_keys import HunkKeys
from acp_server.terminal.screen import Screen
from acp_server.text import plural, well_formed

LONGEST_SHOWN_PASTE, MOST_SHOWN_PASTE_LINES = 2000, 10  # a longer paste shows as a label
_LEAVE_HINT = "Press Ctrl-C again to leave"
_PASTE_LABEL = re.compile(r"\[paste \d+: [\d,]+ lines?\]")
_SHIFT_ENTER = ("\x1b[13;2u", "\x1b[27;2;13~")  # from the terminals that tell it from Enter


class Controls:
    def __init__(self, screen: Screen) -> None:
        self._screen, self._conversation = screen, screen.conversation
        self._buffer, self._suggestions = screen.buffer, screen.suggestions
        self._pastes: dict[str, str] = {}

    def bind(self, keys: KeyBindings) -> None:
        ANSI_SEQUENCES.update(dict.fromkeys(_SHIFT_ENTER, Keys.ControlJ))
        usual, empty = ~is_searching, Condition(lambda: not self._buffer.text)
        for names, handler in {
            "enter": self._enter,
            "c-j": self._new_line,
            "escape enter": self._new_line,
            "tab": self._tab,
            "up": self._up,
            "down": self._down,
            "c-c": self._control_c,
            "c-g": self._edit,
            "c-x c-e": self._edit,
            "c-o": self._whole_output,
            "c-t": self._full_transcript,
            "s-tab": self._next_mode,
            "<bracketed-paste>": self._paste,
        }.items():
            keys.add(*names.split(), filter=usual)(handler)
        # With vi keys, Escape first leaves insert mode, unless there is nothing to edit.
        keys.add(
            "escape", filter=usual & (empty | ~vi_mode | vi_navigation_mode), eager=widgets.key_came_alone
        )(self._escape)
        keys.add("c-d", filter=usual & empty)(lambda event: event.app.exit())
        if sys.platform != "win32":
            keys.add("c-z")(lambda event: event.app.suspend_to_background())
        HunkKeys(self._screen, self._take_typed).bind(keys)

    def _typed(self) -> str:
        return well_formed(
            _PASTE_LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), self._buffer.text)
        )

    def _take_typed(self) -> str:
        typed = self._typed()
        self._buffer.reset()
        return typed

    def _answer(self, given: Answer | None) -> None:
        if given and (dialog := self._screen.dialog):
            self._conversation.answer(dialog.review, *dialog.hunks.take_answers(), given)

    def _enter(self, event: KeyPressEvent) -> None:
        buffer, dialog = self._buffer, self._screen.dialog
        if self._suggestions.open and not self._suggestions.take():
            return
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.newline(copy_margin=False)
        elif dialog and dialog.is_prompt(buffer.text) and not buffer.text.startswith(("/", "!")):
            if self._conversation.session.state.turn:  # a command waits for this review
                self._answer(Answer(False, keep=True))
            elif dialog.hunks.marks:
                self._screen.show_hint("Some hunks have marks: send those first, hunk by hunk")
                return
            self._send(steer=True)
        elif dialog and not buffer.text.startswith(("/", "!")):
            self._answer(dialog.enter(self._take_typed()))
        elif buffer.text.strip().lower() in ("/quit", "/exit"):
            event.app.exit()
        else:
            self._send(steer=True)

    def _send(self, *, steer: bool) -> None:
        if text := self._typed().rstrip():
            self._conversation.send(text, steer=steer)
        self._buffer.reset(append_to_history=bool(text))
        self._suggestions.close()
        self._screen.insert_mode()

    def _new_line(self, _: KeyPressEvent) -> None:
        self._buffer.newline(copy_margin=False)

    def _tab(self, _: KeyPressEvent) -> None:
        if self._suggestions.open:
            self._suggestions.take()
        elif self._conversation.session.state.turn and not self._screen.dialog:
            self._send(steer=False)

    def _up(self, _: KeyPressEvent) -> None:
        if not self._move(-1) and (self._buffer.text or not self._conversation.take_back()):
            self._buffer.auto_up()
            self._suggestions.close()

    def _down(self, _: KeyPressEvent) -> None:
        if not self._move(1):
            self._buffer.auto_down()
            self._suggestions.close()

    def _move(self, step: int) -> bool:
        if self._suggestions.open:
            self._suggestions.move(step)
        elif (dialog := self._screen.dialog) and not self._buffer.text:
            dialog.move(step)
        else:
            return False
        return True

    def _escape(self, _: KeyPressEvent) -> None:
        dialog = self._screen.dialog
        if self._suggestions.open:
            self._suggestions.close()
        elif dialog and self._buffer.text:
            self._buffer.reset(append_to_history=True)
        elif dialog and dialog.hunks.typing:
            dialog.hunks.typing = None
        elif dialog and dialog.by_hunk:
            dialog.by_hunk = False
        elif dialog and dialog.is_whole_walk:
            self._answer(Answer(True))
        elif dialog and dialog.is_whole_draft and not self._conversation.busy:
            self._answer(Answer(False, keep=True))
        else:
            self._conversation.interrupt()

    def _control_c(self, event: KeyPressEvent) -> None:
        if self._buffer.text:
            self._buffer.reset(append_to_history=True)  # so that ↑ brings it back
        elif self._conversation.busy:
            self._conversation.interrupt()
        elif self._screen.hint == _LEAVE_HINT:
            event.app.exit()
        else:
            self._screen.show_hint(_LEAVE_HINT)

    def _edit(self, _: KeyPressEvent) -> None:
        self._buffer.text = self._typed()
        self._buffer.open_in_editor()

    def _whole_output(self, _: KeyPressEvent) -> None:
        following, dialog = self._conversation.following, self._screen.dialog
        if dialog:
            following.say(dialog.subject(self._conversation.page.width))
        else:
            following.say(transcript.whole_output(following.transcript.last_output))

    def _full_transcript(self, _: KeyPressEvent) -> None:
        async def show() -> None:
            text = await full_transcript(conversation.engine, conversation.session)
            if text and not await outside.page(text):
                conversation.page.control(text)

        conversation = self._conversation
        conversation.start(show())

    def _next_mode(self, _: KeyPressEvent) -> None:
        self._conversation.next_mode()

    def _paste(self, event: KeyPressEvent) -> None:
        text = event.data.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if len(text) > LONGEST_SHOWN_PASTE or lines > MOST_SHOWN_PASTE_LINES:
            label = f"[paste {len(self._pastes) + 1}: {plural(lines, 'line')}]"
            self._pastes[label], text = text, label
        self._buffer.insert_text(text)
