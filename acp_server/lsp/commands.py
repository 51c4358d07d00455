"""What the commands behind code actions and lenses do. A failure is shown, and changes nothing."""

from collections.abc import Awaitable, Callable
from typing import Any

from attrs import frozen
from lsprotocol import types

from acp_server.acp import wire
from acp_server.agent.door.views.approval import card_of, plan_text
from acp_server.errors import BatonError, explained
from acp_server.lsp import context, hunk_commands, start_actions
from acp_server.lsp.answering import answer
from acp_server.lsp.converter import parsed
from acp_server.lsp.display import ANSWER, ON_ITEM
from acp_server.lsp.documents import Document
from acp_server.lsp.messages import AnswerArguments, ItemAction, Line, LspModel
from acp_server.lsp.start_actions import START, Start
from acp_server.lsp.window import Window
from acp_server.messages import Text
from acp_server.text import fenced, printable, shorten
from acp_server.workspace.roots import relative
from acp_server.workspace.secrets.guard import is_private

SHOW, STOP, OPEN_NOTE, DISMISS_NOTE = (
    "baton.showApproval",
    "baton.stopTurn",
    "baton.openNote",
    "baton.dismissNote",
)


@frozen
class ActionTarget(LspModel):
    """Where the action was chosen, and the approval or session that it is about."""

    uri: str
    line: Line = 0
    id: str = ""


async def run(window: Window, params: types.ExecuteCommandParams) -> None:
    try:
        if params.command in _WALKS:  # typed by the user, so they take no argument
            return await hunk_commands.walk(window, _WALKS[params.command])
        if params.command not in COMMANDS or len(params.arguments or ()) != 1:
            raise wire.bad_params(f"the commands are {', '.join(COMMANDS)}, and each takes one argument")
        shape, handler = COMMANDS[params.command]
        await handler(window, parsed(next(iter(params.arguments or ())), shape))
    except Exception as error:
        window.client.say(str(explained(error)), types.MessageType.Warning)


async def _answer(window: Window, given: AnswerArguments) -> None:
    await answer(window, given.approval_id, given.option, given.items)


def _document(window: Window, uri: str) -> Document:
    if document := window.documents.by_uri.get(uri):
        return document
    raise BatonError("That action is out of date", "its file is no longer open")


async def _start(window: Window, start: Start) -> None:
    engine, document = window.engine, _document(window, start.uri)
    if is_private(document.path, str(engine.home)):
        raise BatonError("Nothing was sent to the model", "this file may hold secrets")
    line = document.lines[start.first] if start.first < len(document.lines) else ""
    if start.task == "comment" and start_actions.instruction(line) != start.text:
        raise BatonError("That action is out of date", "the comment has changed or moved")
    root = window.folders.root_for(document.path)
    prompt, shown = start_actions.request_for(start, document, relative(document.path, root))
    attached = await context.attachments(shown, engine)
    title = printable(shorten(prompt.partition("\n")[0], 40))
    started = window.turns.new_turn(
        root, title, document.path, start.first, opens_reply=start.task == "explain"
    )
    window.turns.start(started, (Text(prompt), *attached))


async def _show(window: Window, target: ActionTarget) -> None:
    if (waiting := window.annotations.waiting.get(target.id)) is None:
        raise BatonError("That action is out of date", "the approval is already answered")
    card = card_of(waiting.review.approval)
    plan = await plan_text(waiting.session, waiting.review, waiting.undecided)
    rows = [
        f"{card.title} (risk: {card.risk})",
        card.summary,
        *(card.notes if card.is_draft else ()),
        *(f"⚠ {one}" for one in card.warnings),
        "",
        plan,
    ]
    markdown = fenced(printable("\n".join(rows)), "diff" if card.body == "diff" else "")
    note = window.turns.saved_note(waiting.session, target.line, f"Approval {card.id}", markdown)
    if not window.turns.open_note(note):
        window.annotations.set_note(_document(window, target.uri).path, note)


async def _stop(window: Window, target: ActionTarget) -> None:
    if not await window.turns.stop(target.id):
        raise BatonError("That action is out of date", "the turn is over")


async def _open_note(window: Window, target: ActionTarget) -> None:
    file = window.annotations.files.get(_document(window, target.uri).path)
    if not (file and file.note):
        raise BatonError("That action is out of date", "the note was dismissed")
    window.turns.open_note(file.note)


async def _dismiss_note(window: Window, target: ActionTarget) -> None:
    window.annotations.set_note(_document(window, target.uri).path, None)


COMMANDS: dict[str, tuple[type[Any], Callable[[Window, Any], Awaitable[None]]]] = {
    ANSWER: (AnswerArguments, _answer),
    ON_ITEM: (ItemAction, hunk_commands.on_item),
    START: (Start, _start),
    SHOW: (ActionTarget, _show),
    STOP: (ActionTarget, _stop),
    OPEN_NOTE: (ActionTarget, _open_note),
    DISMISS_NOTE: (ActionTarget, _dismiss_note),
}
_WALKS = {hunk_commands.LAST_CHANGES: "", hunk_commands.ALL_CHANGES: "all"}
NAMES = [*COMMANDS, *_WALKS]
