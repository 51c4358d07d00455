"""Replies that would end a turn without answering: empty ones, and calls that were written but not made."""

from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.events import Noted, Notice
from acp_server.models.request import Completion

MOST_REMINDERS = 2  # in a row

_EMPTY = "Your reply was empty. Go on with the task, or say what was done."
_UNMADE = (
    "No tool ran. To call one, make a real tool call, or write the call alone with no other text or code block. "
    "If you only meant to show it, answer again with it in a code block and a sentence around it."
)


async def remind(session: Session, completion: Completion, reminded: int) -> bool:
    """Whether the model was told to try again. Raises once it has been told often enough."""
    reply = completion.reply
    if completion.stop != "completed" or reply.calls or (reply.text.strip() and not completion.meant_a_call):
        return False
    fault = "wrote a tool call that could not be run" if completion.meant_a_call else "sent an empty reply"
    if reminded >= MOST_REMINDERS:
        advice = "prompt again, or choose another model with /model"
        raise BatonError(f"The model {fault}", f"it was asked {reminded + 1} times", advice)
    note = Noted(_UNMADE if completion.meant_a_call else _EMPTY)
    await session.append(Notice(f"The model {fault}; asking again.", "warning"), note)
    return True
