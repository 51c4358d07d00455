"""Which background tasks report to which chat, and what each chat has been told of them."""

import sqlite3
from collections.abc import Mapping, Sequence

from acp_server.agent.engine import Engine
from acp_server.store.gateway import mail, routes, task_reports
from acp_server.store.gateway.mail import Post
from acp_server.store.gateway.task_reports import Report as Report


async def of(engine: Engine, platform: str) -> list[Report]:
    return await engine.store.read(task_reports.of, platform)


async def is_in_a_chat(engine: Engine, session_id: str) -> bool:
    """Whether a chat has taken the session up as its own, and so hears all of it."""
    return await engine.store.read(routes.chat_of, session_id) is not None


async def advance(
    engine: Engine,
    report: Report,
    posts: Sequence[Post],
    outcomes: Mapping[str, str],
    *,
    is_last: bool = False,
) -> None:
    """Store the posts together with how far they go, so that none is lost or doubled."""

    def write(db: sqlite3.Connection) -> None:
        mail.add(db, report.chat, posts, report.session)
        for approval, outcome in outcomes.items():
            mail.settle(db, report.session, approval, outcome)
        (task_reports.remove if is_last else task_reports.save)(db, report)

    await engine.store.write(write)
