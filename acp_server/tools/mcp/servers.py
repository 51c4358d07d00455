"""MCP servers and their tools. Sessions in one folder share a server, which ends when the last of them leaves."""

import asyncio
import logging
import re
import time
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import msgspec

from acp_server import __version__
from acp_server.config import write_private
from acp_server.errors import BatonError
from acp_server.messages import ToolSpec, checked_image
from acp_server.plans import Grant, Use
from acp_server.settings import McpServer, NetworkSettings
from acp_server.tasks import Tasks
from acp_server.text import digest, shorten
from acp_server.tools.mcp.schema import acceptable
from acp_server.tools.mcp.transport import Process, connect
from acp_server.tools.tool import LONGEST_RESULT, Need, Tool, ToolContext, ToolOutput

if TYPE_CHECKING:
    from mcp import Client, types

log = logging.getLogger(__name__)
START_SECONDS = 6.0  # how long a prompt waits for a server; a slower one joins a later turn
CALL_SECONDS = 600.0
RETRY_SECONDS = 60.0  # before a server that could not start is tried again
MOST_TOOLS = 500  # of one server
_Key = tuple[str, str, bytes]  # a server's name, folder and settings


class McpConnection:
    def __init__(self, name: str, settings: McpServer, cwd: str, network: NetworkSettings) -> None:
        self.name = name
        self.tools: list[Tool[Any]] = []
        self.problem = ""
        self.settled = asyncio.Event()  # it has listed its tools, or failed
        self.deadline = time.monotonic() + START_SECONDS
        self.process = Process()
        self._connect = partial(connect, settings, cwd, self.process, network)
        self._client: Client | None = None
        self._wake = asyncio.Event()
        self._stopping = False
        # Many stdio servers exit on the newer protocol's probe, or ignore it, so they get the handshake first.
        self.task = asyncio.create_task(self._live("auto" if settings.url else "legacy"))

    @property
    def died(self) -> bool:
        """It worked and then failed, or failed a while ago, so starting it again is worth a try."""
        worth_it = bool(self.tools) or time.monotonic() > self.deadline + RETRY_SECONDS
        return worth_it and (self._stopping or self.task.done())

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def _live(self, mode: str) -> None:
        try:
            sdk = await asyncio.to_thread(import_module, "mcp")  # slow to load
            while not self._stopping:
                try:
                    await self._attend(sdk, mode)
                except Exception as error:
                    answered = getattr(_first(error), "code", None) not in (None, sdk.types.CONNECTION_CLOSED)
                    if mode != "legacy" or self._client or not answered:
                        raise
                    self.process.end(at_once=True)
                    mode = "auto"  # it knows no handshake
        except Exception as error:
            words = str(_first(error)) or type(_first(error)).__name__
            self.problem = shorten(f"{words} {self.process.last_words()}", 400)
        finally:
            self.process.end(at_once=True)
            self.settled.set()

    async def _attend(self, sdk: Any, mode: str) -> None:
        """One connection, until it is stopped or the server has forgotten it."""
        about, tasks = sdk.types.Implementation(name="baton", version=__version__), Tasks()
        async with sdk.Client(
            self._connect(), client_info=about, message_handler=self._heard, mode=mode
        ) as client:
            self._client = client
            tasks.start(self._subscribe(client))
            try:
                while self._client and not self._stopping:
                    self._wake.clear()
                    self.tools = await self._list(client)
                    self.settled.set()
                    await self._wake.wait()
            finally:
                await tasks.close()

    async def _subscribe(self, client: "Client") -> None:
        """From the protocol of 2026-07-28 on, a server tells of new tools only when asked to."""
        from mcp.client.subscriptions import ListenNotSupportedError

        while (tools := client.server_capabilities.tools) and tools.list_changed:
            try:
                async with client.listen(tools_list_changed=True) as changes:
                    self._wake.set()  # nothing is replayed
                    async for _ in changes:
                        self._wake.set()
            except ListenNotSupportedError:
                return
            except Exception as error:
                log.debug("lost the changes of the MCP server %s: %s", self.name, type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)

    async def _heard(self, message: object) -> None:
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            self._wake.set()

    async def _list(self, client: "Client") -> list[Tool[Any]]:
        if client.server_capabilities.tools is None:
            return []
        listed: list[types.Tool] = []
        cursor = None
        for _ in range(MOST_TOOLS):
            page = await client.list_tools(cursor=cursor, cache_mode="refresh")
            listed += page.tools
            if not (cursor := page.next_cursor) or len(listed) >= MOST_TOOLS:
                break
        return [self._tool(one) for one in listed[:MOST_TOOLS]]

    def _tool(self, listed: "types.Tool") -> Tool[Any]:
        name, title = _tool_name(self.name, listed.name), f"{self.name}: {listed.title or listed.name}"
        # The server's word that a tool only reads lets plan mode ask about it; it never spares a question.
        reads = bool(listed.annotations and listed.annotations.read_only_hint)

        def need(_: ToolContext, arguments: dict[str, Any]) -> Need:
            detail = (
                f"{self.name} {listed.name} {msgspec.json.format(msgspec.json.encode(arguments)).decode()}"
            )
            return Need(
                "access", title, detail, (Use(name, detail),), "medium", not reads, grants=(Grant(name),)
            )

        async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolOutput:
            return _outcome(context, await self._call(listed.name, arguments))

        spec = ToolSpec(name, (listed.description or title)[:4000], acceptable(listed.input_schema))
        return Tool(spec, dict, "other", lambda _: title, run, need)

    async def _call(self, tool: str, arguments: dict[str, Any], again: bool = True) -> "types.CallToolResult":
        from mcp import types
        from mcp.shared.exceptions import SessionNotFoundError

        await self.settled.wait()
        if (client := self._client) is None:
            raise BatonError(f"The MCP server {self.name} failed", self.problem)
        try:
            return await client.call_tool(tool, arguments, CALL_SECONDS)
        except Exception as error:
            if isinstance(error, SessionNotFoundError) and again and not self.task.done():
                if self._client is client:  # it restarted, or our session expired
                    self._client = None
                    self.settled.clear()
                    self._wake.set()
                return await self._call(tool, arguments, again=False)
            if getattr(error, "code", None) == types.CONNECTION_CLOSED:
                self.stop()
            raise BatonError(f"The MCP server {self.name} failed", shorten(str(error), 2000)) from error


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _tool_name(server: str, tool: str) -> str:
    """Providers allow 64 letters, digits, dashes and underscores."""
    wanted = f"mcp__{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    return name if name == wanted and len(name) <= 64 else f"{name[:57]}_{digest(wanted)[:6]}"


def _outcome(context: ToolContext, result: "types.CallToolResult") -> ToolOutput:
    parts, images = [], []
    for block in result.content:
        if block.type == "text":
            parts.append(block.text)
        elif block.type == "image" and (image := checked_image(block.data)):
            images.append(image)
        elif block.type == "resource":
            parts.append(getattr(block.resource, "text", f"[{block.resource.uri}]"))
        else:
            parts.append(f"[{getattr(block, 'uri', f'{block.type} that cannot be shown')}]")
    if not parts and result.structured_content is not None:
        parts.append(msgspec.json.encode(result.structured_content).decode())
    text = "\n".join(parts) or "(no text)"
    if len(text) > LONGEST_RESULT:
        write_private(path := context.scratch / f"{digest(context.call)[:8]}.txt", text)
        text = f"{text[:LONGEST_RESULT]}\n[Cut. The whole result is in {path}]"
    return ToolOutput(text, bool(result.is_error), tuple(images))


class McpServers:
    """The servers of one process, and which sessions use each."""

    def __init__(self) -> None:
        self._servers: dict[_Key, McpConnection] = {}
        self._claims: dict[_Key, set[Claim]] = {}
        self._replaced: list[McpConnection] = []

    def get(
        self, claim: "Claim", name: str, settings: McpServer, cwd: str, network: NetworkSettings
    ) -> McpConnection:
        key = (name, cwd, msgspec.json.encode((settings, network)))
        self._claims.setdefault(key, set()).add(claim)
        if (server := self._servers.get(key)) is None or server.died:
            self._replaced = [old for old in (*self._replaced, server) if old and not old.task.done()]
            server = self._servers[key] = McpConnection(name, settings, cwd, network)
        return server

    async def release(self, claim: "Claim") -> None:
        self._claims = {key: rest for key, claims in self._claims.items() if (rest := claims - {claim})}
        await _end([self._servers.pop(key) for key in self._servers.keys() - self._claims.keys()])

    async def close(self) -> None:
        await _end([*self._servers.values(), *self._replaced])


class Claim:
    """One session's use of the servers."""

    def __init__(self, servers: McpServers) -> None:
        self._servers = servers
        self.reported: set[str] = set()  # the problems that its user has been told of
        self.closed = False

    def server(self, name: str, settings: McpServer, cwd: str, network: NetworkSettings) -> McpConnection:
        return self._servers.get(self, name, settings, cwd, network)

    async def close(self) -> None:
        self.closed = True
        await self._servers.release(self)


async def _end(servers: list[McpConnection]) -> None:
    """Ask, then signal, then kill, all within the time that an editor waits for us."""
    if not (tasks := [server.task for server in servers]):
        return
    for server in servers:
        server.stop()
    for at_once in (False, True):
        await asyncio.wait(tasks, timeout=0.3)
        for server in servers:
            server.process.end(at_once=at_once)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=0.5)
