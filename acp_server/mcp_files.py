"""The MCP servers that a project lists for other agents, in files such as `.mcp.json`."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from acp_server.errors import BatonError
from acp_server.settings import McpServer

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_VARIABLE = r"\$\{([^{}]*?)(?::-((?:[^{}]|\{[^{}]*\})*))?\}"
_TRANSPORTS = ("stdio", "local", "http", "streamablehttp", "remote", "sse")


def servers_in(
    name: str, text: str, root: str, read: Callable[[Path], str]
) -> tuple[dict[str, McpServer], list[str]]:
    """The servers by name, and why any other was left out. `read` gives the text of an `envFile`."""
    try:
        table = json.loads(_without_comments(text).strip() or "{}")
        listed = _listed(table)
        inputs = {
            f"input:{one.get('id')}": str(one["default"])
            for one in table.get("inputs", ())
            if "default" in one
        }
    except (ValueError, AttributeError, TypeError, RecursionError, msgspec.ValidationError) as error:
        return {}, [f"{name} was passed over, as it is not a JSON object of servers: {error}"]
    servers, problems = {}, []
    for server, entry in listed.items():
        try:
            servers[server] = _server(msgspec.convert(entry, dict[str, Any]), root, inputs, read)
        except (ValueError, RecursionError, msgspec.ValidationError, BatonError) as error:
            problems.append(f"The MCP server {server} in {name} was left out: {error}")
    return servers, problems


def _listed(table: dict[str, Any]) -> dict[str, Any]:
    """Plugins list their servers with no key around them."""
    if table.keys().isdisjoint(("mcpServers", "servers")):
        return {name: entry for name, entry in table.items() if isinstance(entry, dict)}
    own, vscode = (msgspec.convert(table.get(key) or {}, dict[str, Any]) for key in ("mcpServers", "servers"))
    return vscode | own


def _without_comments(text: str) -> str:
    """VS Code allows comments, and a comma after the last item. Lines keep their numbers."""
    comment = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
    text = re.sub(f"{_STRING}|{comment}", lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return re.sub(rf"{_STRING}|,(?=\s*[}}\]])", lambda found: found[1] or "", text)


def _server(
    entry: dict[str, Any], root: str, inputs: Mapping[str, str], read: Callable[[Path], str]
) -> McpServer:
    if entry.get("disabled") is True or entry.get("enabled") is False:
        return McpServer(enabled=False)
    variables = {
        **os.environ,
        **inputs,
        **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR"), root),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "workspaceFolderBasename": os.path.basename(root),
        "userHome": os.path.expanduser("~"),
    }
    entry = {"url": entry.get("serverUrl") or entry.get("httpUrl")} | entry  # as Windsurf and Gemini name it
    usual = "sse" if str(entry["url"]).rstrip("/").endswith("/sse") else "http"
    kind = re.sub("[-_]", "", str(entry.get("type") or entry.get("transport") or usual).lower())
    if kind not in _TRANSPORTS:
        raise ValueError(f"Baton has no transport {kind!r}")
    names = ("command", "args", "env", "cwd", "url", "headers")
    fields = {name: _filled(entry[name], variables) for name in names if entry.get(name) is not None}
    oauth = msgspec.convert(entry.get("oauth") or {}, dict[str, Any])
    fields |= {"client_id": oauth.get("clientId", ""), "callback_port": oauth.get("callbackPort", 0)}
    server = msgspec.convert(fields | {"transport": "sse" if kind == "sse" else "http"}, McpServer)
    if not (server.command or server.url):
        raise ValueError("it has neither a command nor a url")
    if isinstance(file := entry.get("envFile"), str):
        text = read(Path(root, _filled(file, variables)))
        lines = re.findall(r"(?m)^[ \t]*(?:export )?(\w+)[ \t]*=(.*)", text)
        saved = {name: value.partition(" #")[0].strip().strip("\"'") for name, value in lines}
        server = msgspec.structs.replace(server, env=saved | server.env)
    return server


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    def lookup(found: re.Match[str]) -> str:
        name, default = found[1], found[2]
        if name.startswith("env:"):  # VS Code takes one that is not set as empty
            name, default = name.removeprefix("env:"), default or ""
        if name.startswith("input:") and name not in variables:
            raise ValueError(f"only VS Code can ask for {found[0]}; write ${{env:NAME}} in its place")
        if name not in variables and default is None:
            raise ValueError(f"the variable {name} is not set")
        return variables.get(name) or str(_filled(default or "", variables))

    if isinstance(value, dict):
        return {key: _filled(item, variables) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    return re.sub(_VARIABLE, lookup, value) if isinstance(value, str) else json.dumps(value)
