"""A stdio MCP server of one era. An old one exits on a request before `initialize`; a new one has no such method."""

import json
import sys

EITHER = {
    "type": "object",
    "$defs": {"ByName": {"properties": {"name": {"type": "string"}, "tags": {"type": "array"}}}},
    "oneOf": [{"$ref": "#/$defs/ByName"}, {"properties": {"id": {"type": "integer"}}, "required": ["id"]}],
}
TOOLS = {"tools": [{"name": "find", "inputSchema": EITHER}]}
OFFER = {"capabilities": {"tools": {}}, "serverInfo": {"name": "strict", "version": "1"}}
NEW = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
ERAS = {
    "old": {"initialize": OFFER | {"protocolVersion": "2025-06-18"}, "tools/list": TOOLS},
    "new": {
        "server/discover": OFFER | NEW | {"supportedVersions": ["2026-07-28"]},
        "tools/list": TOOLS | NEW,
    },
}

if __name__ == "__main__":
    era = sys.argv[1]
    for number, message in enumerate(map(json.loads, sys.stdin)):
        if era == "old" and number == 0 and message["method"] != "initialize":
            sys.exit("expected initialize")
        if "id" in message:
            result = ERAS[era].get(message["method"])
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
