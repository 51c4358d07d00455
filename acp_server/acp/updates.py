"""Events as `session/update` notifications. The same translation serves a live turn and a replay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import msgspec

from acp_server import events as ev
from acp_server.acp.connection import Json
from acp_server.agent.door.core import Review
from acp_server.agent.door.views.approval import card_of, item_text, shown_items
from acp_server.agent.door.views.draft import HOW_TO_ANSWER
from acp_server.agent.door.views.edit import edit_lines
from acp_server.agent.door.views.ending import ending_of
from acp_server.agent.door.views.notices import COMPACTED, REWOUND
from acp_server.messages import Block, Image, Text, ToolCall
from acp_server.plans import Create, Edit, Item, Move, file_of
from acp_server.text import fenced, printable

_SHOWN_OUTPUT = 8000  # characters of a running command; each update replaces the last
_SHOWN_INPUT = 20_000


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def text_content(text: str) -> Json:
    return {"type": "content", "content": text_block(text)}


def chunk(kind: str, text: str) -> Json:
    return {"sessionUpdate": kind, "content": text_block(text)}


def hunk_diff(item: Item) -> Iterator[Json]:
    if isinstance(item, Edit) and not item.conflict:
        texts = {"oldText": "".join(item.hunk.old), "newText": "".join(item.hunk.new)}
        yield {"type": "diff", "path": item.path, **texts, "_meta": {"baton": {"line": item.hunk.start + 1}}}
    elif isinstance(item, Create):
        yield {"type": "diff", "path": item.path, "oldText": None, "newText": item.text}


def _block(block: Block) -> Json:
    if isinstance(block, Text):
        return text_block(block.text)
    if isinstance(block, Image):
        return {"type": "image", "mimeType": block.mime, "data": block.data}
    return {"type": "resource_link", "uri": block.uri, "name": unquote(Path(block.uri).name) or block.uri}


class Translator:
    def __init__(self, *, notices: bool, panel: bool) -> None:
        self._notices, self._panel = notices, panel
        self._calls: dict[str, ToolCall] = {}  # unfinished
        self._reviews: dict[str, Review] = {}
        self._output: dict[str, str] = {}
        self._turn, self._replies, self._commands = "", 0, 0

    def expect(self, calls: Iterable[ToolCall]) -> None:
        """Register calls that began before the first event that this will be given."""
        self._calls |= {call.id: call for call in calls}

    def introduce(self, review: Review) -> Iterator[Json]:
        """The row of an undo or a draft that was proposed before the first event that this was given."""
        if review.approval.purpose and review.approval.id not in self._reviews:
            yield from self._approval(ev.Proposed(review.approval, review.asked))
            own = self._reviews[review.approval.id]
            own.decisions, own.results = dict(review.decisions), dict(review.results)
            if review.kept:
                yield from self.keep_draft()

    def keep_draft(self) -> Iterator[Json]:
        """End a kept draft's row and drop its diffs, since editors draw a completed call's diffs as written."""
        for review in self._reviews.values():
            if review.approval.is_draft and not review.kept:
                review.kept = True
                said = f"Nothing is written until you accept it. {HOW_TO_ANSWER}"
                yield _draft_row(review, "kept for later", "completed", [text_content(said)])

    def notice(self, text: str, severity: str = "info") -> Json:
        if self._notices:
            return {"sessionUpdate": "notice", "severity": severity, "title": text}
        return chunk("agent_message_chunk", f"\n\n> {text}\n\n")

    def updates(self, event: ev.Event) -> Iterator[Json]:
        match event:
            case ev.Said(text):
                yield self._reply_chunk("message", text)
            case ev.Thought(text):
                yield self._reply_chunk("thought", text)
            case ev.TurnStarted(prompt) | ev.Steered(prompt):
                self._turn, self._replies = prompt.id, 0
                if isinstance(event, ev.TurnStarted):
                    yield from self.keep_draft()
                for block in prompt.content:
                    yield {
                        "sessionUpdate": "user_message_chunk",
                        "messageId": prompt.id,
                        "content": _block(block),
                    } | (self._extras(turn=prompt.id) if isinstance(event, ev.TurnStarted) else {})
            case ev.Replied(reply):
                self._replies += bool(reply.calls)
                yield from map(self._call, reply.calls)
            case ev.Output(call, text) if call in self._calls:
                self._output[call] = (self._output.get(call, "") + text)[-_SHOWN_OUTPUT:]
                yield _update(call, status="in_progress", content=[text_content(fenced(self._output[call]))])
            case ev.ToolEnded(result) if ended := self._calls.pop(result.call, None):
                self._output.pop(ended.id, None)
                yield _call_ended(ended, event)
            case ev.Proposed() | ev.Decided():
                yield from self._approval(event)
                name = event.approval.id if isinstance(event, ev.Proposed) else event.approval
                review = self._reviews.get(name)
                if review and (extras := self._extras(**_for_panel(review, event))):
                    yield _update(review.approval.shown_as[0], **extras)
            case ev.Settled(approval) if (review := self._reviews.pop(approval, None)) and review.asked:
                yield _settled(review)
            case ev.Kept():
                yield from self.keep_draft()
            case ev.Revised() if review := self._reviews.get(event.approval):
                review.take(event)
                yield from self._diffs_of_calls(review)
                if review.approval.purpose and not review.kept:
                    diffs = [diff for item in review.approval.items for diff in hunk_diff(item)]
                    yield _update(review.approval.id, content=diffs)
            case ev.Finished() if review := self._reviews.get(event.approval):
                review.take(event)
            case ev.CommandReplied(command, text, asker):
                self._commands += 1
                name = f"{self._turn}.command{self._commands}"
                if asker:
                    yield chunk("user_message_chunk", command) | {"messageId": f"{name}.typed"}
                yield chunk("agent_message_chunk", f"{text}\n") | {"messageId": name}
            case ev.Planned(steps):
                entries = [
                    {"content": step.content, "status": step.status, "priority": "medium"} for step in steps
                ]
                yield {"sessionUpdate": "plan", "entries": entries}
            case ev.Notice(text, severity, topic):
                yield self.notice(text, severity) | self._extras(topic=topic)
            case ev.TurnEnded():
                self._reviews = {name: one for name, one in self._reviews.items() if one.approval.purpose}
                if ending := ending_of(event):
                    about = {"_meta": {"baton": {"ending": msgspec.to_builtins(ending)}}}
                    yield self.notice(ending.text, ending.severity) | about
            case ev.Compacted():
                yield self.notice(COMPACTED)
            case ev.Rewound(turn):
                yield self.notice(REWOUND) | self._extras(rewoundTo=turn)

    def _reply_chunk(self, part: Literal["message", "thought"], text: str) -> Json:
        return chunk(f"agent_{part}_chunk", text) | {"messageId": f"{self._turn}.{self._replies}.{part}"}

    def _extras(self, **fields: object) -> Json:
        given = {name: value for name, value in fields.items() if value}
        return {"_meta": {"baton": given}} if given and self._panel else {}

    def _call(self, call: ToolCall) -> Json:
        self._calls[call.id] = call
        update = {"sessionUpdate": "tool_call", "toolCallId": call.id, "status": "pending"} | described(call)
        if len(call.arguments) <= _SHOWN_INPUT:
            with suppress(msgspec.DecodeError, RecursionError):
                update["rawInput"] = msgspec.json.decode(call.arguments)
        return update

    def _approval(self, event: ev.Proposed | ev.Decided) -> Iterator[Json]:
        if isinstance(event, ev.Proposed):
            approval = event.approval
            self._reviews[approval.id] = Review(approval, event.asked)
            if approval.purpose and event.asked:
                about = {"toolCallId": approval.id, "title": printable(approval.title), "kind": "edit"}
                diffs = [diff for item in shown_items(approval) for diff in hunk_diff(item)]
                yield {"sessionUpdate": "tool_call", "status": "pending", "content": diffs} | about
            yield from self._diffs_of_calls(self._reviews[approval.id])
        elif review := self._reviews.get(event.approval):
            review.take(event)
            if not review.undecided and review.unfinished:
                yield from (
                    _update(call, status="in_progress")
                    for call in review.approval.shown_as
                    if review.asked or not review.approval.purpose
                )

    def _diffs_of_calls(self, review: Review) -> Iterator[Json]:
        approval = review.approval
        by_path: dict[str, list[Item]] = {}
        for item in approval.items:
            by_path.setdefault(file_of(item), []).append(item)
        for call in filter(None, map(self._calls.get, approval.shown_as)):
            # A file's hunks go to the first call that names it, so that each is drawn once.
            own = [item for path in call.paths or list(by_path) for item in by_path.pop(path, ())]
            if approval.drafted and not review.asked:  # as text, since an editor takes a diff for a write
                if text := "".join(map(item_text, own)):
                    yield _update(call.id, content=[text_content(fenced(printable(text), "diff"))])
            elif diffs := [diff for item in own for diff in hunk_diff(item)]:
                places = [{"path": i.path, "line": i.hunk.start + 1} for i in own if isinstance(i, Edit)]
                yield _update(call.id, content=diffs) | ({"locations": places} if places else {})


def _call_ended(call: ToolCall, event: ev.ToolEnded) -> Json:
    result, edit = event.result, event.edit
    update = _update(call.id, status="failed" if result.failed else "completed")
    if edit:
        said = "\n".join(edit_lines(edit))
        update["_meta"] = {"baton": {"edit": msgspec.to_builtins(edit), "editText": said}}
        if "drafted" in (edit.status, *(hunk.status for hunk in edit.hunks)):
            update["title"] = f"{call.title or call.name} (in the draft)"
    if call.kind == "edit" and not result.failed:  # its diff stays in view
        return update | {"rawOutput": result.text}
    return update | {"content": [text_content(fenced(result.text))]}


def _settled(review: Review) -> Json:
    items = review.approval.items
    done = [items[number] for number in review.done]
    status = "completed" if done or review.approval.is_walk else "failed"
    if not review.approval.is_draft:
        return _update(review.approval.id, status=status)
    if done:
        word = "applied" if len(done) == len(items) else "partly applied"
        return _draft_row(review, word, status, [diff for item in done for diff in hunk_diff(item)])
    if withdrawn := next((one for one in review.decisions.values() if one.verdict == "withdrawn"), None):
        return _draft_row(review, "replaced", "completed", [text_content(f"Withdrawn: {withdrawn.reason}.")])
    return _draft_row(review, "not applied", status, [text_content("Nothing was written.")])


def _draft_row(review: Review, word: str, status: str, content: list[Json]) -> Json:
    title = f"{printable(review.approval.title)} ({word})"
    card = card_of(review.approval, waits=bool(review.undecided))
    checks = text_content(fenced(printable("\n".join([*card.notes, *card.warnings]))))
    return _update(card.id, title=title, status=status, content=[checks, *content])


def _for_panel(review: Review, event: ev.Proposed | ev.Decided) -> Json:
    """What a panel keeps in its transcript once the card has gone, and the files that its tabs follow."""
    approval = review.approval
    if isinstance(event, ev.Decided):
        by_user = review.asked and event.verdict != "withdrawn"
        return {"remark": event.answer or event.reason} if by_user else {}
    card = card_of(approval)
    is_prose = card.body in ("markdown", "question") and card.typed_text != "choice"
    return {
        "asked": approval.summary if is_prose else "",
        "moves": {item.path: item.to for item in approval.items if isinstance(item, Move)},
    }


def described(call: ToolCall) -> Json:
    locations = [{"path": path} for path in call.paths]
    return {"title": call.title or call.name, "name": call.name, "kind": call.kind, "locations": locations}


def _update(call: str, **fields: object) -> Json:
    return {"sessionUpdate": "tool_call_update", "toolCallId": call, **fields}
