"""The turn loop: ask the model, run its calls, and again until it is done."""

import sys

from msgspec.structs import replace

from acp_server.agent.context.orientation import Orientation
from acp_server.agent.context.size import served_window
from acp_server.agent.context.spending import over_budget, priced
from acp_server.agent.turn.arguments import labelled
from acp_server.agent.turn.asking import ask_within_context
from acp_server.agent.turn.loop_detection import Repeats
from acp_server.agent.turn.non_answers import remind
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.turn.tool_calls import run_calls
from acp_server.agent.turn.toolset import tools_for
from acp_server.events import Notice, Replied, Steered, Stop
from acp_server.models.providers import may_prompt, require_owner
from acp_server.models.request import Completion


async def work(run: RunContext, orientation: Orientation | None = None) -> Stop:
    """Run steps until the model has answered or a limit is reached. A resumed turn begins with its open calls."""
    await _prepare(run)
    session, repeats = run.session, Repeats()
    reminders = times_sent_back = 0
    while True:
        had_calls = bool(run.turn.open_calls)
        await run_calls(run)
        if run.surface.is_done and run.surface.is_done():
            return "completed"
        if had_calls and not _steers(run) and await repeats.must_stop(session):
            return "looping"
        if stop := await _limit_reached(run):
            return stop

        if orientation:
            await orientation.tell()
        if steers := _steers(run):
            await session.append(*steers)
            repeats.forget()
        completion = await _next_reply(run)

        if await remind(session, completion, reminders):
            reminders += 1
            continue
        reminders = 0
        if completion.stop != "refusal" and (completion.reply.calls or _steers(run)):
            continue
        if completion.stop != "completed" or not await _hook_sends_back(run, times_sent_back):
            return completion.stop
        times_sent_back += 1


async def _prepare(run: RunContext) -> None:
    state = run.state
    require_owner(run.turn.prompt.origin, state.model)
    run.tools = await tools_for(run)
    if state.model:
        await run.engine.models.fetch_key(run.settings, state.model)
    if state.turn_mode in ("auto", "draft") and sys.platform != "win32":
        from acp_server.tools.sandbox.guarded_files import GuardedFiles

        # The sandbox needs to know which files to protect. They are searched for while the model thinks.
        run.engine.resources.get(GuardedFiles).look_ahead((state.cwd, *state.directories))
    if state.is_drafting:
        await run.draft.begin_turn()


async def _limit_reached(run: RunContext) -> Stop | None:
    """Tell the user if the turn has used up its steps or its budget."""
    most_steps = run.surface.most_steps or run.settings.agent.max_steps
    if run.turn.steps >= most_steps:
        text = f"Stopped at the limit of {most_steps} steps. Prompt again to go on."
        await run.session.append(Notice(text, "warning"))
        return "max_iterations"
    if notice := over_budget(run):
        await run.session.append(notice)
        return "budget"
    return None


async def _next_reply(run: RunContext) -> Completion:
    """Ask the model and store its reply, whose calls then are the turn's open calls."""
    with run.checkpointer.while_the_model_thinks():
        completion = await ask_within_context(run)
    reply = replace(completion.reply, calls=labelled(run, completion.reply.calls))
    usage = await priced(run, completion.usage)
    window = await served_window(run) or completion.window
    await run.session.append(Replied(reply, usage, window))
    return completion


async def _hook_sends_back(run: RunContext, times_before: int) -> bool:
    """Whether one of the user's `turn_end` hooks has told the model to go on working."""
    if run.state.is_subagent or not run.settings.hooks.turn_end:
        return False
    from acp_server.agent.hooks.points import sends_back

    return await sends_back(run, times_before)


def _steers(run: RunContext) -> list[Steered]:
    if run.turn.prompt.unattended:  # a script's answers are for its own prompt, so others queue
        return []
    steers = (queued.prompt for queued in run.state.queue.values() if queued.steer)
    return [Steered(prompt) for prompt in steers if may_prompt(prompt.origin, run.state.model)]
