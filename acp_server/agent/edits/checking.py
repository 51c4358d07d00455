"""Having the language servers check a plan: before its review, and as it has landed if that differs."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from acp_server.agent.approvals.policy import Ruling
from acp_server.agent.edits.errors import Check, Checks
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError, explained
from acp_server.plans import Create, Delete, Edit, FileItem, Move, NewError
from acp_server.tools.access import is_private
from acp_server.text import plural, shorten
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.languages import table
from acp_server.tools.languages.lookup import load_client
from acp_server.tools.tool import Need, ToolContext
from acp_server.workspace.diagnostics import Diagnostic, Findings
from acp_server.workspace.diff import hunks
from acp_server.workspace.roots import is_within, relative

MOST_MARKED, MOST_WARNED = 50, 3
_WORDS = re.compile(r"\w+")


async def check_proposed(run: RunContext, changes: ChangeSet, need: Need, ruling: Ruling) -> Need:
    """For a user who will review the plan: the need, with the errors that are found in time."""
    checks = run.resources.get(Checks)
    if checks.proposed:  # its turn was cancelled
        checks.proposed.cancel()
    items = [item for item in need.items if isinstance(item, FileItem) and ruling.rule == "ask"]
    check = checks.proposed = await _start(run, items, changes.texts, changes.renames)
    check.notes = changes.notes
    await _wait(run, check)
    found = [error for outcome in check.outcomes if isinstance(outcome, Findings) for error in outcome.added]
    errors = tuple(NewError(_cause(items, one), one.path, one.line, one.message) for one in found[:MOST_MARKED])
    warnings = [
        f"Would add an error at {relative(one.path, run.state.cwd)}:{one.line + 1}: {shorten(one.message, 200)}"
        for one in found[:MOST_WARNED]
    ]
    if found[MOST_WARNED:]:
        warnings.append(f"Would add {plural(len(found) - MOST_WARNED, 'more error')}.")
    return replace(need, errors=errors, warnings=(*need.warnings, *changes.warnings, *warnings))


async def check_landed(run: RunContext, review: Review) -> Sequence[str]:
    """Wait for what is left of the time that an edit may take, and return what else the model should know."""
    checks, results = run.resources.get(Checks), review.results
    proposed, checks.proposed = checks.proposed, None
    done = [review.approval.items[number] for number in sorted(results) if results[number].result == "done"]
    items = [item for item in done if isinstance(item, FileItem)]
    # Some servers see that a file has come or gone only on the disk.
    if proposed and proposed.items == items and all(isinstance(item, Edit) for item in items):
        check = proposed
    else:
        if proposed:
            proposed.cancel()
        check = await _start(run, items, {}, proposed.renames if proposed else {})
        check.waited = proposed.waited if proposed else 0
    if check.servers:
        checks.landed.append(check)
        await _wait(run, check)
    return (proposed.notes if proposed else _doubts(review)) if items else ()


def _doubts(review: Review) -> list[str]:
    """A plan that waited in another process has only what its reviewer was told. Its errors are sought anew."""
    approval = review.approval
    shown = min(len(approval.errors), MOST_WARNED + 1)
    return list(approval.warnings[: len(approval.warnings) - shown])


async def _wait(run: RunContext, check: Check) -> None:
    if check.servers and (left := run.settings.languages.wait_seconds - check.waited) > 0:
        began = time.monotonic()
        await asyncio.wait(check.servers, timeout=left)
        check.waited += time.monotonic() - began


async def _start(
    run: RunContext, items: Sequence[FileItem], texts: Mapping[str, str], renames: Mapping[str, str]
) -> Check:
    context, check = run.context(""), Check(items, renames)
    for own in _by_server(context, items):
        before, after = await _states(run, context, own, texts)
        moves = {item.path: item.to for item in own if isinstance(item, Move)}
        if after:
            work = _ask(context, before, after, moves, renames)
            check.servers.append(run.resources.get(Checks).tasks.start(work))
    return check


def _by_server(context: ToolContext, items: Sequence[FileItem]) -> list[list[FileItem]]:
    """Without those that no installed server is for."""
    known = table.enabled(context.languages, context.environment)
    groups: dict[tuple[str, tuple[str, ...]], list[FileItem]] = {}
    for item in items:
        language = next((one.extensions for one in known if item.path.endswith(one.extensions)), None)
        root = language and next((root for root in context.roots if is_within(item.path, [root])), None)
        if language and root and not is_private(context, item.path):
            groups.setdefault((root, language), []).append(item)
    return [
        own
        for (root, _), own in groups.items()
        if any(table.installed_for(own[0].path, root, context.languages, context.environment))
    ]


async def _states(
    run: RunContext, context: ToolContext, items: Sequence[FileItem], texts: Mapping[str, str]
) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """The texts before and after, from the plan itself, so that what the user types is in neither."""
    before: dict[str, str | None] = {}
    after: dict[str, str | None] = {}
    for item in items:
        if isinstance(item, Create):
            before[item.path], after[item.path] = None, hunks.with_lf(item.text)
        elif isinstance(item, Edit | Delete) and item.base and item.path not in before:
            text = before[item.path] = texts[item.base] if item.base in texts else await run.session.text(item.base)
            own = [edit.hunk for edit in items if isinstance(edit, Edit) and edit.path == item.path]
            after[item.path] = hunks.apply(text, own) if own else None
        elif isinstance(item, Move):
            with suppress(BatonError, OSError):  # it is not text
                if file := await context.files.read(item.path) or await context.files.read(item.to):
                    before |= {item.path: file.text, item.to: None}
                    after |= {item.path: None, item.to: file.text}
    return before, after


async def _ask(
    context: ToolContext,
    before: Mapping[str, str | None],
    after: Mapping[str, str | None],
    moves: Mapping[str, str],
    renames: Mapping[str, str],
) -> Findings | BatonError:
    await load_client()
    from acp_server.tools.languages import new_errors

    try:
        return await new_errors.check(context, before, after, moves, renames)
    except Exception as error:  # the edit stands, whatever has become of the check
        return explained(error)


def _cause(items: Sequence[FileItem], error: Diagnostic) -> int:
    """The item that wrote the error's line, else the one whose changed words the error shares most."""
    named, shift, scores = set(_WORDS.findall(f"{error.source} {error.message}")), 0, []
    for number, item in enumerate(items):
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
        scores.append((len(named & (old ^ new)), len(named & old), own))
    return scores.index(max(scores))
