"""A waiting approval as a question to the client."""

import os
from typing import Any

from acp_server.acp import updates
from acp_server.acp.client import AcpClient
from acp_server.acp.connection import Json
from acp_server.acp.path_aliases import PathAliases
from acp_server.agent.approvals.answering import Answer, options
from acp_server.agent.approvals.plan_text import item_title
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.plans import Ask, Delete, Edit, FileItem, Move, Replace
from acp_server.text import fenced, printable
from acp_server.workspace.diff import hunks

_WHOLE_FILE = 500_000  # characters; a larger file's diff is sent as its hunks alone


def selected(reply: Any) -> str | None:
    match reply:
        case {"outcome": {"outcome": "selected", "optionId": str(option)}}:
            return option
    return None


async def ask(
    client: AcpClient, session_id: str, spelling: PathAliases, session: Session, review: Review
) -> Answer | None:
    """None if the user dismissed the question."""
    approval = review.approval
    if approval.kind == "question" and client.forms and isinstance(question := approval.items[0], Ask):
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
        "toolCall": spelling.call(about),
        "options": [{"optionId": option.id, "name": option.name, "kind": option.kind} for option in offered],
        "_meta": {"baton": {"approval": approval.id, "risk": approval.risk}},
    }
    chosen = selected(await client.connection.request("session/request_permission", request))
    return next((option.answer for option in offered if option.id == chosen), None)


async def _content(session: Session, review: Review) -> list[Json]:
    approval = review.approval
    summary = fenced(printable("\n".join([approval.summary, *approval.warnings])))
    if not review.changes_files:
        open_question = approval.kind == "question" and len(options(approval)) == 1
        advice = "\n\nAnswer with `/accept YOUR ANSWER`, or skip." * open_question
        is_prose = approval.kind in ("plan", "question")
        return [updates.text_content(approval.summary + advice if is_prose else summary)]
    content: list[Json] = []
    edits: dict[str, list[Edit]] = {}
    for item in (approval.items[number] for number in review.undecided):
        if isinstance(item, Edit):
            edits.setdefault(item.path, []).append(item)
        elif isinstance(item, Delete) and item.base:
            old = (await session.text(item.base))[:_WHOLE_FILE]
            content.append({"type": "diff", "path": item.path, "oldText": old, "newText": ""})
        elif isinstance(item, Replace | Move):
            content.append(updates.text_content(fenced(printable(item_title(item, session.state.cwd)))))
        else:
            content += updates.hunk_diff(item)
    for path, own in edits.items():
        if len(base := await session.text(own[0].base)) > _WHOLE_FILE:
            content += (diff for edit in own for diff in updates.hunk_diff(edit))
        else:
            new = hunks.apply(base, (edit.hunk for edit in own))
            content.append({"type": "diff", "path": path, "oldText": base, "newText": new})
    return [*content, updates.text_content(summary)] if approval.risk != "low" else content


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
        case {"action": "accept", "content": dict(content)} if text := content.get("answer") or content.get(
            "choice"
        ):
            return Answer(True, text=str(text))
        case {"action": "decline"}:
            return Answer(False)
    return None


async def may_pin(client: AcpClient, session_id: str, gone: str, folder: str) -> bool:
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
