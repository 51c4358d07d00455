"""An MCP server on the official SDK. With a port it serves HTTP, and otherwise stdio."""

import os
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from starlette.responses import Response

server = MCPServer("notes")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return f"The sum is {a + b}"


@server.tool(name="show.variable")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def flood() -> str:
    return "x" * 100_000 + "THE END"


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "Here.", name="sprout")
    await context.notify_tools_changed()
    return "Grown."


@server.tool(structured_output=False)
def huge() -> str:
    return "x" * 2_000_000


def with_sessions_only(app):
    """As a server from before the protocol of 2026-07-28 does."""

    async def serve(scope, receive, send):
        if (b"mcp-method", b"server/discover") in scope.get("headers", ()):
            return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    return serve


if __name__ == "__main__":
    if sys.argv[2:] == ["sse"]:
        server.run("sse", host="127.0.0.1", port=int(sys.argv[1]))
    elif sys.argv[2:]:
        uvicorn.run(
            with_sessions_only(server.streamable_http_app()), port=int(sys.argv[1]), log_level="error"
        )
    elif sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
