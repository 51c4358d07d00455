"""`session/prompt` and `session/cancel`."""

import asyncio
import os
from collections.abc import Sequence

from acp_server.acp import wire
from acp_server.acp.connection import Json
from acp_server.acp.open_session import OpenSession
from acp_server.acp.updates import chunk
from acp_server.agent.door import sessions
from acp_server.agent.door.commands import CommandResult
from acp_server.agent.door.views.ending import ending_of
from acp_server.events import Mode, Origin, Stop
from acp_server.messages import Block

_STOP_REASONS: dict[Stop, str] = {
    "completed": "end_turn",
    "output_limit": "max_tokens",
    "max_iterations": "max_turn_requests",
    "looping": "max_turn_requests",
    "budget": "max_turn_requests",
    "refusal": "refusal",
    "cancelled": "cancelled",
    "interrupted": "cancelled",
}


async def prompt(opened: OpenSession, params: wire.PromptParams) -> Json:
    task = asyncio.current_task()
    assert task
    opened.prompts.add(task)
    try:
        return await _prompt(opened, params)
    except asyncio.CancelledError:
        return {"stopReason": "cancelled"}
    finally:
        opened.prompts.discard(task)


async def cancel(opened: OpenSession) -> None:
    """Cancel this client's prompts, and the session's turn even if another surface began it."""
    turn = opened.session.state.turn
    is_own_turn = opened.session.running and turn and turn.prompt.id in opened.own_turns
    for task in opened.prompts:
        task.cancel()
    if not is_own_turn:
        await opened.handle.cancel()


async def _prompt(opened: OpenSession, params: wire.PromptParams) -> Json:
    session, handle, extras = opened.session, opened.handle, params.extras
    content = tuple(map(wire.block, params.prompt))
    if not extras.literal:
        outcome = await handle.interpret(content)
        if not outcome.prompt and content:
            return await _command_reply(opened, outcome)
        content = outcome.prompt
    if extras.environment is not None:
        handle.surface.environment = extras.environment
    if not os.path.isdir(session.state.root) and not (opened.client.panel or extras.unattended):
        await _offer_to_repin(opened)
    if extras.background:
        return await _start_in_background(opened, content, extras.mode or session.state.mode)
    if session.state.waiting and session.is_running():
        opened.ask_again()
    return await _run_turn(opened, content, params)


async def _offer_to_repin(opened: OpenSession) -> None:
    """The session's root is gone, so ask whether it should go on in the client's folder."""
    from acp_server.acp.permissions import agrees_to_repin

    session, folder = opened.session, opened.cwd
    if os.path.isdir(folder) and await agrees_to_repin(
        opened.client, opened.name, session.state.root, folder
    ):
        await sessions.repin(opened.engine, session, opened.handle.surface, folder)


async def _start_in_background(opened: OpenSession, content: Sequence[Block], mode: Mode) -> Json:
    from acp_server.agent.door.task_host import host_of

    host, surface = host_of(opened.engine), opened.handle.surface
    turn = await host.start(opened.session, surface, content, "script", plan_only=mode == "plan")
    return {"stopReason": "end_turn", "_meta": {"baton": {"turn": turn}}}


async def _run_turn(opened: OpenSession, content: Sequence[Block], params: wire.PromptParams) -> Json:
    session, handle, extras = opened.session, opened.handle, params.extras
    origin: Origin = "script" if extras.unattended else "local"
    request = handle.submit(
        content,
        origin=origin,
        prompt_id=extras.prompt_id,
        steer=extras.steer,
        wait=extras.wait,
        mode=extras.mode,
        unattended=extras.unattended,
    )
    report = None
    if extras.unattended:
        from acp_server.acp.turn_report import TurnReport

        report = TurnReport(opened, request.id)
    opened.own_turns.add(request.id)
    try:
        ended = await request.ended
    finally:
        opened.own_turns.discard(request.id)
        if report:
            report.close()
    if ended.stop == "error" and (ending := ending_of(ended)):  # of another's turn, which this prompt joined
        raise ending.as_error
    if (review := session.state.draft_review) and not review.kept and ended.stop != "cancelled":
        await opened.wait_for_answer(review)
    reply: Json = {"stopReason": _STOP_REASONS[ended.stop]}
    return reply | {"_meta": {"baton": report.at_end(ended)}} if report else reply


async def _command_reply(opened: OpenSession, outcome: CommandResult) -> Json:
    """Show what a slash command did, and return the reply to the prompt that held it."""
    reply: Json = {"stopReason": "end_turn"}
    if outcome.review:
        await opened.wait_for_answer(outcome.review)
        return reply
    if (target := outcome.switch_to) and opened.client.panel:
        opened.offered = target
        return reply | {"_meta": {"baton": {"switchTo": target.id, "root": target.state.root}}}
    if target and target is not opened.session:
        sessions.check_workspace(target, opened.cwd)
        await opened.switch(target)
    opened.update(chunk("agent_message_chunk", f"{outcome.text}\n") | {"messageId": os.urandom(6).hex()})
    return reply | {"_meta": {"baton": {"prefill": outcome.prefill}}} if outcome.prefill else reply
