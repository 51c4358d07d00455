"""Following the store: which approvals wait in this window's folders, whichever process raised them."""

import logging
from collections.abc import Callable

from acp_server.agent.door import approvals, sessions
from acp_server.agent.door.core import Engine, Review, Session
from acp_server.agent.door.views.hunks import edits_of
from acp_server.errors import BatonError
from acp_server.lsp.marks import Waiting
from acp_server.messages import typed_text
from acp_server.text import printable, shorten

log = logging.getLogger(__name__)


async def follow(
    engine: Engine, wanted: Callable[[str, str], bool], show: Callable[[dict[str, Waiting]], None]
) -> None:
    """Calls `show` after every write. An approval that has not changed is the same object as before."""
    known: dict[str, Waiting] = {}
    async for _ in sessions.changes(engine):
        try:
            known = {
                review.approval.id: await _waiting(session, review, known.get(review.approval.id))
                for session, review in await approvals.waiting(engine, wanted)
            }
            show(known)
        except BatonError as error:  # a session deleted meanwhile, or a store that its next user is told of
            log.debug("cannot look for approvals: %s", error)
        except Exception:
            log.exception("cannot show the waiting approvals")


async def _waiting(session: Session, review: Review, old: Waiting | None) -> Waiting:
    title, undecided = _title(session), tuple(review.undecided)
    changes = len(review.results) + len(review.revisions)
    if old and (old.review, old.title, old.undecided, old.changes) == (review, title, undecided, changes):
        return old
    by_path: dict[str, list[int]] = {}
    bases = dict(old.bases) if old else {}
    for number, edit in edits_of(review, undecided).items():
        by_path.setdefault(edit.path, []).append(number)
        if edit.path not in bases:
            bases[edit.path] = await session.text(edit.base)
    return Waiting(session, review, title, undecided, by_path, bases, changes)


def _title(session: Session) -> str:
    state = session.state
    # A draft outlasts its turn.
    prompt = state.turn.prompt if state.turn else next((p for _, p in reversed(state.marks.values())), None)
    title = state.title or (typed_text(prompt.content) if prompt else "").strip().partition("\n")[0]
    return shorten(printable(title), 60) or session.id
