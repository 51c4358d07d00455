"""The turn loop: ask the model, run its calls, and again until it is done."""

import sys
from collections.abc import Callable

from msgspec.structs import replace

from acp_server.agent.context.making_room import make_room, window_after
from acp_server.agent.context.orientation import Orientation
from acp_server.agent.context.size import estimate, served_window
from acp_server.agent.context.spending import over_budget, priced
from acp_server.agent.turn.arguments import labelled
from acp_server.agent.turn.current_models import replace_missing
from acp_server.agent.turn.loop_detection import Repeats
from acp_server.agent.turn.non_answers import remind
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.turn.tool_calls import run_calls
from acp_server.agent.turn.toolset import tools_for
from acp_server.errors import BatonError
from acp_server.events import Noted, Notice, Replied, Said, Steered, Stop, Thought
from acp_server.messages import Reply
from acp_server.models.providers import may_prompt, require_owner
from acp_server.models.request import Completion, NoSuchModel, OnDelta, Request, StreamBroken

_MOST_REFUSALS = 3  # for length, in one step
_GO_ON = "A network fault cut your reply off. Go on from exactly where it stopped, repeating nothing."


async def work(run: RunContext, orientation: Orientation | None = None) -> Stop:
    require_owner(run.turn.prompt.origin, run.state.model)
    run.tools = await tools_for(run)
    if run.state.model:
        await run.engine.models.fetch_key(run.settings, run.state.model)
    session, state, reminded = run.session, run.state, 0
    if state.turn_mode in ("auto", "draft") and sys.platform != "win32":
        from acp_server.tools.sandbox.guarded_files import GuardedFiles

        run.engine.resources.get(GuardedFiles).look_ahead((state.cwd, *state.directories))
    repeats, returns = Repeats(), 0
    while True:
        had_calls = bool(run.turn.open_calls)
        await run_calls(run)
        if run.surface.is_done and run.surface.is_done():
            return "completed"
        if had_calls and not _steers(run) and await repeats.must_stop(session):
            return "looping"
        if run.turn.steps >= (limit := run.surface.most_steps or run.settings.agent.max_steps):
            await session.append(
                Notice(f"Stopped at the limit of {limit} steps. Prompt again to go on.", "warning")
            )
            return "max_iterations"
        if notice := over_budget(run):
            await session.append(notice)
            return "budget"
        if orientation:
            await orientation.tell()
        if steers := _steers(run):
            await session.append(*steers)
            repeats.forget()
        with run.checkpointer.while_the_model_thinks():
            completion = await _ask_within_context(run)
        reply = replace(completion.reply, calls=labelled(run, completion.reply.calls))
        usage, window = await priced(run, completion.usage), await served_window(run) or completion.window
        await session.append(Replied(reply, usage, window))
        reminded = reminded + 1 if await remind(session, completion, reminded) else 0
        if reminded:
            continue
        if completion.stop == "refusal" or not (reply.calls or (state.queue and _steers(run))):
            if completion.stop != "completed" or state.is_subagent or not run.settings.hooks.turn_end:
                return completion.stop
            from acp_server.agent.hooks.points import sends_back

            if not await sends_back(run, returns):
                return completion.stop
            returns += 1


def _steers(run: RunContext) -> list[Steered]:
    if run.turn.prompt.unattended:  # a script's answers are for its own prompt, so others queue
        return []
    steers = (queued.prompt for queued in run.state.queue.values() if queued.steer)
    return [Steered(prompt) for prompt in steers if may_prompt(prompt.origin, run.state.model)]


async def _ask_within_context(run: RunContext) -> Completion:
    await make_room(run)
    for _ in range(_MOST_REFUSALS):
        try:
            return await _ask(run)
        except NoSuchModel as error:
            await replace_missing(run, error)
        except BatonError as error:
            if not (window := window_after(run, error)):
                raise
            before = estimate(run.state.messages)
            await make_room(run, window)
            if estimate(run.state.messages) >= before:
                raise
    return await _ask(run)


async def _ask(run: RunContext) -> Completion:
    """Text that was shown cannot be taken back, so a reply that breaks off is continued, not started over."""
    session, state = run.session, run.state
    assert state.model and state.instructed
    specs = [tool.spec for tool in run.tools.values()]
    shown, retries = "", run.settings.network.retries
    while True:
        request = Request(state.instructed.system, state.messages, specs, session.id, session.memo)
        on_delta, release = _without_repeat(shown, session.stream)
        try:
            completion = await run.engine.models.ask(run.settings, state.model, request, on_delta)
        except StreamBroken as error:
            if (retries := retries - 1) < 0:
                raise
            session.flush()
            part = Reply("".join(state.said), "".join(state.thought))
            shown += part.text
            notice = Notice(f"{error.summary}; trying again.", "warning")
            await session.append(Replied(part), notice, *([Noted(_GO_ON)] if part.text else []))
            continue
        if shown:
            release()
            session.flush()
            if (text := "".join(state.said)) != completion.reply.text:  # its signatures were for the whole
                return replace(
                    completion, reply=Reply(text, completion.reply.thought, completion.reply.calls)
                )
        return completion


def _without_repeat(shown: str, show: OnDelta) -> tuple[OnDelta, Callable[[], None]]:
    """Holds text back for as long as it could be a repeat of `shown`."""
    held: str | None = ""

    def release() -> None:
        nonlocal held
        if held and (new := held.removeprefix(shown)):
            show(Said(new))
        held = None

    def on_delta(delta: Said | Thought | Notice) -> None:
        nonlocal held
        if held is None or not isinstance(delta, Said):
            return show(delta)
        held += delta.text
        return None if shown.startswith(held) else release()

    return on_delta if shown else show, release
