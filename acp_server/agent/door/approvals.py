"""The approvals that wait in any session, and answering one by its id."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from acp_server.agent.approvals import answering
from acp_server.agent.approvals.answering import Answer, chosen, options, to_draft_options, typed_under_list
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.store import approvals

__all__ = ["Answer", "chosen", "options", "to_draft_options", "typed_under_list"]


class Answered(NamedTuple):
    session: Session
    review: Review
    items: tuple[int, ...]  # those that this answer decided
    was_parked: bool


async def waiting(engine: Engine, wanted: Callable[[str, str], bool]) -> list[tuple[Session, Review]]:
    """Of the sessions whose root and workspace are `wanted`."""
    found = []
    for row in await engine.store.read(approvals.waiting):
        if wanted(row.root, row.workspace):
            session = await engine.open(row.session)
            if (review := session.state.reviews.get(row.id)) and review.undecided:
                found.append((session, review))
    return found


async def answer_by_id(
    engine: Engine,
    by: str,
    approval_id: str,
    option: str,
    items: tuple[int, ...] | None = None,
    *,
    reason: str = "",
    text: str = "",
) -> Answered:
    """Returns once the accepted changes to files have their results."""
    session, review = await answering.find(engine, approval_id)
    meant = chosen(review.approval, option, to_draft_options(review.approval, session.state.root))
    surface, was_parked = Surface(by), not session.is_running()
    given = replace(meant, items=items, reason=reason, text=meant.text or text)
    numbers = await answering.answer(engine, session, surface, review, given)
    await answering.wait_until_applied(engine, session, surface, review, numbers)
    return Answered(session, review, numbers, was_parked)
