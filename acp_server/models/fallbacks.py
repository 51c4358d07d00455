"""Asking for less when a provider refuses a request: a shorter reply, another effort, or one feature fewer."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from acp_server.messages import ToolSpec
from acp_server.models.catalog import Feature
from acp_server.models.failures import Refused
from acp_server.models.history import History
from acp_server.settings import Effort
from acp_server.text import shorten

MOST_TOOLS = 128  # OpenAI's limit on Chat Completions; built-in tools come first, so they stay
LEAST_OUTPUT = 1024  # a reply with fewer tokens could hardly hold an edit

_NEAREST_EFFORT: dict[Effort, Effort] = {"off": "low", "max": "xhigh", "xhigh": "high"}
_FEATURE_NAMES = {
    "images": "images",
    "effort": "the reasoning settings",
    "many_tools": f"the tools after the {MOST_TOOLS}th",
}


class Fallbacks:
    """What was given up for one request."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self._tool_names = [tool.name for tool in tools]
        self.told: dict[str, str] = {}  # for the user, once the request has succeeded
        self._given_up: list[Feature] = []
        self._cuts = 0

    def reduced(self, history: History, error: Refused) -> History | None:
        """The conversation as it should be sent next, unless nothing is left to try."""
        target = history.target
        if error.most_output is not None:
            self._cuts += 1
            if error.most_output < LEAST_OUTPUT or self._cuts > 3:
                return None
            self.told["output"] = f"allows only {error.most_output:,} tokens of output: {error.reason}"
            return history.aimed_at(replace(target, max_output=error.most_output))
        feature = next(
            (each for each in error.features if each not in (*self._given_up, *target.without)), None
        )
        if feature is None:
            return self._loosened(history, error) if "full_schemas" in error.features else None
        if feature == "effort" and (nearest := _NEAREST_EFFORT.get(target.effort)):
            self.told[feature] = f"does not take that effort, so it works at `{nearest}`."
            return history.aimed_at(replace(target, effort=nearest))
        self._given_up.append(feature)
        if name := _FEATURE_NAMES.get(feature):
            self.told[feature] = f"refused {name}, so they are left out."
        return history.without(feature)

    def _loosened(self, history: History, error: Refused) -> History | None:
        """Even a plain schema was refused. Give up that of the MCP tool which is named, or else those of all."""
        names, target = self._tool_names, history.target
        suspects = {name for name in names if name.startswith("mcp__")} - target.loose_tools
        places = re.findall(r"(?:tools|declarations)\W{1,2}(\d{1,4})", error.reason)
        named = {
            *re.findall(r"[\w-]+", error.reason),
            *(names[n] for n in map(int, places) if n < len(names)),
        }
        if not suspects:
            return None
        loose = target.loose_tools | (suspects & named or suspects)
        listed = shorten(", ".join(sorted(loose)), 200)
        self.told["schemas"] = f"refused the schema of {listed}, so it is described in words: {error.reason}"
        return history.aimed_at(replace(target, loose_tools=loose))
