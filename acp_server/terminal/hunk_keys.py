"""What each key does while going through hunks."""

from collections.abc import Callable
from functools import partial

from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from acp_server.agent.door import approvals
from acp_server.agent.door.approvals import Answer, OwnVersion
from acp_server.terminal import outside, styles
from acp_server.terminal.hunk_review import HunkReview
from acp_server.terminal.screen import Screen

_PAGE = 10  # rows


class HunkKeys:
    def __init__(self, screen: Screen, take_typed: Callable[[], str]) -> None:
        self._screen, self._conversation, self._take_typed = screen, screen.conversation, take_typed

    @property
    def _hunks(self) -> HunkReview | None:
        dialog = self._screen.dialog
        return dialog.hunks if dialog and dialog.by_hunk else None

    def bind(self, keys: KeyBindings) -> None:
        """Add the bindings. Call it after the usual keys are bound, so that these take precedence."""
        single = Condition(lambda: bool(self._hunks and not self._hunks.typing))
        actions: dict[str, Callable[[HunkReview], None]] = {
            "<any> <bracketed-paste>": lambda _: None,
            "left h backspace u": lambda hunks: hunks.step(-1),
            "right l": lambda hunks: hunks.step(1),
            "up k": lambda hunks: hunks.scroll(-1),
            "down j": lambda hunks: hunks.scroll(1),
            "pageup": lambda hunks: hunks.scroll(-_PAGE),
            "pagedown space": lambda hunks: hunks.scroll(_PAGE),
            "enter": self._send,
        }
        actions |= {key: partial(self._answer, key) for key in "ynYNmbrec"}
        for names, action in actions.items():
            for name in names.split():
                keys.add(name, filter=single, eager=not name.startswith("<"))(partial(self._do, action))
        keys.add("enter", filter=Condition(lambda: bool(self._hunks and self._hunks.typing)))(self._typed)

    def _do(self, action: Callable[[HunkReview], None], _: KeyPressEvent) -> None:
        if hunks := self._hunks:
            action(hunks)

    def _answer(self, key: str, hunks: HunkReview) -> None:
        number = hunks.number
        if number is None or not any(key in names.split("/") for names, _ in hunks.offered()):
            return
        match key:
            case "y" | "Y" | "n" | "N" | "m":
                hunks.mark(Answer(key in "yY"), whole_file=key.isupper())
            case "b":
                conflict = hunks.conflicts[number]
                hunks.mark(Answer(True, version=OwnVersion(conflict.proposed, conflict.mine)))
            case "r" | "c":
                hunks.typing = "reason" if key == "r" else "comment"
                self._screen.insert_mode()
            case "e":
                self._conversation.start(self._edit(hunks, number))

    def _send(self, hunks: HunkReview) -> None:
        self._conversation.answer(hunks.review, *hunks.take_answers())

    def _typed(self, _: KeyPressEvent) -> None:
        hunks, text = self._hunks, self._take_typed().strip()
        if hunks is None or hunks.number is None:
            return
        if hunks.typing == "reason":
            hunks.mark(Answer(False, reason=text))
        elif text:
            hunks.typing = None
            self._conversation.start(self._comment(hunks, hunks.number, text))

    async def _edit(self, hunks: HunkReview, number: int) -> None:
        found = await approvals.sides(self._conversation.engine, hunks.review.approval.id, number)
        mark = hunks.marks.get(number)
        text = await outside.edit(
            found.file_name, mark.version.text if mark and mark.version else found.to_edit
        )
        if text is None:
            self._screen.show_hint("Not saved, so the hunk is as it was")
            return
        hunks.mark(Answer(True, version=OwnVersion(text, found.mine)), number=number)
        if found.is_unsettled(text):  # the text is kept, for the next `e`
            hunks.show(number)
            self._screen.show_hint("The conflict's markers are still in it")

    async def _comment(self, hunks: HunkReview, number: int, text: str) -> None:
        conversation = self._conversation
        hunks.redoing.add(number)
        try:
            redone = await approvals.comment(
                conversation.engine, "terminal", hunks.review.approval.id, number, text
            )
        finally:
            hunks.redoing.discard(number)
        if redone.outcome != "redone" or redone.reply:
            conversation.following.say(styles.notice(redone.text, conversation.page.width))
