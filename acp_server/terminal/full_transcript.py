"""The whole session, with nothing cut short, for the user's pager."""

from acp_server.agent.door.core import Engine, Session
from acp_server.terminal.page import Page
from acp_server.terminal.transcript import Transcript


async def full_transcript(engine: Engine, session: Session) -> str:
    page = Page()
    transcript = Transcript(session, page, engine.process, full=True)
    for event in await session.history():
        await transcript.take(event)
    page.add(transcript.live())
    return page.take()
