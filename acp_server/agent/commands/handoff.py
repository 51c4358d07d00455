"""/handoff."""

from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.session.handoff import hand_off


async def handoff(call: CommandCall) -> CommandResult:
    platform = call.argument.lower()
    await hand_off(call.engine, call.session, call.surface, platform)
    return CommandResult(
        f"Handed off to {platform}. A prompt from a terminal or an editor takes the session back."
    )
