"""Taking changes back from the files as they are now, while keeping all that was written since."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, field

from acp_server.agent.edits.net_change import NetChange
from acp_server.agent.undo.changes import PathChange
from acp_server.errors import BatonError
from acp_server.plans import Move
from acp_server.workspace.files import contents, disk, folders
from acp_server.workspace.files.contents import Content, reads_the_same
from acp_server.workspace.files.holders import Files
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import check_links, from_storable

_CHANGED = "it was changed since, and those changes stay"
_ABSENT = "that change is not there now"
_TAKEN = "it is gone, or its other name is taken"
_ONLY_IN_EDITOR = "it was never saved, and Baton cannot close an editor's buffer; close it without saving"


class Reversal(Struct):
    plan: NetChange = field(default_factory=NetChange)
    left: dict[str, str] = field(default_factory=dict)  # why each of these paths is not put back in full
    by_commands: set[str] = field(default_factory=set)

    @property
    def may_be_elsewhere(self) -> bool:
        """Whether the files are not as the turn left them, as on another branch."""
        return any(why in (_ABSENT, _CHANGED, _TAKEN) for why in self.left.values())


async def reverse(files: Files, steps: Sequence[PathChange | Move], *, expect_all: bool) -> Reversal:
    """Plan an undo without writing anything.

    The steps are taken back on copies, and the plan is the resulting difference.
    """
    found = Reversal()
    uses = Counter(path for step in steps for path in _paths(step))
    now: dict[str, Content | None] = {}
    wanted: dict[str, Content | None] = {}
    for step in reversed(steps):
        if isinstance(step, Move) and uses[step.path] == uses[step.to] == 1:  # it may be too large to read
            _move_back(found, step)
            continue
        try:
            for path in _paths(step):
                if path not in now:
                    check_links(path, follow_last=False)
                    now[path] = wanted[path] = await contents.present(files, path)
        except (BatonError, OSError) as error:
            found.left[step.path] = str(error)
            continue
        if isinstance(step, PathChange):
            wanted[step.path], problem = _revert(wanted[step.path], step)
            found.by_commands |= {step.path} if step.by_command else set()
        elif wanted[step.to] and not wanted[step.path]:
            wanted[step.path], wanted[step.to], problem = wanted[step.to], None, ""
        else:
            problem = _TAKEN
        if problem and found.left.get(step.path, _ABSENT) == _ABSENT:
            found.left[step.path] = problem
    _keep_folders_in_use(now, wanted, {item.path for item in found.plan.items})
    for path, content in now.items():
        if content and content.data is None and wanted[path] is None:
            found.left[path] = (
                "it has unsaved changes in an editor" if os.path.lexists(path) else _ONLY_IN_EDITOR
            )
        else:
            found.plan.add(path, content, wanted[path])
    planned = {from_storable(item.path) for item in found.plan.items}
    found.left = {
        path: why
        for path, why in found.left.items()
        if why != _ABSENT or (expect_all and path not in planned)
    }
    found.by_commands &= planned
    return found


def _paths(step: PathChange | Move) -> tuple[str, ...]:
    return (step.path, step.to) if isinstance(step, Move) else (step.path,)


def _move_back(found: Reversal, step: Move) -> None:
    if os.path.lexists(step.to) and not disk.is_taken(step.path, moving=step.to):
        found.plan.items.append(Move(step.to, step.path))
    else:
        found.left[step.to] = _TAKEN


def _revert(now: Content | None, change: PathChange) -> tuple[Content | None, str]:
    """What is wanted at the path, and why that is not all that was there before."""
    if change.must_stay and reads_the_same(now, change.after):
        return now, change.must_stay
    content, outcome = merge(change.after, change.before, now)
    return content, {"merged": "", "present": _ABSENT, "conflict": _CHANGED}[outcome]


def _keep_folders_in_use(
    now: dict[str, Content | None], wanted: dict[str, Content | None], moved: set[str]
) -> None:
    for folder, held in folders.in_use(now, wanted, moved):
        if len(held) == 1 and held[0] not in now and (cache := _bytecode(held[0])):
            now |= cache
            wanted |= dict.fromkeys(cache)
        else:
            wanted[folder] = now[folder]


def _bytecode(folder: str) -> dict[str, Content | None]:
    """A `__pycache__` with its files. Left behind, it keeps its parent importable as an empty package."""
    if os.path.basename(folder) == "__pycache__" and not os.path.islink(folder):
        with suppress(BatonError, OSError):
            files = [os.path.join(folder, name) for name in os.listdir(folder)]
            if all(file.endswith(".pyc") and os.path.isfile(file) for file in files):
                return {path: contents.on_disk(path) for path in (folder, *files)}
    return {}
