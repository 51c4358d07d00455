"""Asking what is to become of a running turn when the user leaves."""

from acp_server.errors import BatonError
from acp_server.terminal import picker, styles
from acp_server.terminal.controller import Controller

_CHOICES = (
    picker.Choice("stop", "Stop it", "the session is kept"),
    picker.Choice("background", "Go on in the background", "in a draft; see `baton tasks`"),
)


async def may_leave(conversation: Controller) -> bool:
    """False if the user would rather stay, or must first read why the turn cannot be moved."""
    if not conversation.handle.would_interrupt:
        return True
    choice = await picker.pick("A turn is running", _CHOICES)
    if choice == "background" and conversation.session.state.turn:
        from acp_server.agent.door.tasks import go_on

        following, width = conversation.following, conversation.page.width
        try:
            await go_on(conversation.engine, conversation.session, conversation.handle.surface)
        except BatonError as error:
            following.say(styles.failure(error, width))
            return False
        following.say(styles.notice("It goes on in the background. See `baton tasks`.", width))
    return choice is not None
