"""Running a reply's tool calls. It works from the log alone, so any process can pick up a parked turn."""

import asyncio
import logging
from contextlib import AsyncExitStack
from itertools import takewhile

from acp_server import plans
from acp_server.agent.approvals.policy import judge, tool_rule
from acp_server.agent.approvals.proposing import propose, refusal, review_of
from acp_server.agent.edits.errors import tell_errors
from acp_server.agent.secrets.unmasking import refuse_masks
from acp_server.agent.session.state import Review
from acp_server.agent.turn.arguments import Invocation, failure, invocation
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Begun, Event, Finished, ToolEnded
from acp_server.messages import LOOKUP_KINDS, ToolResult
from acp_server.tools.shell.unasked_jobs import UnaskedJobs
from acp_server.tools.tool import Need, ToolOutput

log = logging.getLogger(__name__)
MOST_AT_ONCE = 16
# Edits are gathered past calls of these kinds. Any other may ask the user something, or see the files.
_PASSED_BY_EDITS = (*LOOKUP_KINDS, "think")


async def run_calls(run: RunContext) -> None:
    """Run a reply's calls in order, except that neighbouring reads run together and edits are offered together."""
    invocations, failures = [], []
    for call in run.turn.open_calls.values():
        try:
            invocations.append(invocation(run, call))
        except BatonError as error:
            failures.append(failure(call, str(error)))
    if failures:
        await run.session.append(*failures)
    ran_command = any(one.tool.kind == "execute" for one in invocations)
    edited = {path for one in invocations if one.tool.changes_files for path in one.call.paths}
    hooks, checked = run.settings.hooks, set[str]()
    while invocations := [one for one in invocations if one.call.id in run.turn.open_calls]:
        first = invocations[0]
        if run.sees_draft and run.draft.is_behind and first.tool.kind != "execute":
            await run.sync_draft()  # a background command may have written since
        batch = _batch(invocations)
        if hooks.before_tool and (unchecked := [one for one in batch if one.call.id not in checked]):
            from acp_server.agent.hooks.points import before_tools

            checked.update(one.call.id for one in unchecked)
            await before_tools(run, unchecked)
            continue
        await _run_batch(run, batch)
        if hooks.after_tool or hooks.after_edit:
            from acp_server.agent.hooks.points import after_tools

            await after_tools(run, batch)
    if run.state.landings and (ran_command or edited):
        from acp_server.agent.edits.later_changes import tell_of_changes

        await tell_of_changes(run, run.state.landings if ran_command else edited)
    await tell_errors(run)


def _batch(invocations: list[Invocation]) -> list[Invocation]:
    """The first call, and those that go with it."""
    if invocations[0].tool.changes_files:
        stretch = takewhile(
            lambda one: one.tool.changes_files or one.tool.kind in _PASSED_BY_EDITS, invocations
        )
        return [one for one in stretch if one.tool.changes_files]
    return list(takewhile(lambda one: one.tool.parallel, invocations[:MOST_AT_ONCE])) or invocations[:1]


async def _run_batch(run: RunContext, batch: list[Invocation]) -> None:
    if batch[0].tool.changes_files:
        from acp_server.agent.edits.planning import change_files

        await change_files(run, batch)
    elif len(batch) > 1:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_outcome(run, one)) for one in batch]
        await _store_results(run, [(one, task.result()) for one, task in zip(batch, tasks, strict=True)])
    else:
        await _store_results(run, [(batch[0], await _outcome(run, batch[0]))])


async def _store_results(run: RunContext, outcomes: list[tuple[Invocation, ToolOutput]]) -> None:
    events: list[Event] = []
    texts: dict[str, str] = {}
    for (call, _, _), outcome in outcomes:
        if (review := review_of(run, call.id)) and review.unfinished:
            detail = outcome.text[-200:].rpartition("\n")[2] if outcome.failed else ""
            events.append(Finished(review.approval.id, (0,), "failed" if outcome.failed else "done", detail))
        result = ToolResult(call.id, outcome.text, outcome.failed, outcome.images)
        events += (*outcome.events, ToolEnded(result, outcome.seen))
        texts |= outcome.texts
    await run.session.append(*events, texts=texts)


async def _outcome(run: RunContext, one: Invocation) -> ToolOutput:
    """Run a tool. Its failure goes back to the model, and never ends the turn."""
    try:
        return await _run_if_allowed(run, one)
    except (BatonError, OSError) as error:
        return ToolOutput(str(error), failed=True)
    except Exception as error:
        log.exception("the tool %s failed", one.call.name)
        return ToolOutput(f"The tool failed unexpectedly: {error!r}", failed=True)


async def _run_if_allowed(run: RunContext, one: Invocation) -> ToolOutput:
    """Get a verdict on the call, unless the log has one from before the turn was parked, and then run it."""
    call, _, arguments = one
    review, read_only = review_of(run, call.id), False
    if review is None:
        if (need := _need(run, one)) is None:
            return await _run_tool(run, one)
        if run.sees_draft and _is_on_real_folder(run, need.items[0]):
            from acp_server.agent.draft.commands import review_first

            await review_first(run, call.id)
            need = _need(run, one) or need
        need, ruling = await judge(run, [call.name], need)
        review, read_only = await propose(run, [call.id], need, ruling), ruling.read_only
    item = review.approval.items[0]
    on_real_folder = _is_on_real_folder(run, item)
    if on_real_folder and review.undecided:
        run.checkpointer.prepare()
    await run.session.until(lambda: review.decisions)
    decision = review.decisions[0]
    if decision.verdict != "accepted":
        return ToolOutput(f"Not run: {refusal(review, 0)}", failed=True)
    if on_real_folder and run.state.landings:
        from acp_server.agent.edits.unsaved import wait_for_saves

        await wait_for_saves(run, call.id)
    _check_unchanged(run, one, review)
    may_write = on_real_folder and not read_only

    async def work() -> ToolOutput:
        await run.session.append(Begun(review.approval.id, (0,)))
        return await _run_tool(run, one, decision.answer)

    if isinstance(item, plans.RunCommand) and not on_real_folder:
        from acp_server.agent.draft.commands import run_in_overlay
        from acp_server.tools.shell.analysis.purpose import checks_nothing

        is_check = not (getattr(arguments, "background", False) or checks_nothing(item.command))
        return await run_in_overlay(run, item.command, work, is_check=is_check)
    async with AsyncExitStack() as watching:
        if may_write:
            await watching.enter_async_context(run.checkpointer.covering())
        if may_write and (run.state.seen or run.state.landings):
            from acp_server.agent.edits.command_changes import following_command

            await watching.enter_async_context(following_command(run))
        return await work()


async def _run_tool(run: RunContext, one: Invocation, answer: str = "") -> ToolOutput:
    call, tool, arguments = one
    assert tool.run
    if tool.kind not in LOOKUP_KINDS:
        return await tool.run(run.context(call.id, answer), arguments)
    with run.engine.resources.get(UnaskedJobs).paused() as any_ran:
        review = review_of(run, call.id)
        if any_ran and (need := _need(run, one)) and (not review or need.items != review.approval.items):
            raise BatonError("Not run", "a link changed meanwhile, so the path now leads elsewhere")
        return await tool.run(run.context(call.id, answer), arguments)


def _is_on_real_folder(run: RunContext, item: plans.Item) -> bool:
    """Whether it is a command that works on the user's files, and not on a draft's overlay."""
    return isinstance(item, plans.RunCommand) and not (item.sandboxed and run.overlay)


def _need(run: RunContext, one: Invocation) -> Need | None:
    call, tool, arguments = one
    if tool.kind == "switch_mode" and run.state.mode != "plan":
        raise BatonError("Plan mode is not on, so there is nothing to approve; go ahead")
    refuse_masks(one)
    need = tool.need(run.context(call.id), arguments) if tool.need else None
    if need is None and tool_rule(run.state.role, call.name) == "ask":
        return Need("access", call.title, call.title, (plans.Use(call.name, call.arguments),))
    return need


def _check_unchanged(run: RunContext, one: Invocation, review: Review) -> None:
    """Check that an approval still fits, since a link or the mode may have changed during the review."""
    need = _need(run, one)
    if need and need.items != review.approval.items:
        raise BatonError("Not run: what it would do changed while it waited", next="call it again")
