"""Having the language servers check a plan: before its review, and as it has landed if that differs."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from acp_server.agent.approvals.policy import Ruling
from acp_server.agent.edits.errors import PlanCheck, PlanChecks
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.diagnostics import Change, Diagnostic, Findings
from acp_server.errors import BatonError, explained
from acp_server.plans import Create, Delete, Edit, FileItem, Move, NewError, is_conflict
from acp_server.tools.access import is_private
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.editing.syntax import new_faults
from acp_server.tools.languages import table
from acp_server.tools.languages.lookup import load_client
from acp_server.tools.tool import Need, ToolContext
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.holders import Files
from acp_server.workspace.roots import is_within, relative

MOST_MARKED = 50
_WORDS = re.compile(r"[^\W\d]\w*")


async def check_proposed(run: RunContext, changes: ChangeSet, need: Need, ruling: Ruling) -> Need:
    """Add to a need the new errors that language servers find in time, for the user who will review the plan."""
    checks = run.resources.get(PlanChecks)
    if checks.proposed:  # its turn was cancelled
        checks.proposed.cancel()
    items = [item for item in need.items if isinstance(item, FileItem) and ruling.rule == "ask"]
    check = checks.proposed = await _start(run, items, changes.texts, changes.renames, run.sees_draft)
    check.notes = changes.notes
    await _wait(run, check)
    return replace(need, errors=_new_errors(run, check), warnings=(*need.warnings, *changes.warnings))


async def errors_of_draft(
    run: RunContext, items: Sequence[FileItem], texts: Mapping[str, str]
) -> tuple[NewError, ...]:
    """The errors that a draft would add, for its review. The model was told of them as it made each edit."""
    turn = run.state.turn
    if turn is None or turn.cancel_asked:
        return ()
    check = await _start(run, items, texts, {}, on_draft=False)
    try:
        await _wait(run, check)
        return _new_errors(run, check)
    finally:
        check.cancel()


def _new_errors(run: RunContext, check: PlanCheck) -> tuple[NewError, ...]:
    found = [error for outcome in check.outcomes if isinstance(outcome, Findings) for error in outcome.added]
    return tuple(
        NewError(_cause(check.items, one), relative(one.path, run.state.cwd), one.line, one.message)
        for one in found[:MOST_MARKED]
    )


async def check_landed(run: RunContext, review: Review) -> Sequence[str]:
    """Wait for what is left of the time that an edit may take, and return what else the model should know."""
    checks = run.resources.get(PlanChecks)
    proposed, checks.proposed = checks.proposed, None
    done = [review.approval.items[number] for number in sorted(review.done)]
    items = [
        replace(one, conflict=False) if isinstance(one, Edit) else one
        for one in done
        if isinstance(one, FileItem)
    ]
    # Some servers see that a file has come or gone only on the disk.
    if proposed and proposed.items == items and all(isinstance(item, Edit) for item in items):
        check = proposed
    else:
        if proposed:
            proposed.cancel()
        check = await _start(run, items, {}, proposed.renames if proposed else {}, run.sees_draft)
        check.waited = proposed.waited if proposed else 0
    if check.servers:
        checks.landed.append(check)
        check.told |= await asyncio.to_thread(_syntax_errors, check.changes)
        await _wait(run, check)
    # Of a plan that waited in another process, only what its reviewer was told is left.
    return (proposed.notes if proposed else review.approval.warnings) if items else ()


def _syntax_errors(changes: Sequence[Change]) -> set[tuple[str, int]]:
    """The lines that the edit's own result already names."""
    return {
        (path, fault.line - 1)
        for change in changes
        for path, text in change.after.items()
        if text and path not in change.moves.values()
        for fault in new_faults(path, change.before[path] or "", text)
    }


async def _wait(run: RunContext, check: PlanCheck) -> None:
    if check.servers and (left := run.settings.languages.wait_seconds - check.waited) > 0:
        began = time.monotonic()
        await asyncio.wait(check.servers, timeout=left)
        check.waited += time.monotonic() - began


async def _start(
    run: RunContext,
    items: Sequence[FileItem],
    texts: Mapping[str, str],
    renames: Mapping[str, str],
    on_draft: bool,
) -> PlanCheck:
    check = PlanCheck(items, renames)
    if not items:
        return check
    # A check may outlast the turn, and with it the right to touch the draft. So that is read now.
    context = replace(run.context(""), files=run.files)
    for extensions, own in _by_server(context, items):
        before, after = await _texts_before_and_after(run, run.view if on_draft else run.files, own, texts)
        drafted = await _drafted(run, extensions) if on_draft else {}
        moves = {item.path: item.to for item in own if isinstance(item, Move)}
        if after:
            check.changes.append(Change(before, after, moves, renames, drafted))
            work = _ask(context, check.changes[-1])
            check.servers.append(run.resources.get(PlanChecks).tasks.start(work))
    return check


def _by_server(
    context: ToolContext, items: Sequence[FileItem]
) -> list[tuple[tuple[str, ...], list[FileItem]]]:
    """Group items by language server, each group with its extensions. Items with no installed server are left out."""
    known = table.enabled(context.languages, context.environment)
    groups: dict[tuple[str, tuple[str, ...]], list[FileItem]] = {}
    for item in items:
        language = next((one.extensions for one in known if item.path.endswith(one.extensions)), None)
        root = language and next((root for root in context.roots if is_within(item.path, [root])), None)
        if language and root and not is_private(context, item.path):
            groups.setdefault((root, language), []).append(item)
    return [
        (language, own)
        for (root, language), own in groups.items()
        if any(table.installed_for(own[0].path, root, context.languages, context.environment))
    ]


async def _texts_before_and_after(
    run: RunContext, files: Files, items: Sequence[FileItem], texts: Mapping[str, str]
) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """The texts before and after, from the plan itself, so that what the user types is in neither."""
    before: dict[str, str | None] = {}
    after: dict[str, str | None] = {}
    for item in items:
        if isinstance(item, Create):
            before[item.path], after[item.path] = None, hunks.with_lf(item.text)
        elif isinstance(item, Edit | Delete) and item.base and item.path not in before:
            text = before[item.path] = (
                texts[item.base] if item.base in texts else await run.session.text(item.base)
            )
            own = [
                edit.hunk
                for edit in items
                if isinstance(edit, Edit) and edit.path == item.path and not edit.conflict
            ]
            after[item.path] = hunks.apply(text, own) if isinstance(item, Edit) else None
        elif isinstance(item, Move):
            with suppress(BatonError, OSError):  # it is not text
                if file := await files.read(item.path) or await files.read(item.to):
                    before |= {item.path: file.text, item.to: None}
                    after |= {item.path: None, item.to: file.text}
    return before, after


async def _drafted(run: RunContext, extensions: tuple[str, ...]) -> dict[str, str | None]:
    texts = {}
    for path in [path for path in run.draft.record.paths() if path.endswith(extensions)]:
        with suppress(BatonError, OSError):  # it is not text
            file = await run.view.read(path)
            texts[path] = file.text if file else None
    return texts


async def _ask(context: ToolContext, change: Change) -> Findings | BatonError:
    await load_client()
    from acp_server.tools.languages import new_errors

    try:
        return await new_errors.check(context, change)
    except Exception as error:  # the edit stands, whatever has become of the check
        return explained(error)


def _cause(items: Sequence[FileItem], error: Diagnostic) -> int:
    """The item that likely causes an error: the one that wrote its line, else that shares most words with it."""
    said = set(_WORDS.findall(error.message))
    named, shift, scores = said.union(_WORDS.findall(error.source)), 0, []
    for number, item in enumerate(items):
        if is_conflict(item):  # it is not in the text that was checked
            scores.append((-1, 0, 0, False))
            continue
        own = item.path == error.path
        old, new = set(_WORDS.findall(item.path.rpartition("/")[2])), set[str]()
        if isinstance(item, Edit):
            hunk = item.hunk
            if own and 0 <= error.line - hunk.start - shift < len(hunk.new):
                return number
            shift += len(hunk.new) - len(hunk.old) if own else 0
            old, new = set(_WORDS.findall("".join(hunk.old))), set(_WORDS.findall("".join(hunk.new)))
        elif own:
            return number
        scores.append((len(said & (old ^ new)), len(named & (old ^ new)), len(named & old), own))
    return scores.index(max(scores))
