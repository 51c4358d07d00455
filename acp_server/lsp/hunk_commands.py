"""Editing, redoing and settling one hunk, replying to a question, and going through applied changes."""

from lsprotocol import types

from acp_server.agent.door import approvals, sessions
from acp_server.agent.door.approvals import OwnVersion
from acp_server.agent.door.core import Review, Session
from acp_server.errors import BatonError
from acp_server.lsp.answering import answer
from acp_server.lsp.documents import uri_of
from acp_server.lsp.messages import ItemAction
from acp_server.lsp.window import Window
from acp_server.plans import Edit
from acp_server.text import digest, plural
from acp_server.workspace.roots import workspace_of

LAST_CHANGES, ALL_CHANGES = "baton.changes", "baton.allChanges"


async def on_item(window: Window, given: ItemAction) -> None:
    waiting = window.annotations.waiting.get(given.approval_id)
    if waiting is None or given.item not in waiting.review.undecided:
        raise BatonError("That action is out of date", "it is already answered")
    about = (waiting.session, waiting.review, given.item)
    if given.action == "reply":
        return _reply(window, about)
    if given.action == "comment":
        return _comment(window, about)
    found = await approvals.sides(window.engine, given.approval_id, given.item)

    async def accept(text: str) -> None:
        await answer(window, given.approval_id, "accept", (given.item,), version=OwnVersion(text, found.mine))

    if given.action == "edit":
        return window.scratch.open(
            about, found.file_name, found.to_edit, "saving accepts your version", accept
        )
    if digest(found.mine) != given.mine:
        raise BatonError("That action is out of date", "those lines have changed again")
    return await accept(found.proposed)


def _reply(window: Window, about: tuple[Session, Review, int]) -> None:
    approval = about[1].approval

    async def send(text: str) -> None:
        await answer(window, approval.id, "accept", None, text=text.strip())

    window.scratch.open(about, "reply.md", "", f"write your reply and save: {approval.summary}", send)


def _comment(window: Window, about: tuple[Session, Review, int]) -> None:
    _, review, number = about

    async def send(text: str) -> None:
        window.client.say("redoing the hunk…")
        redone = await approvals.comment(window.engine, window.client.name, review.approval.id, number, text)
        window.client.say(redone.text)

    window.scratch.open(about, "comment.md", "", "say what should be different, and save", send)


async def walk(window: Window, which: str) -> None:
    """Go through the applied changes of the latest session, in the workspace of the file that was opened last."""
    engine = window.engine
    if not (documents := list(window.documents)):
        raise BatonError("No file is open", "the workspace is not known", "open one of its files")
    workspace = workspace_of(window.folders.root_for(documents[-1].path))
    if not (rows := await sessions.recent(engine, 1, workspace)):
        raise BatonError("No changes", "this workspace has no session")
    offered = await approvals.walk(engine, window.client.name, await engine.open(rows[0].id), which)
    if isinstance(offered, str):
        return window.client.say(offered)
    items = offered.approval.items
    first = next((item for item in items if isinstance(item, Edit)), None)
    if first and window.client.opens_files:
        start = types.Position(first.hunk.start, 0)
        shown = types.ShowDocumentParams(
            uri_of(first.path), take_focus=True, selection=types.Range(start, start)
        )
        window.client.request(types.WINDOW_SHOW_DOCUMENT, shown)
    return window.client.say(f"{offered.approval.title}: {plural(len(items), 'hunk')} to keep or revert")
