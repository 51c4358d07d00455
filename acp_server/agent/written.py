"""Recording what a write really came to, since an editor may format what it is given."""

from msgspec.structs import replace

from acp_server.agent.run import Run
from acp_server.agent.state import Review
from acp_server.events import Begun, Finished
from acp_server.plans import Undo
from acp_server.text import digest
from acp_server.workspace import contents, hunks, reformatting
from acp_server.workspace.files import Snapshot


async def record_written(
    run: Run, review: Review, begun: Begun, snapshot: Snapshot | None, sent: str, known: str
) -> None:
    """`known` is `sent` without what the user has typed."""
    assert begun.landing
    path, finished = begun.landing.path, Finished(review.approval.id, begun.items, "done")
    written = await run.files.read_back(path, snapshot, sent)
    if written == sent or (isinstance(review.approval.purpose, Undo) and _unformat(run, path, written, sent)):
        await run.session.append(finished)
        return
    formatting = tuple(filter(None, hunks.rebase(reformatting.changes(sent, written), sent, known)))
    landing = replace(begun.landing, after=digest(written))
    amended = replace(begun, landing=landing, reformatted=formatting)
    await run.session.append(amended, finished, texts={landing.after: written})


def _unformat(run: Run, path: str, written: str, sent: str) -> bool:
    """An undo must give the earlier bytes, however they were formatted. The editor reloads a saved file."""
    saved = contents.on_disk(path)
    if saved is None or saved.text != written:
        return False
    return contents.put(path, saved, saved.with_text(sent), run.engine.home)
