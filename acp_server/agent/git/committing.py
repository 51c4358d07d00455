"""Committing chosen contents through an index of our own, so that the user's stays theirs and their hooks run."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent.git import hook_changes
from acp_server.agent.git.hook_changes import BeforeHooks
from acp_server.agent.git.repository import Repository
from acp_server.agent.session.session import scratch_folder
from acp_server.agent.turn.run_context import RunContext
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.store import texts as stored_texts
from acp_server.text import digest
from acp_server.tools.shell import process
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.merge import merge

_UNDER_WAY = {
    "MERGE_HEAD": "a merge is under way",
    "CHERRY_PICK_HEAD": "a cherry-pick is under way",
    "REVERT_HEAD": "a revert is under way",
    "index.lock": "another git command is running",
}


async def check_at_rest(git: Repository) -> None:
    for name, reason in _UNDER_WAY.items():
        if os.path.exists(await git.git_path(name)):
            raise BatonError("Cannot commit now", reason, "finish that first")
    if await git.names("ls-files", "-uz"):
        raise BatonError("Cannot commit now", "the index has conflicts", "resolve them first")


async def commit(
    run: RunContext, git: Repository, head: str, changes: Mapping[str, Content | None], message: str
) -> str:
    """Returns what git and the hooks printed."""
    with tempfile.TemporaryDirectory(prefix="baton-commit-") as folder:
        index, text = os.path.join(folder, "index"), os.path.join(folder, "message")
        with suppress(FileNotFoundError):  # with its times, git need not read every file
            shutil.copy2(await git.git_path("index"), index)
        private = git.with_index(index)
        await private.run("read-tree", *(("--reset", head) if head else ("--empty",)))
        await private.stage(await private.stored(changes))
        before = await hook_changes.look(private, changes)
        with open(text, "w", encoding="utf-8") as file:
            file.write(message)
        if await git.commit_id("HEAD") != head:
            raise BatonError("Nothing was committed", "another commit was made meanwhile", "run it again")
        spill = scratch_folder(run.engine.home, run.session.id) / f"{os.urandom(4).hex()}.log"
        argv, children = [git.program, "commit", "--file", text], run.resources.get(process.Children)
        try:
            ran = await process.run(
                children, argv, git.top, private.environment, None, lambda _: None, spill, run.session.secrets
            )
        finally:  # it may be cancelled in a hook that runs after the commit
            made = await uninterrupted(_conclude(run, git, head, before))
    if made is None:
        landings, texts = hook_changes.left_in_files(before)
        advice = "mend that, and run it again"
        if landings:
            await run.session.append(ev.Committed("", landings), texts=texts)
            advice = "run it again, which commits what the hook changed too"
        raise BatonError("Nothing was committed", ran.output.strip(), advice)
    return f"{ran.output}\n{made}"


async def _conclude(run: RunContext, git: Repository, old: str, planned: BeforeHooks) -> str | None:
    """If the commit was made, bring it into the user's index, beneath whatever they have staged.

    Returns what to add to git's own words, or None if there is no commit.
    """
    if (new := await git.commit_id("HEAD")) == old:
        return None
    before, after = await git.tree(old), await git.tree(new)
    ours = await planned.git.staged()
    changed = [name for name in before.keys() | after.keys() if before.get(name) != after.get(name)]
    if any(ours.get(name) != after.get(name) for name in changed):  # someone else's, made while a hook ran
        return None
    note = ""
    if mended := await hook_changes.without_the_users(planned, after):
        await planned.git.stage(mended)
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        await planned.git.run(
            *no_hooks, "commit", "--amend", "--no-edit", "--allow-empty", "--cleanup=verbatim"
        )
        after = await git.tree(new := await git.commit_id("HEAD"))
        changed = [name for name in changed if before.get(name) != after.get(name)]
        note = f"A hook staged changes of yours, so the commit was amended to {new[:7]}, without them."
    await run.session.append(ev.Committed(new))
    staged = await git.staged()
    blobs = {name: after.get(name) for name in changed if staged.get(name) == before.get(name)}
    mixed = [name for name in changed if staged.get(name) not in (before.get(name), after.get(name))]
    try:
        versions = [await git.contents(tree, mixed) for tree in (before, after, staged)]
        merged = {name: await _restaged(run, *(version.get(name) for version in versions)) for name in mixed}
        await git.stage(blobs | await git.stored(merged))
    except BatonError as error:
        advice = "run `git restore --staged` on the commit's files"
        raise BatonError("Committed, but your index does not show it", error.reason, advice) from error
    return note


async def _restaged(
    run: RunContext, before: Content | None, committed: Content | None, staged: Content | None
) -> Content | None:
    """What the user had staged of a file, on top of the commit.

    Where the two clash, the staged lines stay, unless the session has since built on them. Those are an earlier
    state of the commit's own lines, and the user's next commit would bring it back.
    """
    merged, outcome = merge(before, committed, staged)
    if outcome == "conflict" and staged and await _is_superseded(run, staged):
        return merge(before, staged, committed).content
    return merged


async def _is_superseded(run: RunContext, staged: Content) -> bool:
    if staged.data == b"":  # as `git add --intent-to-add` leaves it
        return True
    if staged.text is None:
        return False
    return await run.engine.store.read(stored_texts.get, run.session.id, digest(staged.text)) is not None
