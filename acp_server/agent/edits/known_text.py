"""What the model knows of a file once its own command has changed it, so that its next edit starts from that."""

from acp_server.agent.session.session import Session
from acp_server.events import Seen
from acp_server.text import Texts
from acp_server.workspace.diff import hunks


def carried(old: str | None, new: str, known: str) -> str:
    """`known` with a command's change from `old` to `new`, and still without what the user typed before."""
    return new if old is None else hunks.carry_over(old, new, known)[0]


async def seen_after_command(
    session: Session, seen: Seen, old: str | None, new: str, texts: Texts, *, isolated: bool
) -> Seen:
    """An `isolated` command ran on an overlay, where nobody else writes.

    Elsewhere, a save from an editor that Baton does not know looks just like the command's work, so writing over
    all of the file then takes a question, or another read.
    """
    text = carried(old, new, await session.text(seen.digest))
    return Seen(seen.path, texts.keep(text), whole=seen.whole and isolated)
