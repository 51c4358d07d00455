"""A session's events as rows on the page, and the rows of what is still under way."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from rich.text import Text

from acp_server import events as ev
from acp_server.agent.door.core import Review, Session
from acp_server.agent.door.views.draft import HOW_TO_ANSWER
from acp_server.agent.door.views.edit import edit_lines
from acp_server.agent.door.views.ending import ending_of
from acp_server.agent.door.views.notices import COMPACTED, moved_to
from acp_server.messages import NO_OUTPUT, Attachment, Image, ToolCall, ToolResult, typed_text
from acp_server.terminal import approval_rows, markdown, styles
from acp_server.terminal.page import Page
from acp_server.terminal.styles import ACCENT, BAD, BOLD, DIM, GOLD, GOOD, line
from acp_server.text import plural

MOST_PROMPT_ROWS, MOST_OUTPUT_ROWS, MOST_UNASKED_DIFF_ROWS, MOST_LIVE_CALLS = 20, 6, 40, 6
MOST_DIFF_ROWS = 400  # a longer change is read hunk by hunk, or in the pager
DIALOG_ROWS = 12  # what a dialog needs besides the thing that it asks about
_GUTTER = ("  │ ", DIM)
_EDIT_SIGNS: dict[ev.EditStatus, tuple[str, str]] = {
    "applied": ("✓ ", GOOD),
    "drafted": ("◌ ", ACCENT),
    "partly_applied": ("◐ ", styles.WARNING),
    "rejected": ("✗ ", BAD),
    "conflict": ("! ", styles.WARNING),
    "failed": ("✗ ", BAD),
    "unknown": ("? ", styles.WARNING),
}
_SURFACES = {"editor": "the editor", "terminal": "another terminal", "cli": "the command line"}


def surface_name(surface: str) -> str:
    return _SURFACES.get(surface, surface)


class Transcript:
    def __init__(self, session: Session, page: Page, process: str, *, full: bool = False) -> None:
        """With `full`, nothing is cut short, and it shows what dialogs asked."""
        self._session, self._page, self._process, self._full = session, page, process, full
        self._reply: markdown.Stream | None = None
        self._thought = ""
        self._calls: dict[str, ToolCall] = {}  # unfinished
        self._reviews: dict[str, Review] = {}  # the session's state may be ahead of the events
        self.diffs: dict[str, dict[int, str]] = {}  # by approval, once it has been shown
        self.last_output = ""
        self._last_edit: ev.EditOutcome | None = None

    async def take(self, event: ev.Event) -> None:
        page, width = self._page, self._page.width
        match event:
            case ev.Said(text):
                self._reply, self._thought = self._reply or markdown.Stream(("◆ ", GOOD)), ""
                page.add(self._reply.feed(text, width), self._reply)
            case ev.Thought(text):
                self._thought = (self._thought + text)[-1000:]
            case ev.Replied(reply):
                self._end_reply()
                self._calls = {call.id: call for call in reply.calls}
            case ev.TurnStarted(prompt) | ev.Steered(prompt):
                page.add(self._prompt(prompt, width))
            case ev.ToolEnded(result) if call := self._calls.pop(result.call, None):
                rows = self._ended(call, result, event.edit, width)
                page.add(rows, "tools" if len(rows) == 1 else None)
            case ev.Planned(steps):
                page.add([line(("≡ ", ACCENT), ("Plan", BOLD)), *plan(steps, width)])
            case ev.Proposed():
                await self._proposed(Review(event.approval, event.asked))
            case ev.Decided() if (review := self._reviews.get(event.approval)) and review.asked:
                review.take(event)
                page.add(self._decided(review, event, width), "tools")
            case ev.Revised() if review := self._reviews.get(event.approval):
                review.take(event)
                await self._revised(review, event)
            case ev.Kept():
                page.add(styles.notice(f"Kept as a draft. {HOW_TO_ANSWER}", width), "notices")
            case ev.Notice(text, severity):
                page.add(styles.notice(text, width, severity), "notices")
            case ev.CommandReplied(command, text, asker):
                page.add((said_by_user(command, width) if asker else []) + markdown.render(text, width))
            case ev.TurnEnded():
                self._end_turn(event)
            case ev.Moved(root):
                page.add(styles.notice(moved_to(root), width))
            case ev.Compacted() if self._session.state.turn:  # /compress has a reply of its own
                page.add(styles.notice(COMPACTED, width))

    def live(self) -> list[Text]:
        width, state = self._page.width, self._session.state
        if self._reply:
            rows = self._reply.unfinished(width)
            return [Text(), *rows] if rows and self._page.group is not self._reply else rows
        thought = " ".join(self._thought.split())
        rows = styles.wrap((thought, "dim italic"), width, "  ")[-3:] if thought else []
        for call in [] if state.waiting else list(self._calls.values())[:MOST_LIVE_CALLS]:
            rows.append(styles.cut(line(("○ ", ACCENT), call.title or call.name), width))
            rows += output_tail(state.output.get(call.id, ""), width)
        return [Text(), *rows] if rows else []

    def _end_reply(self) -> None:
        if self._reply:
            self._page.add(self._reply.finish(self._page.width), self._reply)
        self._reply, self._thought = None, ""

    def _end_turn(self, event: ev.TurnEnded) -> None:
        self._end_reply()
        drafts = [name for name, review in self._reviews.items() if review.approval.is_draft][-1:]
        self._reviews = {name: self._reviews[name] for name in drafts}
        self._calls, self.diffs = {}, {name: self.diffs[name] for name in drafts}
        if (ending := ending_of(event)) and ending.severity == "error":
            self._page.add(styles.failure(ending.as_error, self._page.width))
        elif ending:
            self._page.add(styles.notice(ending.text, self._page.width, "warning"))

    def _prompt(self, prompt: ev.Prompt, width: int) -> list[Text]:
        rows = said_by_user(typed_text(prompt.content), width)
        rows = rows if self._full else styles.clipped(rows, MOST_PROMPT_ROWS)
        notes = [f"from {surface_name(prompt.surface)}"] if prompt.process != self._process else []
        for block in prompt.content:
            if isinstance(block, Attachment | Image):
                name = "an image" if isinstance(block, Image) else unquote(block.uri.rpartition("/")[2])
                notes.append(f"with {name}")
        return rows + (styles.wrap((" · ".join(notes), DIM), width, "  ") if notes else [])

    def _ended(
        self, call: ToolCall, result: ToolResult, edit: ev.EditOutcome | None, width: int
    ) -> list[Text]:
        sign = ("✗ ", BAD) if result.failed else ("✓ ", GOOD)
        if call.name in ("update_plan", "ask_user", "propose_plan") and not result.failed:
            return []  # the plan, or the answer, has been shown
        if edit and edit == self._last_edit:
            return []  # calls that change the same file share one outcome
        self.last_output, self._last_edit = result.text, edit
        if edit:
            return styles.wrap("\n".join(edit_lines(edit)), width, _EDIT_SIGNS[edit.status])
        if self._full:
            return styles.wrap(call.title or call.name, width, sign) + whole_output(result.text)
        if call.kind in ("edit", "delete", "move") and not result.failed:
            return styles.clipped(styles.wrap(result.text, width, sign), 3)
        rows = styles.clipped(styles.wrap(call.title or call.name, width, sign), 3)
        if call.kind == "execute" and result.text != NO_OUTPUT:
            return rows + output_tail(result.text, width, " (Ctrl-O shows all)")
        if result.failed:
            return rows + styles.clipped(styles.wrap((result.text[:2000], DIM), width, _GUTTER, _GUTTER), 4)
        return rows

    async def _proposed(self, review: Review) -> None:
        """A diff stays on the page. Anything else is shown in its dialog, if it fits there."""
        from acp_server.agent.door.views.approval import card_of, item_texts

        page, approval = self._page, review.approval
        self._last_edit = None
        if approval.drafted and not review.asked:
            return  # the draft's review will show the net change
        texts = await item_texts(self._session, review) if review.changes_files else {}
        self._reviews[approval.id], self.diffs[approval.id] = review, texts
        rows = approval_rows.whole(
            review, texts, self._session.state.cwd, page.width, None if self._full else MOST_DIFF_ROWS
        )
        if self._full:
            page.add(rows if review.asked or texts else [])
        elif not review.asked:
            page.add(styles.clipped(rows, MOST_UNASKED_DIFF_ROWS, " (/diff shows all)") if texts else [])
        elif texts or card_of(approval).body == "markdown" or len(rows) > page.height - DIALOG_ROWS:
            page.add(rows)

    async def _revised(self, review: Review, event: ev.Revised) -> None:
        from acp_server.agent.door.views.approval import item_texts

        texts, width = await item_texts(self._session, review, [event.number]), self._page.width
        self.diffs[event.approval].update(texts)
        rows = styles.notice(f"Hunk {event.number + 1} was redone: {event.comment}", width)
        rows += approval_rows.heading(event.item, self._session.state.cwd, width)
        self._page.add(rows + approval_rows.diff(texts[event.number], width))

    def _decided(self, review: Review, event: ev.Decided, width: int) -> list[Text]:
        """The rows for an answer. They say only what the call's result will not."""
        from acp_server.agent.door.views.approval import verdict_word

        approval, elsewhere = review.approval, event.process != self._process
        who = f" from {surface_name(event.by)}" if elsewhere else ""
        if event.answer:
            answer = line((f"{approval.summary} ", DIM), (event.answer, BOLD), (who, DIM))
            return styles.wrap(answer, width, ("? ", ACCENT))
        if event.grants:
            always = ", ".join(map(str, event.grants))
            return styles.notice(f"Always allowed in this workspace{who}: {always}", width)
        answers = [one for one in review.decisions.values() if one.verdict != "withdrawn"]
        others = dict.fromkeys(surface_name(one.by) for one in answers if one.process != self._process)
        if review.undecided or not others:  # one row for all its hunks; until then the dialog counts them
            return []
        counts = Counter(verdict_word(approval, one.verdict) for one in answers)
        if list(counts.values()) == [len(approval.items)]:  # all got the same answer
            what = next(iter(counts))
        else:
            tally = " and ".join(f"{word} {count}" for word, count in sorted(counts.items()))
            what = f"{tally} of {len(approval.items)}"
        return styles.notice(f"{what.capitalize()} from {' and '.join(others)}: {approval.title}", width)


def said_by_user(text: str, width: int) -> list[Text]:
    return styles.wrap((text.strip("\n"), BOLD), width, ("● ", GOLD))


def plan(steps: Sequence[ev.Step], width: int) -> list[Text]:
    looks = {"completed": ("✓", GOOD, DIM), "in_progress": ("▸", ACCENT, BOLD), "pending": ("○", DIM, "")}
    rows = []
    for step in steps:
        sign, colour, style = looks[step.status]
        rows += styles.wrap((step.content, style), width, (f"  {sign} ", colour))
    return rows


def output_tail(output: str, width: int, more: str = "") -> list[Text]:
    """The last few lines. With `more`, it says how many come before."""
    lines = styles.output_lines(output)
    shown = lines[-MOST_OUTPUT_ROWS:]
    if more and len(lines) > len(shown):
        shown.insert(0, f"… {plural(len(lines) - len(shown), 'earlier line')}{more}")
    return [styles.cut(line(_GUTTER, (text[: width * 2], DIM)), width) for text in shown]


def whole_output(output: str) -> list[Text]:
    return [line(_GUTTER, text) for text in styles.output_lines(output)]
