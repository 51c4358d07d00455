"""The review comes when the turn ends, however it ends."""

from acp_server import events as ev
from acp_server.agent.approvals import standalone
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.tools.shell.jobs import Jobs


async def offer_at_end(run: RunContext) -> list[ev.Event]:
    """What the user must be told, if the draft could not be offered. It is then offered later."""
    try:
        await standalone.offer_draft(run)
    except (BatonError, OSError) as error:
        return [ev.Notice(f"The draft is kept, but cannot be offered now. {error}", "warning")]
    finally:
        if not run.resources.get(Jobs).running():  # so that the next process can have the overlay's cache
            async with run.draft.lock:
                await run.draft.close()
    return []
