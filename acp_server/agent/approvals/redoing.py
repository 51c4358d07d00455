"""Having the model write one hunk again, after a comment on it, while the approval goes on waiting.

It is one request beside the conversation, since the turn may be waiting on this very approval, or be over.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.approvals import answering, versions
from acp_server.agent.approvals.plan_text import item_title
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.context.spending import priced
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.secrets.redaction import is_secret_file
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.messages import Message, Reply, Text, ToolResult, ToolSpec, UserMessage
from acp_server.models.request import Request
from acp_server.plans import Create, Edit, Undo
from acp_server.text import fenced, lines_of
from acp_server.tools.access import need_to_read
from acp_server.workspace.secrets.masking import MASK

_CONTEXT_LINES = 30
_TOOL = ToolSpec(
    "redo_hunk",
    "Give the lines to propose in place of the hunk's new lines, with their indentation.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)


class _Arguments(msgspec.Struct):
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
    item, found = (
        versions.waiting_text(review, number),
        await versions.sides(run.files, session, review, number),
    )
    if isinstance(approval.purpose, Undo):
        raise BatonError("This cannot be redone here", "it is no proposal", "say it in a prompt", "usage")
    if found.conflict:
        raise BatonError("This hunk is in conflict", "you changed its lines", "settle the conflict", "usage")
    if is_secret_file(approval, item) or need_to_read(run.context(""), "read_file", item.path):
        reason = "this file is guarded, or outside the workspace"
        raise BatonError("Nothing was sent to the model", reason, "reject the hunk with a reason", "usage")
    where = item_title(item, run.state.cwd) + (f", line {found.start + 1}" if isinstance(item, Edit) else "")
    reply = await _ask(run, f"The user commented on one hunk of your change ({where}): {comment}", found)
    text = found.as_lines(_unmasked(run, found, _text_of(reply))) if reply.calls else found.proposed
    if text == found.proposed:
        return Redone("unchanged", reply.text)
    if text == found.mine:
        await answering.answer(engine, session, surface, review, answering.Answer(False, (number,), comment))
        return Redone("dropped", reply.text)
    new = (
        replace(item, text=text.replace("\n", "\r\n") if "\r\n" in item.text else text)
        if isinstance(item, Create)
        else replace(item, hunk=replace(item.hunk, new=tuple(lines_of(text))))
    )
    if not await session.append(ev.Revised(approval.id, number, new, surface.name, comment)):
        raise BatonError("That hunk is already answered", "it was answered while it was being redone")
    told = f"The user commented on a hunk ({where}): {comment}\nYou redid it, and its new lines became:"
    await session.append(ev.Noted(f"{told}\n{fenced(text)}"))
    return Redone("redone", reply.text)


async def _ask(run: RunContext, comment: str, found: versions.Sides) -> Reply:
    state = run.state
    if not (state.model and state.instructed):
        raise BatonError(
            "This cannot be redone here", "the session has had no turn here", "say it in a prompt"
        )
    waiting = (
        ToolResult(call, "Waiting for the user.") for call in (state.turn.open_calls if state.turn else ())
    )
    question = run.session.secrets.mask("\n\n".join([comment, *_shown(found)]))
    messages: list[Message] = [*state.messages, *waiting, UserMessage((Text(question),))]
    await run.engine.models.fetch_key(run.settings, state.model)
    request = Request(state.instructed.system, messages, [_TOOL], run.session.id)
    completion = await run.engine.models.ask(run.settings, state.model, request, lambda _: None)
    await run.session.append(ev.Spent(await priced(run, completion.usage)))
    if completion.stop != "completed":
        raise BatonError("The hunk is unchanged", "the model did not finish its reply", "comment again")
    return completion.reply


def _shown(found: versions.Sides) -> Iterator[str]:
    lines, end = lines_of(found.text or ""), found.start + len(lines_of(found.mine))
    parts = {
        "The lines above it, which stay": "".join(lines[max(found.start - _CONTEXT_LINES, 0) : found.start]),
        "The lines that it replaces": found.mine,
        "Its new lines": found.proposed,
        "The lines below it, which stay": "".join(lines[end : end + _CONTEXT_LINES]),
    }
    yield from (f"{name}:\n{fenced(text)}" for name, text in parts.items() if text)
    yield (
        f"Call {_TOOL.name} once, with better new lines for this hunk alone; your other hunks stay as they are. "
        "If the comment is only a question, or needs a change elsewhere, say so briefly instead."
    )


def _text_of(reply: Reply) -> str:
    call, advice = reply.calls[0], "comment again, or reject the hunk with a reason"
    if call.name != _TOOL.name:
        raise BatonError("The hunk is unchanged", f"the model wanted to use {call.name} first", advice)
    try:
        return msgspec.json.decode(call.arguments, type=_Arguments).text
    except msgspec.DecodeError as error:
        raise BatonError(
            "The hunk is unchanged", f"the model's reply was malformed: {error}", advice
        ) from error


def _unmasked(run: RunContext, found: versions.Sides, text: str) -> str:
    own = f"{found.text or ''}\n{found.proposed}"
    values = run.session.secrets.masks_in(own) | {mask: mask for mask in re.findall(MASK, own)}
    if unknown := [mask for mask in re.findall(MASK, text) if mask not in values]:
        raise BatonError("The hunk is unchanged", f"{unknown[0]} hides a secret that this file does not hold")
    return re.sub(MASK, lambda mask: values[mask[0]], text)
