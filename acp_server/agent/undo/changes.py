"""An entry of the undo history as changes to paths, with the contents before and after."""

import os
import stat
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, assert_never

from msgspec import Struct, field

from acp_server import events as ev
from acp_server.agent.edits.whole_files import stored_content
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.undo.history import CommandRun, UndoEntry
from acp_server.errors import BatonError
from acp_server.plans import Delete, Move, Stored
from acp_server.text import BOM
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content
from acp_server.workspace.roots import from_storable, is_within, relative
from acp_server.workspace.secrets.guard import is_secret

_FOLDER = Content(b"", stat.S_IFDIR)
_TARGET = ("-t", "--target-directory")


class PathChange(NamedTuple):
    path: str
    before: Content | None
    after: Content | None
    by_command: bool = False  # it came about while a command ran, so anyone may have made it
    must_stay: str = ""  # why what was created may be the only copy of something


class PathChanges(Struct):
    steps: list[PathChange | Move] = field(default_factory=list)  # in the order in which they were made
    unrecorded: list[str] = field(default_factory=list)  # what cannot be put back, for the user


async def load(run: RunContext, entry: UndoEntry) -> PathChanges:
    """Paths are given under the session's present root, if it has been pinned anew since."""
    found, root = PathChanges(), run.state.root

    def here(path: str) -> str:
        path = from_storable(path)
        return root + path.removeprefix(entry.root) if entry.root and is_within(path, [entry.root]) else path

    for step in entry.steps:
        match step:
            case ev.Landing():
                found.steps += [*_folders_made(step), *await _landed(run, step)]
            case Move():
                found.steps.append(step)
            case Delete():
                found.unrecorded.append(f"{relative(here(step.path), root)} was too large to keep")
            case CommandRun():
                await _add_command(run, step, found)
            case _:
                assert_never(step)
    found.steps = [
        Move(here(s.path), here(s.to)) if isinstance(s, Move) else s._replace(path=here(s.path))
        for s in found.steps
    ]
    if entry.backwards:
        found.steps = [
            Move(s.to, s.path) if isinstance(s, Move) else PathChange(s.path, s.after, s.before)
            for s in reversed(found.steps)
        ]
    if entry.interrupted:
        found.unrecorded.append("the turn was interrupted, so what its last command changed is not known")
    return found


def _folders_made(landing: ev.Landing) -> Iterator[PathChange]:
    folders, folder = [], landing.path
    while landing.made and is_within(folder := os.path.dirname(folder), [landing.made]):
        folders.append(folder)
    return (PathChange(folder, None, _FOLDER) for folder in reversed(folders))


async def _landed(run: RunContext, landing: ev.Landing) -> list[PathChange]:
    async def content(text: str, exact: Stored | None) -> Content | None:
        if exact:
            return await stored_content(run, exact)
        if not text:
            return None
        whole = await run.session.text(text)
        if landing.after:
            return Content(None, known_text=hunks.with_lf(whole.removeprefix(BOM)))
        # Format 1 kept a deleted file's text with its BOM and line ends, but not its mode.
        return Content(whole.encode(), stat.S_IFREG | (0o600 if is_secret(landing.path) else 0))

    before, after = await content(landing.before, landing.old), await content(landing.after, landing.new)
    return [PathChange(landing.path, before, after)] if before or after else []


async def _add_command(run: RunContext, ran: CommandRun, found: PathChanges) -> None:
    event = ran.checkpoints
    checkpoints, spared = run.engine.checkpoints(event.root), set(event.spared)
    try:
        changes = await checkpoints.changes(event.before, event.after)
        unrecorded = [
            u for u in await checkpoints.unrecorded(event.before, event.after) if u.path not in spared
        ]
    except BatonError as error:
        found.unrecorded.append(
            f"what commands changed is not known: {error.summary.lower()} ({error.reason})"
        )
        return
    found.unrecorded += (f"{relative(u.path, event.root)} was {u.change} ({u.why})" for u in unrecorded)
    lost = [relative(u.path, event.root) for u in unrecorded if u.change == "removed"]
    lost += _moved_in(ran.commands, event.root)
    must_stay = f"it may be all that is left of {lost[0]}" if lost else ""
    for change in changes:
        if change.path not in spared:
            before = None if change.before is None else Content(change.before, change.mode_before)
            after = None if change.after is None else Content(change.after, change.mode_after)
            found.steps.append(PathChange(change.path, before, after, True, "" if before else must_stay))


def _moved_in(commands: tuple[str, ...], root: str) -> Iterator[str]:
    """What `mv`, or `cp` and `rm`, were told to take from outside the root, where no checkpoint sees it go."""
    from acp_server.tools.shell.analysis.parser import parse
    from acp_server.tools.shell.analysis.paths import folders, located
    from acp_server.tools.shell.analysis.wrappers import program

    for line in (parse(command).commands for command in commands if "mv" in command or "cp" in command):
        places = folders([tuple(map(os.path.expandvars, words)) for words in line], root) or [root]
        removed = {word for words in line if program(words) == "rm" for word in words[1:]}
        for words in (words for words in line if program(words) in ("mv", "cp")):
            for word in _sources(words):
                paths = (located(os.path.expandvars(word), place)[0] for place in places)
                if (program(words) == "mv" or word in removed) and not all(
                    is_within(p, [root]) for p in paths
                ):
                    yield word


def _sources(words: Sequence[str]) -> list[str]:
    """The operands of `mv` or `cp` without the target, which is the last unless an option names it."""
    operands = [
        word for before, word in pairwise(words) if before not in _TARGET and not word.startswith("-")
    ]
    return operands if any(word.startswith(_TARGET) for word in words) else operands[:-1]
