"""Calls that change files: gathering them into one plan, and putting that up for review."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from acp_server.agent.approvals.policy import Ruling, judge
from acp_server.agent.approvals.proposing import propose, review_of
from acp_server.agent.edits import applying, checking
from acp_server.agent.edits.conflicts import with_conflicts
from acp_server.agent.edits.errors import tell_errors
from acp_server.agent.edits.reporting import NO_CHANGE, report
from acp_server.agent.edits.summary import summarise, title_of
from acp_server.agent.secrets.unmasking import unmasked
from acp_server.agent.session.state import Review
from acp_server.agent.turn.arguments import Invocation, failure
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Noted, ToolEnded
from acp_server.messages import ToolCall, ToolResult
from acp_server.plans import Edit, FileItem, Grant, paths_of
from acp_server.tools.access import is_private
from acp_server.tools.change_set import ChangeSet, FileChange, NeedsEarlierChange
from acp_server.tools.shell.unasked_jobs import UnaskedJobs
from acp_server.tools.tool import Need
from acp_server.workspace.roots import is_in_git_folder

_CLASH = "Nothing changed: the patch moves or deletes a file that it also changes elsewhere. Split it in two."


async def change_files(run: RunContext, invocations: Sequence[Invocation]) -> None:
    """Propose the calls as one approval, apply each item once it is accepted, and tell the model the outcome."""
    review = review_of(run, invocations[0].call.id) or await _propose(run, invocations)
    if review is None:
        return
    while review.undecided or review.unfinished:
        await run.session.until(lambda: review.unfinished or not review.undecided)
        await applying.apply_accepted(run, review)
    in_buffers = [
        begun.landing.path for begun in review.begun.values() if begun.landing and begun.landing.in_buffer
    ]
    from_editors = asyncio.gather(*map(run.files.problems, dict.fromkeys(in_buffers)))
    problems, notes = await asyncio.gather(from_editors, checking.check_landed(run, review))
    await report(run, review)
    if run.state.is_drafting and run.draft.is_behind:  # a background server should see it now
        await run.sync_draft()
    if notes:
        await run.session.append(*map(Noted, notes))
    await tell_errors(run, (error for errors in problems for error in errors))


async def _propose(run: RunContext, invocations: Sequence[Invocation]) -> Review | None:
    changes = ChangeSet(run.context(""))
    planned_calls: list[ToolCall] = []
    ended: list[ToolEnded] = []
    for one in invocations:
        call, before = one.call, changes.copy()
        try:
            for part in one.parts:
                assert part.tool.plan
                with run.engine.resources.get(UnaskedJobs).paused():
                    await part.tool.plan(changes, await unmasked(changes.context, part))
            if run.state.is_drafting:
                _check_draft(run, changes, bool(planned_calls))
            planned_calls.append(call)
        except NeedsEarlierChange:
            changes = before
            if one is invocations[0]:  # so its own parts clash, and waiting would not help
                ended.append(failure(call, _CLASH))
            break
        except (BatonError, OSError) as error:
            changes = before
            ended.append(failure(call, str(error)))
    items, conflicts = changes.plan()
    planned = {item.path for item in (*items, *conflicts)}
    for call in list(planned_calls):
        paths = [path for path in call.paths if path in changes.files]
        if not planned or (paths and planned.isdisjoint(call.paths)):
            planned_calls.remove(call)
            ended.append(ToolEnded(_unchanged(call, changes.files[paths[0]] if paths else None)))
    if ended:
        await run.session.append(*ended)
    if not planned_calls:
        return None
    tools = {part.call.name for one in invocations if one.call in planned_calls for part in one.parts}
    if items:
        need, ruling = await judge(run, tools, _need(run, changes, items, tools))
        if conflicts and ruling.rule == "ask" and not need.drafted:
            items, conflicts = _offer_conflicts(changes, items, conflicts)
            offered = _need(run, changes, items, tools)
            need = replace(offered, grants=() if offered.always_ask else need.grants)
        need = await checking.check_proposed(run, changes, need, ruling)
    else:
        need, ruling = Need("edit", title_of(conflicts, changes.context.cwd), "", ()), Ruling("deny")
    return await propose(run, [call.id for call in planned_calls], need, ruling, conflicts, changes.texts)


def _offer_conflicts(
    changes: ChangeSet, items: list[FileItem], lost: list[Edit]
) -> tuple[list[FileItem], list[Edit]]:
    """Put the conflicts on the plan, since the user is asked anyway. Also returns those that cannot be placed."""
    left: list[Edit] = []
    for path in dict.fromkeys(edit.path for edit in lost):
        change, own = changes.files[path], {edit.hunk: edit for edit in lost if edit.path == path}
        assert change.base is not None and change.current is not None
        items, unplaced = with_conflicts(items, path, change.base, [*own], change.current, changes.texts)
        left += (own[hunk] for hunk in unplaced)
    return items, left


def _unchanged(call: ToolCall, change: FileChange | None) -> ToolResult:
    """Why a call leaves nothing to write."""
    if change is None or change.text == change.current:
        unsaved = " That is the editor's unsaved text; the disk differs." if change and change.unsaved else ""
        return ToolResult(call.id, NO_CHANGE + unsaved)
    if change.text == change.base:
        return ToolResult(
            call.id,
            "Nothing was written: this is the text that you last knew, but the file was changed since, "
            "and those changes stay. Read it again.",
            failed=True,
        )
    return ToolResult(
        call.id, "Nothing to change: your change is there already, among others that you have not read."
    )


def _need(run: RunContext, changes: ChangeSet, items: Sequence[FileItem], tools: set[str]) -> Need:
    context = changes.context
    about = summarise(context, items, unread=changes.unread, guarded=changes.guarded)
    paths = [path for item in items for path in paths_of(item)]
    drafted = run.state.is_drafting and any(map(run.draft.record.covers, paths))
    # A draft's review shows these warnings again, so only secrets are asked about on the way in.
    always_ask = any(is_private(context, path) for path in paths) if drafted else bool(about.warnings)
    return Need(
        "edit",
        about.title,
        about.summary,
        tuple(items),
        about.risk,
        changes=True,
        always_ask=always_ask,
        guarded=about.guarded,
        grants=tuple(Grant(tool) for tool in sorted(tools)),
        warnings=about.warnings,
        drafted=drafted,
        unread=tuple(sorted(changes.unread.intersection(paths))),
    )


def _check_draft(run: RunContext, changes: ChangeSet, planned_before: bool) -> None:
    """One plan goes either into the draft or to the user's files, and a draft leaves `.git` alone."""
    paths = [*changes.files, *(path for item in changes.others for path in paths_of(item))]
    inside = [path for path in paths if run.draft.record.covers(path)]
    if inside and len(inside) < len(paths):
        if planned_before:
            raise NeedsEarlierChange
        raise BatonError(
            "One call cannot change files both in the draft and outside it", next="change them apart"
        )
    if any(is_in_git_folder(path, run.state.root) for path in inside):
        raise BatonError("`.git` is read-only in a draft")
