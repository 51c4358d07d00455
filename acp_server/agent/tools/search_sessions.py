"""The tool that searches this workspace's earlier sessions."""

import time

from msgspec import Struct

from acp_server.agent.turn.run_context import RunContext
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe


class SearchSessions(Struct):
    """Search what was said in this workspace's earlier sessions, by keywords."""

    query: str


SPEC = describe("search_sessions", SearchSessions)


def tool(run: RunContext) -> Tool[SearchSessions]:
    async def search_sessions(_: ToolContext, arguments: SearchSessions) -> ToolOutput:
        from acp_server.store.search import search

        hits = await search(run.engine.store, arguments.query, workspace=run.state.workspace, limit=11)
        rows = [
            f"{time.strftime('%Y-%m-%d', time.localtime(row.updated_at))} {row.title or row.preview}\n{excerpt}"
            for row, excerpt in hits
            if row.id != run.session.id or row.latest_id != row.id  # its own past counts once it is compacted
        ]
        return ToolOutput("\n\n".join(rows) or "No earlier session matches.")

    return Tool(
        SPEC,
        SearchSessions,
        "search",
        title=lambda arguments: f"Search sessions for {arguments.query}",
        run=search_sessions,
        parallel=True,
    )
