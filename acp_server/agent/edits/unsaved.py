"""Holding a command back while one of the agent's edits is unsaved in an editor."""

import asyncio

from acp_server.agent.approvals.policy import ASK, Ruling
from acp_server.agent.approvals.proposing import propose
from acp_server.agent.edits.later_changes import is_unsaved
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Decided, Finished
from acp_server.plans import Ask
from acp_server.tools.tool import Need
from acp_server.workspace.roots import relative

SAVE, RUN_ANYWAY = "Save and run", "Run anyway"
_GRACE_CHECKS, _GRACE_SECONDS = 6, 0.05  # editors that save by themselves need a moment
_POLL_SECONDS = 0.25


async def _still_unsaved(run: RunContext) -> list[str]:
    async def differs(path: str) -> bool:
        try:
            snapshot = await run.files.read(path)
        except (BatonError, OSError):
            return False
        return snapshot is not None and await is_unsaved(run, landings[path], snapshot)

    landings = dict(run.state.landings)
    found = await asyncio.gather(*map(differs, landings))
    return [path for path, unsaved in zip(landings, found, strict=True) if unsaved]


async def wait_for_saves(run: RunContext, call: str) -> None:
    """A command would see the old text on disk, so it waits until the user saves or says to go on."""
    asked = [
        r for r in run.state.reviews.values() if r.approval.kind == "unsaved" and call in r.approval.calls
    ]
    unsaved = await _still_unsaved(run)
    if not asked:
        for _ in range(_GRACE_CHECKS):
            if unsaved:
                await run.session.changed.wait(_GRACE_SECONDS)
                unsaved = await _still_unsaved(run)
        if not unsaved:
            return
        names = ", ".join(relative(path, run.state.cwd) for path in unsaved)
        question = (
            f"An accepted edit to {names}, or a change to that edit, is not saved, "
            "so the command would not see it."
        )
        need = Need("unsaved", f"Save {names} first?", question, (Ask(question, (SAVE, RUN_ANYWAY)),))
        prompt = run.turn.prompt
        ruling = Ruling("deny", prompt.surface, "Nobody is there to save it.") if prompt.unattended else ASK
        asked.append(await propose(run, [call], need, ruling))
    review = asked[0]
    while review.undecided:
        await run.session.changed.wait(_POLL_SECONDS)
        if review.undecided and not await _still_unsaved(run):
            await run.session.append(
                Decided(review.approval.id, (0,), "withdrawn", "baton", "the file was saved")
            )
    decision = review.decisions[0]
    if decision.verdict == "rejected":
        raise BatonError(f"Not run. {review.approval.summary} {decision.reason}".rstrip())
    if decision.verdict == "accepted":
        for path in await _still_unsaved(run) if decision.answer == SAVE else ():
            await run.files.save(path)
        await run.session.append(Finished(review.approval.id, (0,), "done"))
