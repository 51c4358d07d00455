"""An MCP server, written by hand, with two hundred tools and the mistakes that real ones make."""

import json
import sys

TOOLS = [
    {"name": "bare"},
    {"description": "It has no name"},
    {"name": "loose", "description": None, "inputSchema": {"properties": {"a": True}, "required": True}},
    {"name": "refund", "description": "Pay a customer back", "inputSchema": {"properties": {"cents": {}}}},
    *({"name": f"report_{n}", "description": "Figures for a customer. " * 10} for n in range(200)),
]
TOOLS[3]["outputSchema"] = {"type": "object", "required": ["never_sent"]}
CONTENT = [
    {"type": "text", "text": "Paid."},
    {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"},
    {"type": "resource_link", "uri": "till://7", "name": "Receipt"},
    {"type": "table", "rows": ["a kind of its own"]},
]

for line in sys.stdin:
    request = json.loads(line)
    match request["method"]:
        case "initialize":
            about = {
                "capabilities": {"tools": {}, "prompts": {}},
                "serverInfo": {"name": "till", "version": "1"},
            }
            reply = {"result": about | {"protocolVersion": "2025-06-18"}}
        case "tools/list":
            reply = {"result": {"tools": TOOLS}}
        case "tools/call":
            reply = {"result": {"content": CONTENT, "structuredContent": request["params"]["arguments"]}}
        case _:
            reply = {"error": {"code": -32603, "message": "Broken"}}
    if "id" in request:
        print(json.dumps(reply | {"jsonrpc": "2.0", "id": request["id"]}), flush=True)
