"""Offering the draft for review when the turn ends, however it ends."""

from acp_server import events as ev
from acp_server.agent.approvals import standalone
from acp_server.agent.draft.record import Update
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.plans import RunCommand
from acp_server.text import shorten
from acp_server.tools.shell.jobs import Jobs


async def offer_at_end(run: RunContext) -> list[ev.Event]:
    """Offer the draft. If that fails, return what to tell the user; it is then offered later."""
    try:
        await tell_of_lost_writes(run)
        await standalone.offer_draft(run)
    except (BatonError, OSError) as error:
        return [ev.Notice(f"The draft is kept, but cannot be offered now. {error}", "warning")]
    await free_overlay(run)
    return []


async def free_overlay(run: RunContext) -> None:
    """Release the overlay, so that the next process can reuse its cached files."""
    if not run.resources.get(Jobs).running():
        async with run.draft.lock:
            await run.draft.unmount()


async def tell_of_lost_writes(run: RunContext) -> None:
    """Report writes that were lost because the process died during a command. They are stored only when it ends."""
    update = Update()
    for review in () if run.draft.overlay.is_open else run.state.reviews.values():
        item, finished = review.approval.items[0], review.results.get(0)
        if isinstance(item, RunCommand) and item.sandboxed and finished and finished.result == "unknown":
            command = shorten(item.command, 200)
            lost = f"The draft may lack what `{command}` wrote: Baton stopped while it ran."
            if lost not in run.state.draft.warnings:
                update.lost(lost)
    async with run.draft.lock:
        await run.draft.record.save(update)
