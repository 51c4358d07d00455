"""The tools that a turn offers. Only draft mode adds one, so that requests stay cacheable across the others."""

import re
from typing import Any

from acp_server.agent.approvals.policy import tool_rule
from acp_server.agent.tools import delegate, research, search_sessions
from acp_server.agent.turn.run_context import RunContext
from acp_server.tools import (
    apply_patch,
    ask_user,
    delete_file,
    edit_file,
    glob,
    grep,
    move_file,
    plan_tools,
    read_file,
    remember,
    web_fetch,
    write_file,
)
from acp_server.tools.languages import lookup, rename_symbol
from acp_server.tools.shell import jobs, run_command
from acp_server.tools.tool import Tool

_BUILT_IN: tuple[Tool[Any], ...] = (
    *(read_file.TOOL, grep.TOOL, glob.TOOL),
    *(edit_file.TOOL, write_file.TOOL, delete_file.TOOL, move_file.TOOL),
    *(lookup.TOOL, rename_symbol.TOOL),
    *(run_command.TOOL, jobs.TOOL, web_fetch.TOOL),
    *(plan_tools.UPDATE, plan_tools.PROPOSE, ask_user.TOOL, remember.TOOL),
)
BUILT_IN_SPECS = (*(tool.spec for tool in _BUILT_IN), search_sessions.SPEC, research.SPEC)
NAMES = tuple(spec.name for spec in (*BUILT_IN_SPECS, delegate.SPEC))
_PATCHING_MODELS = r"(?i)\b(?:gpt-(?:4\.1|[5-9]|oss)|codex)"  # those that OpenAI trained on `apply_patch`
_PATCH_REPLACES = frozenset((edit_file.TOOL.spec.name, write_file.TOOL.spec.name))


async def tools_for(run: RunContext) -> dict[str, Tool[Any]]:
    tools = [*_BUILT_IN, search_sessions.tool(run), research.tool(run, NAMES), *run.surface.tools]
    if run.state.turn_mode == "draft":
        tools.append(delegate.tool(run))
    role = run.state.role

    def offered(name: str) -> bool:
        some_commands = name == "shell" and role and any(rule != "deny" for _, rule in role.commands)
        return tool_rule(role, name) != "deny" or bool(some_commands)

    found = {tool.spec.name: tool for tool in tools if offered(tool.spec.name)}
    if not run.state.is_subagent and (run.settings.mcp or run.surface.mcp):
        from acp_server.agent.tools.mcp_tools import mcp_tools

        found |= {tool.spec.name: tool for tool in await mcp_tools(run, offered)}
    if (
        run.state.model
        and re.search(_PATCHING_MODELS, run.state.model.name)
        and found.keys() >= _PATCH_REPLACES
    ):
        kept = {name: tool for name, tool in found.items() if name not in _PATCH_REPLACES}
        return kept | {apply_patch.TOOL.spec.name: apply_patch.TOOL}
    return found
