"""Answering an approval from a code action, and saying what came of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lsprotocol import types

from acp_server.agent.door import approvals
from acp_server.agent.door.core import Session
from acp_server.events import CommandReplied, Event, Notice
from acp_server.lsp.started_turns import StartedTurn
from acp_server.lsp.window import Window


async def answer(
    window: Window,
    approval_id: str,
    option: str,
    items: tuple[int, ...] | None,
    *,
    text: str = "",
    version: approvals.OwnVersion | None = None,
) -> None:
    with _saying_conclusion(window, approval_id):
        session, review, numbers, parked = await approvals.answer_by_id(
            window.engine, window.client.name, approval_id, option, items, text=text, version=version
        )
    missed = [result for n in numbers if (result := review.results.get(n)) and result.result != "done"]
    if missed and review.changes_files:
        said = f"{len(missed)} of {len(numbers)} not applied ({missed[0].result}): {missed[0].detail}"
        window.client.say(said, types.MessageType.Warning)
    if parked and not review.undecided:
        _go_on(window, session)


@contextmanager
def _saying_conclusion(window: Window, approval_id: str) -> Iterator[None]:
    """Show the message that concludes a draft's review or a walk, since these editors have no transcript for it."""

    def listen(event: Event) -> None:
        if isinstance(event, Notice | CommandReplied):
            window.client.say(event.text)

    waiting = window.annotations.waiting.get(approval_id)
    with ExitStack() as listening:
        if waiting and (waiting.review.approval.is_draft or waiting.review.approval.is_walk):
            waiting.session.listeners.append(listen)
            listening.callback(waiting.session.listeners.remove, listen)
        yield


def _go_on(window: Window, session: Session) -> None:
    """A parked turn that this editor began goes on here. Another surface's waits until that opens it."""
    turn = session.state.turn
    if not turn or session.is_running() or session.id in (*window.turns.running, *window.panel.acp.opened):
        return
    if turn.prompt.surface == window.client.name and (document := next(iter(window.documents), None)):
        window.turns.start(StartedTurn(session, "going on", document.path, 0, opens_reply=True))
    else:
        window.client.say(
            f"answered; the turn goes on where its session is opened: baton --resume {session.id}"
        )
