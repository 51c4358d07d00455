"""When each kind of hook runs, and what follows from its failure."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace
from wcmatch import glob

from acp_server.agent.approvals.proposing import review_of
from acp_server.agent.hooks.running import label, run_hook
from acp_server.agent.session.state import Review
from acp_server.agent.turn.aliases import tool_named
from acp_server.agent.turn.arguments import Invocation, failure
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.turn.toolset import NAMES
from acp_server.errors import BatonError
from acp_server.events import Noted, Notice
from acp_server.messages import ToolResult
from acp_server.plans import Create, Edit, Move
from acp_server.settings import Hook, Hooks
from acp_server.workspace.roots import relative

MOST_RETURNS = 3  # how often in one turn a turn_end hook sends the model back to work
_SAVE_CHECKS, _SAVE_SECONDS = 6, 0.05  # editors that save by themselves need a moment
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.SPLIT
_ALSO_MEANT = {"NotebookEdit": "edit_file"}  # usual in hooks, though its calls have no match here
_THEIR_ARGUMENTS = {"old_text": "old_string", "new_text": "new_string"}
_NO_OVERLAY = "commands cannot see the draft on this computer"


def _listed(hooks: Hooks) -> list[Hook]:
    each = hooks if isinstance(hooks, tuple) else (hooks,)
    return [Hook(one) if isinstance(one, str) else one for one in each if one]


def _covers(run: RunContext, hook: Hook, path: str) -> bool:
    name = relative(path, run.state.cwd).replace(os.sep, "/")
    return not hook.files or glob.globmatch(name, hook.files, flags=_GLOB)


def _patterns(run: RunContext, hook: Hook) -> dict[str, str]:
    """Each of the hook's `tools`, and what it means here. An unknown one would turn a guard off without a word."""
    known = sorted({*NAMES, *run.tools, "apply_patch", "multi_edit"})
    patterns = {}
    for given in map(str.strip, hook.tools.split("|")):
        pattern = patterns[given] = _ALSO_MEANT.get(given) or tool_named(given.replace(".*", "*"), known)
        if not (pattern.startswith(("mcp_", "*")) or any(fnmatchcase(name, pattern) for name in known)):
            advice = f"correct its `tools`; there are {', '.join(NAMES)}"
            raise BatonError(f"The hook {label(hook)} names no tool", f"there is no tool `{given}`", advice)
    return patterns


def _runs(run: RunContext, hook: Hook, one: Invocation) -> list[tuple[dict[str, Any], str]]:
    """The facts and the file of each run: one for each of the call's files, or one with no file.

    A patch counts as the tools that it stands for.
    """
    names = {one.call.name, *(part.call.name for part in one.parts)}
    patterns = _patterns(run, hook)
    matched = [given for given in patterns if any(fnmatchcase(name, patterns[given]) for name in names)]
    if not matched:
        return []
    files = [path for path in one.call.paths if _covers(run, hook, path)]
    alias = "" if matched[0] == patterns[matched[0]] or "*" in matched[0] else matched[0]
    return [(_facts(one, alias, file), file) for file in (files if one.call.paths or hook.files else [""])]


def _facts(one: Invocation, alias: str, file: str) -> dict[str, Any]:
    """A script that was written for another agent tests for that agent's names."""
    given = to_builtins(one.arguments)
    if alias:
        given = given | {theirs: given[ours] for ours, theirs in _THEIR_ARGUMENTS.items() if ours in given}
        given |= {"file_path": file} if file else {}
    return {"tool_name": alias or one.call.name, "tool_input": given}


async def before_tools(run: RunContext, invocations: Sequence[Invocation]) -> None:
    """Run the hooks before tools, and end the calls that they refuse.

    A hook that cannot run refuses too, or a typo would turn a guard off.
    """
    for one in invocations:
        if review_of(run, one.call.id):  # it passed before the turn was parked
            continue
        hooks = _listed(run.settings.hooks.before_tool)
        for hook, (facts, file) in ((each, it) for each in hooks for it in _runs(run, each, one)):
            if complaint := (await run_hook(run, hook, "before_tool", facts, file)).complaint:
                await run.session.append(failure(one.call, f"Not run. {complaint}"))
                break


async def after_tools(run: RunContext, invocations: Sequence[Invocation]) -> None:
    ended = [one for one in invocations if one.call.id not in run.turn.open_calls]
    reviews = {review.approval.id: review for one in ended if (review := review_of(run, one.call.id))}
    for path in dict.fromkeys(path for review in reviews.values() for path in _written(review)):
        await _after_edit(run, path)
    for one in ended:
        review = review_of(run, one.call.id)
        if review and all(decision.verdict != "accepted" for decision in review.decisions.values()):
            continue
        results = (message for message in reversed(run.state.messages) if isinstance(message, ToolResult))
        result = next(result for result in results if result.call == one.call.id)
        outcome = {"tool_response": result.text, "failed": result.failed}
        for hook in _listed(run.settings.hooks.after_tool):
            for facts, file in _runs(run, hook, one):
                await _run_and_tell(run, hook, "after_tool", facts | outcome, file)


def _written(review: Review) -> list[str]:
    items = [review.approval.items[n] for n in review.done]
    moved = {item.path: item.to for item in items if isinstance(item, Move)}
    return [moved.get(item.path, item.path) for item in items if isinstance(item, Edit | Create)]


async def _after_edit(run: RunContext, path: str) -> None:
    drafted = run.sees_draft and run.draft.record.covers(path)
    for hook in _listed(run.settings.hooks.after_edit):
        if not _covers(run, hook, path):
            continue
        if drafted and not run.overlay:
            await _skip(run, hook, _NO_OVERLAY)
        elif not drafted and await _is_unsaved(run, path):
            await _skip(run, hook, f"{relative(path, run.state.cwd)} has unsaved changes in an editor")
        else:  # outside the sandbox it would change the user's own file, and not the draft's
            hook = replace(hook, sandbox=hook.sandbox or drafted)
            await _run_and_tell(run, hook, "after_edit", {"file": path}, path)


async def _is_unsaved(run: RunContext, path: str) -> bool:
    with suppress(BatonError, OSError):
        for _ in range(_SAVE_CHECKS):
            snapshot = await run.files.read(path)
            if snapshot is None or (snapshot.saved_text == snapshot.text and not snapshot.note):
                return False
            await run.session.changed.wait(_SAVE_SECONDS)
        return True
    return False


async def _skip(run: RunContext, hook: Hook, reason: str) -> None:
    await run.session.append(Notice(f"The hook {label(hook)} did not run: {reason}."))


async def _run_and_tell(run: RunContext, hook: Hook, event: str, facts: dict[str, Any], file: str) -> None:
    result = await run_hook(run, hook, event, facts, file)
    if result.complaint and not result.broken:
        await run.session.append(Noted(result.complaint))


async def sends_back(run: RunContext, returns: int) -> bool:
    """Whether the model, which has finished and was sent back `returns` times before, must go on."""
    facts = {"last_assistant_message": run.state.answer, "stop_hook_active": returns > 0}
    for hook in _listed(run.settings.hooks.turn_end):
        if hook.sandbox and run.state.draft.files and not run.overlay:
            await _skip(run, hook, _NO_OVERLAY)
            continue
        result = await run_hook(run, hook, "turn_end", facts)
        if not result.complaint or result.broken:
            continue
        again = returns < MOST_RETURNS
        outcome = "so the agent goes on" if again else f"also after {MOST_RETURNS} more tries"
        notice = Notice(f"The turn_end hook {label(hook)} failed, {outcome}.", "info" if again else "warning")
        await run.session.append(Noted(result.complaint), notice)
        return again
    return False
