"""Passing an unfinished turn from one process to another, its heir.

The holder gives every call a result, stores `TurnMoved("released")` and frees the lock. The turn is then kept
for the heir for as long as that follows it. If the holder is killed, a follower that saw the turn running
does that work itself. Nothing that had begun is begun again.
"""

from acp_server.agent.engine import Surface
from acp_server.agent.session.session import Session
from acp_server.store import followers

MOST_KILLS = 2  # that a turn survives in a row, since it may be what kills them


def promised_to(session: Session) -> str:
    """The id of the surface that is about to go on with the turn, if there is one."""
    moved = session.state.turn and session.state.turn.moved
    if moved and moved.heir and followers.is_following(session.store.home, session.id, moved.heir):
        return moved.heir
    return ""


def heir_of(session: Session, surface: Surface) -> str:
    """The surface that takes the turn over if this one lets go of it. A script's turn ends with its script."""
    turn = session.state.turn
    if turn is None or turn.cancel_asked or turn.prompt.unattended:
        return ""
    if (promised := promised_to(session)) or not surface.leaving:
        return promised
    return next((name for name in followers.of(session.store.home, session.id) if name != surface.id), "")


def is_followed(session: Session) -> bool:
    return bool(followers.of(session.store.home, session.id))


def kills_survived(session: Session) -> int:
    moved = session.state.turn and session.state.turn.moved
    return moved.kills if moved else 0


def takes_over_after_kill(session: Session, surface: Surface) -> bool:
    """Whether this surface goes on with the turn should its holder die. A background task waits to be continued."""
    turn = session.state.turn
    return bool(
        turn
        and turn.prompt.id == surface.followed
        and not (surface.leaving or turn.cancel_asked or turn.prompt.unattended)
        and not (turn.moved and turn.moved.to in ("queued", "background"))
        and kills_survived(session) < MOST_KILLS
    )


def why_it_died(session: Session) -> str:
    if (kills := kills_survived(session)) < MOST_KILLS:
        return "its process ended"
    return f"{kills + 1} processes in a row ended while they ran it"


def why_it_left(session: Session, surface: Surface) -> str:
    if surface.in_background:
        return "the background process was stopped"
    if session.state.turn and session.state.turn.prompt.origin == "chat":
        return "the gateway was stopped"
    return "its window was closed or left the session"
