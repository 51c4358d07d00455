"""Telling the model that what it just wrote no longer parses."""

import asyncio

from acp_server.agent.edits import applying
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.plans import Create, file_of
from acp_server.tools.editing.syntax import is_checked, new_faults


async def syntax_note(session: Session, review: Review, number: int) -> str:
    """A note on new syntax errors in this item's file, once it was written.

    What the user typed meanwhile is left out.
    """
    item = review.approval.items[number]
    if not is_checked(path := file_of(item)):
        return ""
    if isinstance(item, Create):
        before, after = "", item.text
    else:
        before = await session.text(next(iter(applying.landed(review, path).values())).base)
        after, _ = applying.after_landed(review, path, before)
    faults = await asyncio.to_thread(new_faults, path, before, after)
    return "".join(f"\nNew syntax error at line {fault.line}: {fault.message}" for fault in faults)
