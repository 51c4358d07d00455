"""Tools that are too many to describe in every request. The model looks one up, and then calls it by name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from acp_server.messages import ToolSpec
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe

LARGEST_OFFER = 16_000  # bytes of MCP tools' descriptions in one request
MOST_FOUND = 5


class Search(msgspec.Struct):
    """Find tools by keywords or name, and get their arguments, for mcp_call. An empty query lists all names."""

    query: str = ""


_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "arguments": {"type": "string", "description": "A JSON object"},
    },
    "required": ["name"],
}
# It never runs: a call to it becomes a call to the tool that it names, under that tool's rules and grants.
CALL: Tool[Any] = Tool(
    ToolSpec("mcp_call", "Call a tool that mcp_search found.", _CALL_SCHEMA), dict, "other", str
)


def split(servers: Mapping[str, Sequence[Tool[Any]]]) -> tuple[list[Tool[Any]], dict[str, Tool[Any]]]:
    """The tools to offer, and those on demand. The smallest servers keep their place in the request."""
    sizes = {name: len(msgspec.json.encode([tool.spec for tool in tools])) for name, tools in servers.items()}
    room, held_back = LARGEST_OFFER, list[str]()
    for name in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[name]) < 0:
            held_back.append(name)
    offered = [tool for name, tools in servers.items() if name not in held_back for tool in tools]
    on_demand = {tool.spec.name: tool for name in held_back for tool in servers[name]}
    return [*offered, _search_tool(held_back, on_demand), CALL] if on_demand else offered, on_demand


def _search_tool(servers: Sequence[str], tools: Mapping[str, Tool[Any]]) -> Tool[Any]:
    async def run(_: ToolContext, arguments: Search) -> ToolOutput:
        specs = _matching(arguments.query, [tool.spec for tool in tools.values()])
        rows = [msgspec.json.encode(spec).decode() for spec in specs[:MOST_FOUND]]
        others = [spec.name for spec in specs[MOST_FOUND:]][:40] if specs else list(tools)
        rows += [f"{'Also' if specs else 'The tools'}: {', '.join(others)}"] if others else []
        return ToolOutput("\n".join(rows)[:LONGEST_RESULT])

    spec = describe("mcp_search", Search)
    spec = msgspec.structs.replace(spec, description=f"{spec.description} For: {', '.join(servers)}.")
    return Tool(spec, Search, "think", lambda given: f"Find tools: {given.query}", run, parallel=True)


def _matching(query: str, specs: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The tools that match, the best first.

    A rare word counts for more than a common one, and one in a name for most.
    """
    if named := [spec for spec in specs if spec.name in re.findall(r"[\w-]+", query)]:
        return named
    scores = Counter[int]()
    for word in {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", query.lower())}:
        hits = {
            number: 3 if word in spec.name.lower() else 1
            for number, spec in enumerate(specs)
            if word in f"{spec.name} {spec.description}".lower()
        }
        scores.update({number: weight * len(specs) // len(hits) for number, weight in hits.items()})
    return [specs[number] for number, _ in scores.most_common()]
