"""What a session's accepted changes make of the last commit, without anything else that is in the files."""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from acp_server import events as ev
from acp_server.agent.git.renames import with_moves
from acp_server.agent.git.repository import Repository, mode_in_git
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.undo import changes, history
from acp_server.agent.undo.changes import PathChange
from acp_server.errors import BatonError
from acp_server.plans import Move
from acp_server.store import log
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content, reads_the_same
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import is_in_git_folder, is_within

_SUBMODULE = 0o160000


class _Changes(NamedTuple):
    """Those of one turn, or of a git hook."""

    seq: int
    steps: Sequence[PathChange | Move]
    by_hook: bool = False


async def on_top_of(
    run: RunContext, git: Repository, head: str
) -> tuple[dict[str, Content | None], list[str]]:
    """The files that differ from `head`, and what had to be left out."""
    turns, left_out = await _turns(run, git, head)
    tree = await git.tree(head)

    def name_of(path: str) -> str:
        return os.path.relpath(path, git.top).replace(os.sep, "/")

    touched = {
        path for turn in turns for step in turn.steps for path in (step.path, getattr(step, "to", step.path))
    }
    submodules = [os.path.join(git.top, name) for name, blob in tree.items() if blob.mode == _SUBMODULE]
    paths = {path for path in touched if is_within(path, [git.top]) and not is_within(path, submodules)}
    paths = {path for path in paths if not is_in_git_folder(path, git.top)}
    left_out += (f"{path} is not in this repository" for path in sorted(touched - paths))
    asked = os.fsencode("".join(f"./{name_of(path)}\0" for path in paths if name_of(path) not in tree))
    for name in await git.names("check-ignore", "-z", "--stdin", feed=asked, fine=(0, 1)):
        paths.discard(git.path_of(name))
        left_out.append(f"{name.removeprefix('./')} is ignored")
    by_name = await git.contents(tree, map(name_of, paths))
    committed = {path: by_name.get(name_of(path)) for path in paths}
    ours, entangled = _replayed(turns, committed)
    found: dict[str, Content | None] = {}
    for path in sorted(paths):
        name, before = name_of(path), committed[path]
        now = _as_in_git(await contents.present(run.files, path))
        if now and now.data is None:
            raise BatonError("Nothing was committed", f"{name} has unsaved changes", "save it first")
        if _is_same(before, now):
            continue
        if path in entangled:
            reason = f"the session's change to {name} builds on changes of yours that are not committed"
            raise BatonError("Nothing was committed", reason, "commit those first, or both with git")
        # What the user has taken back by hand since stays out.
        with_all = merge(before, ours[path], now).content
        if not _is_same(before, after := merge(with_all, now, ours[path]).content):
            found[name] = after
    return found, left_out


async def _turns(run: RunContext, git: Repository, head: str) -> tuple[list[_Changes], list[str]]:
    """The session's changes since its last commit, without those that were undone."""
    entries = await run.engine.store.read(log.history, run.session.id, kinds=(*history.KINDS, "committed"))
    commits = [(seq, event) for seq, _, event in entries if isinstance(event, ev.Committed)]
    last = 0
    for seq, event in reversed(commits):
        if event.commit and not await _was_taken_back(git, event.commit, head):
            last = seq
            break
    events = [
        e
        for seq, _, e in entries
        if seq > last or not isinstance(e, ev.Finished | ev.Checkpointed | ev.TurnEnded)
    ]
    began = {e.prompt.id: seq for seq, _, e in entries if isinstance(e, ev.TurnStarted)}
    found, left_out, latest = list[_Changes](), list[str](), 0
    for entry in history.read(events).done:
        loaded = await changes.load(run, entry)
        latest = max([latest, *(began.get(turn, 0) for turn in entry.turns)])
        found.append(_Changes(latest, loaded.steps))
        left_out += loaded.unrecorded
    for seq, event in commits:
        if seq > last and event.by_hooks:
            loaded = await changes.load(run, history.UndoEntry((), "", [*event.by_hooks]))
            found.append(_Changes(seq, loaded.steps, by_hook=True))
    return sorted(found, key=lambda one: one.seq), left_out


async def _was_taken_back(git: Repository, commit: str, head: str) -> bool:
    """As by `git reset HEAD~`."""
    if not head or commit == head:
        return not head
    return await git.line("merge-base", "--end-of-options", commit, head, fine=(0, 1, 128)) == head


def _replayed(
    turns: Sequence[_Changes], committed: dict[str, Content | None]
) -> tuple[dict[str, Content | None], set[str]]:
    """Each path's content after the turns, and the paths to which they do not apply cleanly."""
    ours, entangled = dict(committed), set[str]()
    for step, by_hook in (
        (step, turn.by_hook) for turn in turns for step in with_moves(turn.steps, committed)
    ):
        if isinstance(step, Move):
            moved = ours.get(step.path)
            if step.to in ours and (moved or not ours[step.to]):  # else the move is committed already
                ours[step.to] = moved
                entangled |= {step.to} if moved is None or step.path in entangled else set()
            if step.path in ours:
                ours[step.path] = None
                entangled.discard(step.path)
        elif (path := step.path) in ours:
            before, after = _as_in_git(step.before), _as_in_git(step.after)
            if any(one and reads_the_same(one, committed[path]) for one in (before, after)):
                if not reads_the_same(ours[path], committed[path]):
                    ours[path] = committed[path]  # the user has committed all up to here
                entangled.discard(path)
            if before or after:
                merged, outcome = merge(before, after, ours[path])
                ours[path] = merged and merged.with_mode(mode_in_git(merged))
                entangled |= {path} if outcome == "conflict" and not by_hook else set()
    return ours, entangled


def _as_in_git(content: Content | None) -> Content | None:
    """The content as git records it: no folders, and of permissions only whether a file can be run."""
    if content is None or content.kind == stat.S_IFDIR:
        return None
    return content.with_mode(mode_in_git(content)) if content.permissions else content


def _is_same(one: Content | None, other: Content | None) -> bool:
    return reads_the_same(one, other) and not (one and other and mode_in_git(one) != mode_in_git(other))
