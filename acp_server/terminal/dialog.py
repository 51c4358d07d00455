"""The question that a waiting approval puts, whole or hunk by hunk."""

from collections.abc import Mapping

from rich.text import Text

from acp_server.agent.door.approvals import Answer, options, to_draft_options
from acp_server.agent.door.core import Review, State
from acp_server.agent.door.views.approval import card_of, is_editable
from acp_server.plans import Ask
from acp_server.terminal import approval_rows, styles
from acp_server.terminal.hunk_review import HunkReview
from acp_server.terminal.styles import ACCENT, BAD, BOLD, DIM, WARNING, line
from acp_server.text import plural

_TITLE = f"{WARNING} {BOLD}"
_PLACEHOLDERS = {"answer": "or type your own answer", "reason": "or type why not", "choice": ""}
_HUNK_PLACEHOLDERS = {None: "", "reason": "why not?", "comment": "what should be different?"}


class Dialog:
    def __init__(self, review: Review, diffs: Mapping[int, str], state: State) -> None:
        self.review, self._root, self._pinned_root = review, state.cwd, state.root
        self._card, self._card_of = card_of(review.approval), review.approval
        self.hunks = HunkReview(review, diffs, state.cwd)
        self.by_hunk = False
        self.selected = 0

    def renew(self) -> None:
        """Judge a draft's checks again."""
        self._card, self._card_of = card_of(self.review.approval), self.review.approval

    @property
    def is_question(self) -> bool:
        return self._card.typed_text != "reason"

    @property
    def is_whole_draft(self) -> bool:
        return self._card.is_draft and not self.by_hunk

    @property
    def is_whole_walk(self) -> bool:
        return self._card.is_applied and not self.by_hunk

    def is_prompt(self, typed: str) -> bool:
        """Whether typed text is a new prompt.

        It is under a draft, but under one of its hunks it is a reason to reject.
        """
        return (self.is_whole_draft or self.is_whole_walk) and self.meant(typed) is None

    @property
    def placeholder(self) -> str:
        if self.by_hunk:
            return _HUNK_PLACEHOLDERS[self.hunks.typing]
        if self.is_whole_walk:
            return "or say what to do next, which keeps them"
        if self.is_whole_draft:
            return "or say what to do next, and the draft goes on"
        return _PLACEHOLDERS[self._card.typed_text]

    def choices(self) -> list[tuple[str, Answer | None]]:
        """The choices to show. None stands for "go hunk by hunk"."""
        approval = self.review.approval
        found: list[tuple[str, Answer | None]] = [
            (option.name.replace("`", ""), option.answer)
            for option in (*options(approval), *to_draft_options(approval, self._pinned_root))
        ]
        if self._card.by_hunk:
            found.append(("Go through it hunk by hunk", None))
        elif is_editable(approval, 0):
            found.append(
                ("Settle the conflict" if self.hunks.conflicts else "Edit it, or comment on it", None)
            )
        return found

    @property
    def numbered(self) -> bool:
        """Whether the choices have numbers to be chosen by."""
        item = self.review.approval.items[0]
        return not isinstance(item, Ask) or (bool(item.choices) and item.numbered)

    def move(self, step: int) -> None:
        self.selected = (self.selected + step) % len(self.choices())

    def meant(self, typed: str) -> int | None:
        """The choice that Enter takes. A number needs Enter too, since a reason may start with one."""
        typed, choices = typed.strip().lower(), self.choices()
        item = self.review.approval.items[0]
        if not typed:
            return self.selected
        if isinstance(item, Ask):
            named = {choice.lower(): number for number, choice in enumerate(item.choices)}
        else:
            no = next(number for number, (_, answer) in enumerate(choices) if answer and not answer.accept)
            named = {"y": 0, "yes": 0, "n": no, "no": no}
        numbered = {str(number + 1): number for number in range(len(choices))} if self.numbered else {}
        return (numbered | named).get(typed)

    def enter(self, typed: str) -> Answer | None:
        """Other words answer a question. Elsewhere they are the reason for a rejection."""
        if (number := self.meant(typed)) is not None:
            if (answer := self.choices()[number][1]) is None:
                self.by_hunk = True
                self.hunks.show(next(iter(self.hunks.unmarked), None))
            return answer
        if self.is_question:
            return Answer(True, text=typed.strip())
        return Answer(False, reason=typed.strip())

    def subject(self, width: int) -> list[Text]:
        """What is being asked about. The warnings come first, so that a small window never cuts them off."""
        if self.by_hunk:
            return self.hunks.subject(width)
        checks = self._card.notes if self.is_whole_draft else ()
        rows = [row for check in checks for row in styles.wrap((check, BOLD), width, "  ")]
        return approval_rows.warnings(self._card, width) + rows + self._body(width)

    def _body(self, width: int) -> list[Text]:
        review, approval = self.review, self.review.approval
        if self._card.body == "diff":
            left = f"\n{len(review.undecided)} of {len(approval.items)} left" if review.decisions else ""
            rows = []
            if conflicts := len(
                self.hunks.conflicts.keys() - review.decisions.keys() - self.hunks.marks.keys()
            ):
                said = f"{plural(conflicts, 'conflict')}: your text stays there, unless you settle it hunk by hunk"
                rows += styles.notice(said, width, "warning")
            if self.hunks.marks:
                rows += styles.notice(f"{self.hunks.tally()}; this answers those that are left", width)
            return rows + styles.wrap(approval.summary + left, width, "  ")
        return [] if self._card.body == "markdown" else approval_rows.whole(review, {}, self._root, width)

    def rows(self, width: int, height: int, typed: str) -> list[Text]:
        if self.by_hunk:
            return self.hunks.rows(width, height)
        approval = self.review.approval
        if self._card_of is not approval:  # a hunk was redone
            self.renew()
        title = self._card.heading
        risk = ("  high risk", f"{BAD} {BOLD}") if approval.risk == "high" else ""
        head = styles.wrap(line((title, _TITLE), risk), width, ("? ", _TITLE))
        menu: list[Text] = []
        meant = self.meant(typed)
        for number, (name, _) in enumerate(self.choices()):
            style = f"{ACCENT} {BOLD}" if number == meant else DIM
            mark = f"{number + 1}." if self.numbered else "•"
            lead = (f"{'›' if number == meant else ' '} {mark} ", style)
            menu += styles.wrap((name, style if meant in (number, None) else ""), width, lead)
        room = max(height - len(head) - len(menu) - 2, 1)
        body = styles.clipped(self.subject(width), room, " (Ctrl-O shows all)")
        return [Text(), *head, *body, *([Text()] if body else []), *menu]
