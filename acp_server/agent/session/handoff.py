"""Asking the gateway to move a session to a platform's home chat, and waiting for the outcome."""

import time

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import root_checks
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.session.session import Session
from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.settings import TOKEN_VARIABLES
from acp_server.store.gateway import handoffs, routes

TAKE_SECONDS = 60
TRANSFER_SECONDS = 15 * 60
REMIND_SECONDS = 10
_HINT_SECONDS = 2
_CHECK_SECONDS = 0.25  # a gateway that dies rings no doorbell


async def hand_off(engine: Engine, session: Session, surface: Surface, platform: str) -> None:
    """If this raises or is cancelled before the gateway has finished, the session stays where it was."""
    await _check(engine, session, platform)
    async with between_turns(engine, session, surface, "hand off"):
        if session.state.turn:
            raise BatonError("Cannot hand off now", "a turn is unfinished", "answer or cancel it first")
        number = await engine.store.write(handoffs.ask, session.id, platform, engine.process)
        try:
            reason, advice = await _wait(engine, session, number)
        finally:
            last = await uninterrupted(engine.store.write(handoffs.remove, number))
    if last and last.state == "failed":
        reason, advice = last.reason, last.advice
    if not (last and last.state == "done"):
        raise BatonError(f"The handoff to {platform} failed, and the session stays here", reason, advice)


async def _check(engine: Engine, session: Session, platform: str) -> None:
    if platform not in TOKEN_VARIABLES:
        summary = f"No platform {platform!r}" if platform else "/handoff needs a platform"
        raise BatonError(summary, f"the platforms are {', '.join(TOKEN_VARIABLES)}", "name one", "usage")
    if getattr(engine.settings().gateway, platform) is None:
        advice = f"add [gateway.{platform}], run `baton gateway start`, and send /sethome in a chat there"
        raise BatonError(f"{platform} is not set up", "config.toml does not name it", advice)
    if await engine.store.read(routes.home, platform) is None:
        advice = f"send /sethome to the bot in the {platform} chat that should get it"
        raise BatonError(f"{platform} has no home channel", "the session has nowhere to go", advice)
    if not session.stored:
        raise BatonError("Nothing to hand off", "the session has no prompt yet", "send a prompt first")
    root_checks.check_root(session)


async def _wait(engine: Engine, session: Session, number: int) -> tuple[str, str]:
    """Wait for the gateway's outcome. On giving up, return why, and what the user can do."""
    bell = engine.store.doorbell
    bell.listen()
    began, taken, remind_at = time.monotonic(), False, _HINT_SECONDS
    while True:
        seen = bell.written.count
        request = await engine.store.read(handoffs.get, number)
        if request is None or request.state in ("done", "failed"):
            return "the request is gone", "try again"
        if request.state == "taken" and not taken:
            began, taken, remind_at = time.monotonic(), True, REMIND_SECONDS
        waited = time.monotonic() - began
        if taken and not bell.is_alive(request.taker):
            return "the gateway ended during the transfer", "run `baton gateway start`, and try again"
        if taken and waited > TRANSFER_SECONDS:
            return f"it did not finish in {TRANSFER_SECONDS // 60} minutes", "see `baton gateway status`"
        if not taken and waited > TAKE_SECONDS:
            return f"no gateway took it within {TAKE_SECONDS} s", "run `baton gateway start`, and try again"
        if waited >= remind_at:
            hint = f"Waiting up to {TAKE_SECONDS} s for a gateway. `baton gateway start` starts one."
            session.stream(Notice("Still transferring…" if taken else hint))
            remind_at += REMIND_SECONDS if taken else TAKE_SECONDS
        await bell.written.wait(_CHECK_SECONDS, seen)
