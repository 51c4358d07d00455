"""Going through changes that were already applied: their undo, put to the user hunk by hunk."""

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.turn.runner import close_abandoned
from acp_server.agent.undo import offer
from acp_server.errors import BatonError
from acp_server.plans import Undo


async def begin(engine: Engine, session: Session, surface: Surface, which: str) -> Review | str:
    """`which` is `all`, a turn's id, or empty for the last turn that changed files. A text says why not."""
    async with between_turns(engine, session, surface, "go through the changes") as run:
        if run.state.turn and run.state.waiting:
            raise BatonError("Cannot go through the changes now", "an approval is waiting", "answer it first")
        if run.state.draft.files:
            return "The latest changes are in the draft, which has its own review."
        await close_abandoned(run, "the user went through the changes")
        done = (await offer.read_history(run)).done
        entries = (
            done if which == "all" else [one for one in done if which in one.turns] if which else done[-1:]
        )
        if not entries:
            return "No changes."
        turns = tuple(turn for entry in entries for turn in entry.turns)
        return await offer.propose(run, entries, Undo(turns, walk=True))
