"""What `/review` found, and the lines on which that now stands."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from acp_server.agent.door.sessions import changes
from acp_server.agent.engine import Engine
from acp_server.errors import BatonError
from acp_server.events import Finding, Reviewed
from acp_server.store import findings, log
from acp_server.workspace.diff import hunks

_GATHER_SECONDS = 0.2


class Pin(NamedTuple):
    finding: Finding
    text: str  # of the file, as the reviewer saw it
    in_draft: bool  # so its line may not be in the user's file yet

    def line_in(self, text: str) -> int | None:
        """The finding's line in this text, from 0; None once that line has been changed."""
        line, offset = self.finding.line - 1, 0
        for change in hunks.diff(self.text, text):
            if line < change.start:
                break
            if line < change.end:
                return change.start + offset if self.in_draft else None
            offset += len(change.new) - len(change.old)
        return line + offset


async def follow(engine: Engine, wanted: Callable[[str, str], bool]) -> AsyncIterator[list[Pin]]:
    """Yield the pinned findings whenever they change, for the reviews whose root and workspace are `wanted`."""
    known: list[findings.ReviewRow] = []
    async for _ in changes(engine):
        try:
            rows = [
                row for row in await engine.store.read(findings.standing) if wanted(row.root, row.workspace)
            ]
            if rows != known:
                yield [pin for row in rows for pin in await _pins(engine, row)]
                known = rows
        except BatonError:  # a session deleted meanwhile, or a store that its next user is told of
            pass
        await asyncio.sleep(_GATHER_SECONDS)


async def _pins(engine: Engine, row: findings.ReviewRow) -> list[Pin]:
    session = await engine.open(row.session)
    entries = await engine.store.read(log.history, row.session, first=row.seq, last=row.seq)
    found = (one for _, _, event in entries if isinstance(event, Reviewed) for one in event.findings)
    return [Pin(one, await session.text(one.text), bool(row.drafted)) for one in found]
