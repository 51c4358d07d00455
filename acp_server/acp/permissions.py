"""A waiting approval as a question to the client."""

import os
from typing import Any, assert_never

from acp_server.acp import updates
from acp_server.acp.client import AcpClient
from acp_server.acp.connection import Json
from acp_server.acp.path_aliases import PathAliases
from acp_server.agent.door.approvals import Answer, options
from acp_server.agent.door.core import Review, Session
from acp_server.agent.door.views.approval import UNSETTLED, as_shown, card_of, item_title, replaced_texts
from acp_server.plans import Approval, Ask, Create, Delete, Edit, FileItem, Move, Replace, RunCommand, Use
from acp_server.text import fenced, printable
from acp_server.workspace.diff import hunks

_WHOLE_FILE = 500_000  # characters; a larger file's diff is sent as its hunks alone


def selected(reply: Any) -> str | None:
    match reply:
        case {"outcome": {"outcome": "selected", "optionId": str(option)}}:
            return option
    return None


async def ask(
    client: AcpClient, session_id: str, aliases: PathAliases, session: Session, review: Review
) -> Answer | None:
    """None if the user dismissed the question."""
    approval = review.approval
    takes_words = card_of(approval).typed_text == "answer"
    if takes_words and client.forms and isinstance(question := approval.items[0], Ask):
        return await _elicit(client, session_id, approval.calls[0], question)
    turn = session.state.turn
    call = turn.open_calls.get(approval.shown_as[0]) if turn else None
    about = (updates.described(call) if call else {"kind": "edit"}) | {
        "toolCallId": approval.shown_as[0],
        "title": printable(approval.title),
    }
    about |= {"status": "pending", "content": await _content(session, review)}
    if paths := dict.fromkeys(item.path for item in approval.items if isinstance(item, FileItem)):
        about["locations"] = [{"path": path} for path in paths]
    offered = options(approval)
    request = {
        "sessionId": session_id,
        "toolCall": aliases.call(about),
        "options": [{"optionId": option.id, "name": option.name, "kind": option.kind} for option in offered],
        "_meta": {"baton": {"approval": approval.id, "risk": approval.risk}},
    }
    chosen = selected(await client.connection.request("session/request_permission", request))
    return next((option.answer for option in offered if option.id == chosen), None)


async def _content(session: Session, review: Review) -> list[Json]:
    approval = review.approval
    card = card_of(approval)
    if card.body in ("markdown", "question"):
        is_open = card.typed_text == "answer" and len(card.options) == 1
        advice = ["Answer with `/accept YOUR ANSWER`, or skip."] if is_open else []
        return [updates.text_content("\n\n".join([card.summary, *card.warnings, *advice]))]
    if card.body != "diff":
        return [_verbatim(card.summary, *card.warnings)]
    content: list[Json] = []
    edits: dict[str, list[Edit]] = {}
    for item in (approval.items[number] for number in review.undecided):
        match item:
            case Edit(conflict=True):  # a diff would say that accepting writes it
                where = f"{item_title(item, session.state.cwd)}, line {item.hunk.start + 1}"
                content.append(_verbatim(f"{where}, {UNSETTLED}"))
            case Edit():
                edits.setdefault(item.path, []).append(item)
            case Create():
                content += updates.hunk_diff(item)
            case Delete() if item.base:
                old = (await session.text(item.base))[:_WHOLE_FILE]
                content.append({"type": "diff", "path": item.path, "oldText": old, "newText": ""})
            case Replace():
                content += await _replacement(session, approval, item)
            case Delete() | Move():
                shown, _ = as_shown(approval, item)
                assert isinstance(shown, FileItem)
                content.append(_verbatim(item_title(shown, session.state.cwd)))
            case RunCommand() | Use() | Ask():
                pass
            case _:
                assert_never(item)
    for path, own in edits.items():
        if len(base := await session.text(own[0].base)) > _WHOLE_FILE:
            content += (diff for edit in own for diff in updates.hunk_diff(edit))
        else:
            new = hunks.apply(base, (edit.hunk for edit in own))
            content.append({"type": "diff", "path": path, "oldText": base, "newText": new})
    if card.is_applied:
        content = [
            one | {"oldText": one["newText"], "newText": one.get("oldText") or ""}
            if one["type"] == "diff"
            else one
            for one in content
        ]
    cautions = [_verbatim(*card.notes, *card.warnings)] if card.notes or card.warnings else []
    return cautions + content if card.is_draft else content + cautions  # a draft's diff can be long


async def _replacement(session: Session, approval: Approval, item: Replace) -> list[Json]:
    shown, _ = as_shown(approval, item)
    assert isinstance(shown, Replace)
    remark, sides = await replaced_texts(shown, session.data)
    content = [_verbatim(f"{item_title(shown, session.state.cwd)} ({remark})")]
    old, new = reversed(sides) if approval.is_walk else sides  # all of a walk's diffs are turned round later
    if old != new and len(old) + len(new) <= 2 * _WHOLE_FILE:
        content.append({"type": "diff", "path": item.path, "oldText": old, "newText": new})
    return content


def _verbatim(*lines: str) -> Json:
    return updates.text_content(fenced(printable("\n".join(lines))))


async def _elicit(client: AcpClient, session_id: str, call: str, question: Ask) -> Answer | None:
    fields: Json = (
        {"choice": {"type": "string", "title": "Choose", "enum": question.choices}}
        if question.choices
        else {}
    )
    fields["answer"] = {"type": "string", "title": "Or answer in your own words" if fields else "Answer"}
    request = {
        "mode": "form",
        "sessionId": session_id,
        "toolCallId": call,
        "message": question.question,
        "requestedSchema": {"type": "object", "properties": fields},
    }
    match await client.connection.request("elicitation/create", request):
        case {"action": "accept", "content": dict(content)}:
            text = content.get("answer") or content.get("choice")
            return Answer(True, text=str(text)) if text else None
        case {"action": "decline"}:
            return Answer(False)
    return None


async def agrees_to_repin(client: AcpClient, session_id: str, gone: str, folder: str) -> bool:
    """Ask whether a session whose root is gone should go on in the client's folder."""
    call = {
        "toolCallId": f"pin_{os.urandom(4).hex()}",
        "title": f"{gone} is gone. Go on in {folder}?",
        "kind": "other",
    }

    def update(kind: str, status: str) -> None:
        fields = {"sessionUpdate": kind, "status": status, **call}
        client.connection.notify("session/update", {"sessionId": session_id, "update": fields})

    choices = [
        {"optionId": "pin", "name": f"Pin the session to {folder}", "kind": "allow_once"},
        {"optionId": "reject", "name": "Not now", "kind": "reject_once"},
    ]
    update("tool_call", "pending")
    agreed = False
    try:
        request = {"sessionId": session_id, "toolCall": call, "options": choices}
        agreed = selected(await client.connection.request("session/request_permission", request)) == "pin"
    finally:
        update("tool_call_update", "completed" if agreed else "failed")
    return agreed
