"""The approvals that wait in any session, and answering one by its id."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from acp_server.agent.approvals import answering, versions
from acp_server.agent.approvals.answering import (
    Answer,
    OwnVersion,
    chosen,
    options,
    to_draft_options,
    typed_under_list,
)
from acp_server.agent.approvals.versions import Sides
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.store import approvals
from acp_server.workspace.files.holders import Files

if TYPE_CHECKING:
    from acp_server.agent.approvals.redoing import Redone

__all__ = ["Answer", "OwnVersion", "Sides", "chosen", "options", "to_draft_options", "typed_under_list"]


class Answered(NamedTuple):
    session: Session
    review: Review
    items: tuple[int, ...]  # those that this answer decided
    was_parked: bool


async def waiting(engine: Engine, wanted: Callable[[str, str], bool]) -> list[tuple[Session, Review]]:
    """The waiting approvals of the sessions whose root and workspace are `wanted`."""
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
    version: OwnVersion | None = None,
) -> Answered:
    """Returns once the accepted changes to files have their results."""
    session, review = await answering.find(engine, approval_id)
    meant = chosen(review.approval, option, to_draft_options(review.approval, session.state.root))
    surface, was_parked = Surface(by), not session.is_running()
    given = replace(meant, items=items, reason=reason, text=meant.text or text, version=version)
    numbers = await answering.answer(engine, session, surface, review, given)
    await answering.wait_until_applied(engine, session, surface, review, numbers)
    return Answered(session, review, numbers, was_parked)


async def sides(engine: Engine, approval_id: str, number: int) -> Sides:
    """A waiting hunk or new file beside the lines that it would replace now."""
    session, review = await answering.find(engine, approval_id)
    return await versions.sides(Files(engine.store, engine.editor), session, review, number)


async def conflicts(engine: Engine, session: Session, review: Review, numbers: list[int]) -> dict[int, Sides]:
    return await versions.conflicts(Files(engine.store, engine.editor), session, review, numbers)


async def comment(engine: Engine, by: str, approval_id: str, number: int, text: str) -> "Redone":
    """Have the model write one waiting hunk again."""
    from acp_server.agent.approvals.redoing import redo

    session, review = await answering.find(engine, approval_id)
    redone = await redo(engine, session, Surface(by), review, number, text)
    await answering.wait_until_applied(engine, session, Surface(by), review, ())
    return redone


async def walk(engine: Engine, by: str, session: Session, which: str) -> Review | str:
    """Offer applied changes for review, each to keep or revert. A string says why there are none."""
    from acp_server.agent.undo.walk import begin

    return await begin(engine, session, Surface(by), which)
