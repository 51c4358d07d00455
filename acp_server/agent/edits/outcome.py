"""What became of one file's changes, as data for the surfaces."""

from collections.abc import Sequence

from acp_server.agent.approvals.proposing import refusal
from acp_server.agent.session.state import Review
from acp_server.events import EditOutcome, EditStatus, HunkOutcome
from acp_server.plans import Edit


def outcome(review: Review, numbers: Sequence[int], title: str, size: str) -> EditOutcome:
    results = {number: _result(review, number) for number in numbers}
    hunks = tuple(
        HunkOutcome(item.hunk.start + 1, *result)
        for number, result in results.items()
        if isinstance(item := review.approval.items[number], Edit)
    )
    distinct = list(dict.fromkeys(results.values()))
    status, detail = distinct[0]
    if len(distinct) > 1:
        fates = {fate for fate, _ in distinct}
        status = "partly_applied" if len(fates) > 1 and fates & {"applied", "drafted"} else status
        detail = "in the draft" if "drafted" in fates else ""
    return EditOutcome(title, status, detail, size, hunks)


def _result(review: Review, number: int) -> tuple[EditStatus, str]:
    if (finished := review.results.get(number)) is None:
        return "rejected", refusal(review, number)
    if finished.result != "done":
        return finished.result, finished.detail
    decision = review.decisions[number]
    edited = decision.version and decision.version.after != decision.version.proposed
    return "drafted" if decision.drafted else "applied", "as you edited it" if edited else ""
