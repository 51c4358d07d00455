"""Telling the model how the user's version of a change differs from its own."""

from collections.abc import Iterable
from typing import NamedTuple

from acp_server.agent.edits.later_changes import describe
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.workspace.diff import hunks
from acp_server.workspace.roots import relative


class Difference(NamedTuple):
    account: str
    complete: bool  # the account has all of its text
    proposed: str  # the whole file, with the model's version and with the user's
    written: str


async def differences(run: RunContext, review: Review, numbers: Iterable[int]) -> list[Difference]:
    """How the user's versions differ from the proposal, for those of these items that were applied."""
    found = []
    for number in (n for n in numbers if n in review.results and review.results[n].result == "done"):
        if not (version := review.decisions[number].version):
            continue
        # In a walk the model's text is the one in the file, and what is proposed is the way back.
        is_walk, text = review.approval.is_walk, run.session.text
        proposed, written = (
            await text(version.before if is_walk else version.proposed),
            await text(version.after),
        )
        if changes := hunks.diff(proposed, written):
            rows, complete = describe(run, version.path, changes, dict.fromkeys(changes, "Changed"))
            name, when = relative(version.path, run.state.cwd), "" if is_walk else " before accepting it"
            account = f"The user edited your change to {name}{when}. Keep their version.\n{rows}"
            found.append(Difference(account, complete, proposed, written))
    return found
