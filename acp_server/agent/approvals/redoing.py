"""Having the model write one hunk again, after a comment on it, while the approval goes on waiting.

A sub-agent that can only read does it, since the turn may be waiting on this very approval, or be over.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.approvals import answering, versions
from acp_server.agent.approvals.plan_text import item_title, plan_text
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.draft.draft import Draft
from acp_server.agent.edits.summary import summarise
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.secrets.redaction import is_secret_file
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.tools import research, subagents
from acp_server.agent.turn import queue, toolset
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.messages import Reply, Text, UserMessage, typed_text
from acp_server.plans import Approval, Create, Edit, FileItem, Item, Undo, file_of
from acp_server.text import fenced, lines_of
from acp_server.tools.access import need_to_read
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.diff.hunks import with_line_ends_of
from acp_server.workspace.secrets.masking import MASK

MOST_STEPS = 12
_CONTEXT_LINES = 30
_LONGEST_CONVERSATION, _LONGEST_CHANGE = 12_000, 20_000  # characters
_READING = ("read_file", "grep", "glob", "lookup")
_PROMPT = (
    "You proposed a change, and the user commented on one hunk of it. Read or search if the comment needs that, "
    "then call redo_hunk with better new lines for this hunk alone; the other hunks stay as they are. "
    "If the comment is only a question, or needs a change elsewhere, say so briefly instead."
)


class RedoHunk(Struct):
    """Give the lines to propose in place of the hunk's new lines, with their indentation."""

    text: str


class Redone(NamedTuple):
    # `dropped`: the model took the change back, so it is rejected. `unchanged`: it only replied.
    outcome: Literal["redone", "dropped", "unchanged"]
    reply: str

    @property
    def text(self) -> str:
        said = {
            "redone": "The hunk was redone, and waits for your answer.",
            "dropped": "Baton took that change back.",
            "unchanged": "The hunk is unchanged.",
        }
        return f"{said[self.outcome]} {self.reply}".strip()


async def redo(
    engine: Engine, session: Session, surface: Surface, review: Review, number: int, comment: str
) -> Redone:
    refuse_the_agent("answer approvals")
    if not (comment := comment.strip()):
        raise BatonError("The comment is empty", "nothing was sent", "say what should be different", "usage")
    run, approval = RunContext(engine, session, surface), review.approval
    item = versions.waiting_text(review, number)
    found = await versions.sides(run.files, session, review, number)
    if isinstance(approval.purpose, Undo):
        raise BatonError("This cannot be redone here", "it is no proposal", "say it in a prompt", "usage")
    if found.conflict:
        raise BatonError("This hunk is in conflict", "you changed its lines", "settle the conflict", "usage")
    if not _may_send(run, approval, item):
        reason = "this file is guarded, or outside the workspace"
        raise BatonError("Nothing was sent to the model", reason, "reject the hunk with a reason", "usage")
    where = item_title(item, run.state.cwd) + (f", line {found.start + 1}" if isinstance(item, Edit) else "")
    asked = f"The user commented on one hunk of your change ({where}): {comment}"
    text, reply = await _ask(run, [*await _background(run, review), *_shown(found), asked], found)
    if text == found.proposed:
        return Redone("unchanged", reply)
    if text == found.mine:
        await answering.answer(engine, session, surface, review, answering.Answer(False, (number,), comment))
        return Redone("dropped", reply)
    new = (
        replace(item, text=with_line_ends_of(item.text, text))
        if isinstance(item, Create)
        else replace(item, hunk=replace(item.hunk, new=tuple(lines_of(text))))
    )
    items = [new if n == number else one for n, one in enumerate(approval.items) if isinstance(one, FileItem)]
    summary = summarise(run.context(""), items, unread=()).summary
    if not await session.append(ev.Revised(approval.id, number, new, surface.name, comment, summary)):
        raise BatonError("That hunk is already answered", "it was answered while it was being redone")
    told = f"The user commented on a hunk ({where}): {comment}\nYou redid it, and its new lines became:"
    await session.append(ev.Noted(f"{told}\n{fenced(text)}"))
    return Redone("redone", reply)


def _may_send(run: RunContext, approval: Approval, item: Item) -> bool:
    if not isinstance(item, FileItem) or is_secret_file(approval, item):
        return False
    return need_to_read(run.context(""), "read_file", item.path) is None


async def _ask(run: RunContext, question: Sequence[str], found: versions.Sides) -> tuple[str, str]:
    """The hunk's new lines, and what the model said."""
    given: list[str] = []

    async def take(_: ToolContext, arguments: RedoHunk) -> ToolOutput:
        given.append(found.as_lines(_unmasked(run, found, arguments.text)))
        return ToolOutput("The user will see it.")

    role = research.reader(run, toolset.NAMES, _PROMPT, _READING)
    child, surface = subagents.new(run, f"Redo a hunk of {os.path.basename(found.path)}", role, "plan")
    surface.tools = (
        Tool(describe("redo_hunk", RedoHunk), RedoHunk, "think", lambda _: "Redo the hunk", take),
    )
    surface.most_steps, surface.is_done = MOST_STEPS, lambda: given
    if run.state.draft.files:  # not the session's own object, which a running turn may be using
        surface.draft, surface.stores_draft = Draft(run.engine.home, run.session), False
    content = [Text(run.session.secrets.mask("\n\n".join(question)))]
    try:
        report = await subagents.ask(run.engine, queue.run_within, child, surface, content)
    finally:
        await run.session.append(ev.Spent(child.state.spent, by_subagent=True))
    if report.failed and not given:
        reason = f"the model did not finish within {MOST_STEPS} steps, or was cut off"
        raise BatonError("The hunk is unchanged", reason, "comment again, or reject the hunk with a reason")
    said = next((one.text for one in reversed(child.state.messages) if isinstance(one, Reply)), "")
    return given[-1] if given else found.proposed, said


async def _background(run: RunContext, review: Review) -> list[str]:
    """What was said lately, and the rest of the change, which the files do not show unless it is drafted."""
    said = (
        f"You: {one.text}" if isinstance(one, Reply) else f"User: {typed_text(one.content)}"
        for one in run.state.messages
        if isinstance(one, UserMessage) or (isinstance(one, Reply) and one.text)
    )
    approval, waiting = review.approval, review.undecided
    paths = {file_of(item): item for item in approval.items}
    hidden = {path for path, item in paths.items() if not _may_send(run, approval, item)}
    numbers = [number for number in waiting if file_of(approval.items[number]) not in hidden]
    change = await plan_text(run.session, review, numbers, masked=True)
    held = "The files that you read have it" if approval.is_draft else "The files do not have it yet"
    return [
        "The end of the conversation:\n" + fenced("\n\n".join(said)[-_LONGEST_CONVERSATION:]),
        f"Your change, as far as it still waits. {held}:\n" + fenced(change[:_LONGEST_CHANGE], "diff"),
    ]


def _shown(found: versions.Sides) -> Iterator[str]:
    lines, end = lines_of(found.text or ""), found.start + len(lines_of(found.mine))
    parts = {
        "The lines above the hunk, which stay": "".join(
            lines[max(found.start - _CONTEXT_LINES, 0) : found.start]
        ),
        "The lines that it replaces": found.mine,
        "Its new lines": found.proposed,
        "The lines below it, which stay": "".join(lines[end : end + _CONTEXT_LINES]),
    }
    yield from (f"{name}:\n{fenced(text)}" for name, text in parts.items() if text)


def _unmasked(run: RunContext, found: versions.Sides, text: str) -> str:
    own = f"{found.text or ''}\n{found.proposed}"
    values = run.session.secrets.masks_in(own) | {mask: mask for mask in re.findall(MASK, own)}
    if unknown := [mask for mask in re.findall(MASK, text) if mask not in values]:
        raise BatonError(f"{unknown[0]} hides a secret that this file does not hold", next="leave it out")
    return re.sub(MASK, lambda mask: values[mask[0]], text)
