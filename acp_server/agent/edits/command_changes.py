"""What a command does to files that the model knows, so that its next edits start from what is left."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from acp_server.agent.edits.known_text import carried, seen_after_command
from acp_server.agent.edits.later_changes import FollowUp, describe, edits_in
from acp_server.agent.turn.run_context import RunContext
from acp_server.store import buffers
from acp_server.text import decode
from acp_server.tools.access import need_to_read
from acp_server.workspace.diff import hunks
from acp_server.workspace.diff.overlap import changes_to_edits
from acp_server.workspace.files.recent_reads import RecentReads
from acp_server.workspace.roots import relative


@asynccontextmanager
async def following_command(run: RunContext, *, tell: bool = True) -> AsyncIterator[None]:
    """Update the model's view of files by what a command changes.

    Earlier typing by the user is not attributed to it.
    """
    paths, began = {*run.state.seen, *run.state.landings}, time.time()
    files = run.resources.get(RecentReads)
    before = await asyncio.to_thread(files.contents, paths)
    yield
    after = await asyncio.to_thread(files.contents, paths)
    if not (changed := {path for path in paths if before.get(path) != after.get(path)}):
        return
    update = FollowUp(run)
    for path in sorted(changed.difference(await run.engine.store.read(buffers.saved_since, began))):
        if path not in after:
            update.landings[path] = []
            continue
        with suppress(UnicodeError):  # it is not text
            old, new = (hunks.with_lf(decode(side.get(path, b"")).text) for side in (before, after))
            await _take_in(update, path, old if path in before else None, new)
    if not tell:  # the caller does
        update.notes.clear()
    await update.store()


async def _take_in(update: FollowUp, path: str, old: str | None, new: str) -> None:
    run = update.run
    if old == new:
        return

    # Permission to read a secret did not cover what is in it now.
    if (seen := run.state.seen.get(path)) and not need_to_read(run.context(""), "read_file", path):
        update.seen[path] = await seen_after_command(
            run.session, seen, old, new, update.texts, isolated=False
        )
    if landings := run.state.landings.get(path):
        known = await update.text(landings[-1].last_known)
        changes = hunks.diff(known, left := carried(old, new, known))
        update.landings[path] = [*landings[:-1], replace(landings[-1], checked=update.texts.keep(left))]
        if ours := changes_to_edits(await edits_in(run, landings), known, changes):
            account, _ = describe(run, path, changes, dict.fromkeys(ours, "Changed"))
            name = relative(path, run.state.cwd)
            update.notes.append(f"While the command ran, your edit to {name} changed.\n{account}")
