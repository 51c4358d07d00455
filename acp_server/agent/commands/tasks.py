"""/background."""

from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.tasks import starting
from acp_server.errors import BatonError
from acp_server.messages import Text


async def background(call: CommandCall) -> CommandResult:
    engine, session, surface = call.engine, call.session, call.surface
    if call.argument:
        name = await starting.start_beside(engine, session, surface, (Text(call.argument), *call.attached))
        return CommandResult(
            f"Started `{name}` in the background. `baton tasks` shows how it is going.", task=name
        )
    if not session.state.turn:
        advice = "say what to do, as in `/background fix the failing test`"
        raise BatonError("Nothing to send to the background", "no turn is running", advice, "usage")
    await starting.go_on(engine, session, surface)
    return CommandResult("This turn goes on in the background, and you can close this window.")
