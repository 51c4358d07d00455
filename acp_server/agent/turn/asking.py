"""Getting one reply from the model, despite a full context, a retired model or a broken stream."""

from collections.abc import Callable

from msgspec.structs import replace

from acp_server.agent.context.making_room import make_room, window_after
from acp_server.agent.context.size import estimate
from acp_server.agent.turn.current_models import replace_missing
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Noted, Notice, Replied, Said, Thought
from acp_server.messages import Reply
from acp_server.models.request import Completion, NoSuchModel, OnDelta, Request, StreamBroken

_MOST_REFUSALS = 3  # for length, in one step
_GO_ON = "A network fault cut your reply off. Go on from exactly where it stopped, repeating nothing."


async def ask_within_context(run: RunContext) -> Completion:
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
            if retries == 0:
                raise
            retries -= 1
            session.flush()
            part = Reply("".join(state.said), "".join(state.thought))
            shown += part.text
            notice = Notice(f"{error.summary}; trying again.", "warning")
            await session.append(Replied(part), notice, *([Noted(_GO_ON)] if part.text else []))
            continue
        if shown:
            release()
            session.flush()
            text, reply = "".join(state.said), completion.reply
            if text != reply.text:  # a repeat was dropped, so the provider's signatures no longer fit
                return replace(completion, reply=Reply(text, reply.thought, reply.calls))
        return completion


def _without_repeat(shown: str, show: OnDelta) -> tuple[OnDelta, Callable[[], None]]:
    """Wrap `show`, to hold text back for as long as it could be a repeat of `shown`.

    Also returns a function that shows what is still held when the reply ends.
    """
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
