"""Recording what a write really produced, since an editor may format what it is given."""

from msgspec.structs import replace

from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Begun, Finished
from acp_server.text import digest
from acp_server.workspace.diff import hunks, reformatting
from acp_server.workspace.files.holders import Snapshot


async def record_written(
    run: RunContext, review: Review, begun: Begun, snapshot: Snapshot | None, sent: str, known: str
) -> None:
    """`known` is `sent` without what the user has typed."""
    assert begun.landing
    path, finished = begun.landing.path, Finished(review.approval.id, begun.items, "done")
    written = await run.files.read_back(path, snapshot, sent)
    if written == sent:
        await run.session.append(finished)
        return
    formatting = tuple(filter(None, hunks.rebase(reformatting.changes(sent, written), sent, known)))
    landing = replace(begun.landing, after=digest(written))
    amended = replace(begun, landing=landing, reformatted=formatting)
    await run.session.append(amended, finished, texts={landing.after: written})
