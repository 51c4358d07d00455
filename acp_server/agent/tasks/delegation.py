"""A sub-agent's draft: it starts as a copy of its parent's, and what it changes is merged back."""

import os
from collections.abc import Awaitable, Callable, Mapping

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.draft.ending import tell_of_lost_writes
from acp_server.agent.draft.rebase import mend_folders
from acp_server.agent.draft.record import DraftedPath, Update
from acp_server.agent.engine import Surface
from acp_server.agent.session.session import Session
from acp_server.agent.tools import subagents
from acp_server.agent.turn.run_context import RunContext
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.messages import Text
from acp_server.store import log, tasks
from acp_server.text import fenced
from acp_server.tools.tool import ToolOutput
from acp_server.workspace.diff import hunks
from acp_server.workspace.draft import overlay
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import from_storable, relative
from acp_server.workspace.secrets.guard import is_secret

_PROMPT = (
    "You do one part of a task for another agent, in a private view of the working folder. Commands run in a sandbox "
    "with no network. Change only what your part needs, test it, and end with a short report."
)
_WITHHELD = ("delegate", "research", "ask_user", "propose_plan", "remember")
_MOST_NAMED, _LONGEST_CLASH = 50, 3000


async def hand_over(run: RunContext, task: str, show: Callable[[str], None]) -> ToolOutput:
    assert run.run_turn
    if run.state.turn_mode != "draft" or run.state.cwd != run.state.root:
        raise BatonError(
            "Sub-agents edit only in draft mode, in the session's own folder", next="do it yourself"
        )
    child, surface = subagents.new(run, task, _role(run.state.role), "draft")
    theirs = RunContext(run.engine, child, surface)
    await run.sync_draft()
    start = await _entries(run)

    async def copy_draft(_: Session) -> None:
        await theirs.draft.record.save(Update(dict(start)))

    async def merge_and_show() -> str:
        outcome = await _merge_back(run, theirs, start)
        show(outcome)  # stored at once, since the turn may be cut off while other sub-agents run
        return outcome

    surface.admit = copy_draft
    with run.engine.using(child):
        surface.draft = theirs.draft  # so that it is never offered to the user
        try:
            report = await subagents.ask(run.engine, run.run_turn, child, surface, [Text(task)], show)
        except BatonError as error:
            report = ToolOutput(f"The sub-agent failed: {error}", failed=True)
        except BaseException:  # what a cancelled one did is kept too
            await uninterrupted(_merge_back(run, theirs, start, was_cut_off=True))
            raise
        outcome = await uninterrupted(merge_and_show())
    return replace(report, text=f"{report.text}\n\n{outcome}", events=())


async def merge_abandoned(run: RunContext, close_turn: Callable[[RunContext], Awaitable[object]]) -> bool:
    """Merge the drafts of the sub-agents that were killed with the session's last process. True if there were any."""
    killed = await run.engine.store.read(tasks.unmerged_subagents, run.session.id)
    for name in killed:
        child = await run.engine.open(name)
        if child.state.mode != "draft" or child.state.draft_review or not (lock := child.try_lock()):
            continue  # it only read, or the user has opened it and has its draft to review
        theirs = RunContext(run.engine, child, Surface("sub-agent", client=run.surface.client))
        theirs.surface.draft = theirs.draft
        with lock, run.engine.using(child):
            await tell_of_lost_writes(theirs)
            await close_turn(theirs)
            await _merge_back(run, theirs, await _first_entries(theirs), was_cut_off=True)
    return bool(killed)


async def _first_entries(theirs: RunContext) -> dict[str, DraftedPath]:
    """The copy of its parent's draft that a sub-agent began with."""
    logged = await theirs.engine.store.read(log.history, theirs.session.id, kinds=("drafted", "replied"))
    copy, record = logged[0].event if logged else None, theirs.draft.record
    return {
        os.path.join(record.root, from_storable(file.path)): DraftedPath(
            await record.content(file.base), await record.content(file.new), file.unread
        )
        for file in (copy.files if isinstance(copy, ev.Drafted) else ())
    }


def _role(parent: ev.Role | None) -> ev.Role:
    """The sub-agent's role. The parent's own restrictions apply to it too."""
    role = parent or ev.Role("")
    withheld: list[tuple[str, ev.Rule]] = [(name, "deny") for name in _WITHHELD]
    prompt = f"{role.prompt}\n\n{_PROMPT}".strip()
    return ev.Role("sub-agent", prompt=prompt, tools=(*role.tools, *withheld), commands=role.commands)


async def _entries(run: RunContext) -> dict[str, DraftedPath]:
    record = run.draft.record
    async with run.draft.lock:
        return {path: entry for path in record.paths() if (entry := await record.get(path))}


async def _merge_back(
    run: RunContext, theirs: RunContext, start: Mapping[str, DraftedPath], *, was_cut_off: bool = False
) -> str:
    """Returns what the parent's model is to be told. Where no result will tell it, it is told here."""
    child = theirs.session
    if not any(isinstance(event, ev.Replied) for event in await child.history()):  # it may lack even the copy
        await _dispose(theirs)
        return "It changed nothing."
    await theirs.sync_draft()
    await run.sync_draft()
    ended, update = await _entries(theirs), Update(warnings=list(child.state.draft.warnings))
    merged, clashes = list[str](), list[str]()
    async with run.draft.lock:
        for path in sorted({*start, *ended}):
            ours, name = await run.draft.entry(run.files, path, update), relative(path, run.state.root)
            unchanged = DraftedPath(ours.base, ours.base)
            last, first = ended.get(path, unchanged), start.get(path, unchanged)
            old = merge(first.base, first.new, last.base).content  # the user may have typed since
            if old == last.new:
                continue
            content, outcome = merge(old, last.new, ours.new)
            update.paths[path] = DraftedPath(ours.base, content, ours.unread or last.unread)
            if outcome == "conflict":
                clashes.append(_clash(name, old, last.new, ours.new))
                if was_cut_off and len(clashes) <= _MOST_NAMED:
                    update.warnings.append(
                        f"Part of a sub-agent's change to {name} clashed and was left out."
                    )
            else:
                merged.append(name)
        await mend_folders(run.draft.record, update)
        told = _outcome(merged, clashes)
        if was_cut_off and update.paths:
            cut_off = f"The sub-agent for “{child.state.title}” was cut off."
            update.news.append((f"{cut_off} What it had changed is in the draft.", f"{cut_off} {told}"))
        await run.draft.record.save(update, ev.Spent(child.state.spent, by_subagent=True))
    await _dispose(theirs)
    return told


def _outcome(merged: list[str], clashes: list[str]) -> str:
    more = f" and {len(merged) - _MOST_NAMED:,} more" if len(merged) > _MOST_NAMED else ""
    told = [f"Merged into your draft: {', '.join(merged[:_MOST_NAMED])}{more}."] if merged else []
    told += clashes[:_MOST_NAMED]
    told += [f"{len(clashes) - _MOST_NAMED:,} more files clash."] if len(clashes) > _MOST_NAMED else []
    if not told:
        return "It changed nothing."
    return "\n".join([*told, "Read these again before you edit them, and test the whole."])


async def _dispose(theirs: RunContext) -> None:
    await theirs.engine.release(theirs.session.id)
    await theirs.session.append(ev.Drafted(0, whole=True))
    overlay.remove(theirs.engine.home, theirs.session.id)


def _clash(name: str, old: Content | None, new: Content | None, ours: Content | None) -> str:
    said = f"Clash in {name}: your draft changed the same part meanwhile, and that stays."
    before, after, present = (content and content.text for content in (old, new, ours))
    if is_secret(name) or not isinstance(after, str):
        return f"{said} The sub-agent {'changed' if new else 'deleted'} the file."
    if isinstance(before, str) and isinstance(present, str):
        lost = [hunk for hunk, moved in hunks.merge(before, after, present) if not moved]
    else:
        lost = hunks.diff(before or "", after)
    lines = "\n".join(map(hunks.unified, lost))
    return f"{said} This was left out:\n{fenced(lines[:_LONGEST_CLASH], 'diff')}"
