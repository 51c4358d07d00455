"""MCP servers and their tools. Sessions in one folder share a server, which ends when the last of them leaves."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from acp_server import __version__
from acp_server.concurrency import Tasks
from acp_server.errors import BatonError
from acp_server.messages import ToolSpec
from acp_server.plans import Grant, Use
from acp_server.settings import McpServer, NetworkSettings
from acp_server.text import digest, shorten
from acp_server.tools.mcp import sign_ins
from acp_server.tools.mcp.results import output_of
from acp_server.tools.mcp.transport import Process, Unauthorized, connect
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput

if TYPE_CHECKING:
    from mcp import Client, types

log = logging.getLogger(__name__)
START_SECONDS = 6.0  # how long a prompt waits for a server; a slower one joins a later turn
CALL_SECONDS = 600.0
RETRY_SECONDS = 60.0  # before a server that could not start is tried again
MOST_TOOLS = 500  # of one server
_LIST_SECONDS = 3.0  # for its prompts and resources
T = TypeVar("T")
_Key = tuple[str, str, bytes]  # a server's name, folder and settings


class McpConnection:
    def __init__(
        self,
        name: str,
        settings: McpServer,
        cwd: str,
        network: NetworkSettings,
        keeper: sign_ins.SignInKeeper,
    ) -> None:
        self.name, self.settings, self.keeper = name, settings, keeper
        self.handle = _typeable(name)  # its name in commands and mentions
        self.tools: list[Tool[Any]] = []
        self.prompts: dict[str, types.Prompt] = {}  # by the command's name
        self.resources: list[types.Resource] = []
        self.instructions = ""
        self.problem = ""
        self.settled = asyncio.Event()  # it has listed its tools, or failed
        self.deadline = time.monotonic() + START_SECONDS
        self.process = Process()
        self._connect = partial(connect, settings, cwd, self.process, network)
        self._client: Client | None = None
        self._wake = asyncio.Event()
        self._stopping = self._retired = False
        # Many stdio servers exit on the newer protocol's probe, or ignore it, so they get the handshake first.
        is_current = settings.url and settings.transport == "http"
        self.task = asyncio.create_task(self._live("auto" if is_current else "legacy"))

    @property
    def died(self) -> bool:
        """Whether a restart is worth trying: it worked and then failed, or it failed a while ago."""
        worth_it = bool(self.tools) or time.monotonic() > self.deadline + RETRY_SECONDS
        return self._retired or (worth_it and (self._stopping or self.task.done()))

    def retire(self) -> None:
        """Whoever next asks for this server gets a new connection."""
        self._retired = True
        self.stop()
        if not self.settled.is_set():
            self.task.cancel()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def _live(self, mode: str) -> None:
        try:
            sdk = await asyncio.to_thread(import_module, "mcp")  # slow to load
            while not self._stopping:
                try:
                    await self._run_connection(sdk, mode)
                except Exception as error:
                    answered = getattr(_first(error), "code", None) not in (None, sdk.types.CONNECTION_CLOSED)
                    if mode != "legacy" or self._client or not answered:
                        raise
                    self.process.end(at_once=True)
                    mode = "auto"  # it knows no handshake
        except Exception as error:
            words = in_words(error)
            if isinstance(_first(error), Unauthorized):
                advice = "check its `headers`" if self._has_own_key else f"run `/mcp login {self.name}`"
                words = f"it wants a sign-in; {advice}"
            self.problem = shorten(f"{words} {self.process.last_words()}".strip(), 400)
        finally:
            self.process.end(at_once=True)
            self.settled.set()

    @property
    def _has_own_key(self) -> bool:
        return "authorization" in map(str.lower, self.settings.headers)

    def _auth(self) -> object:
        url = self.settings.url
        if url and not self._has_own_key and (saved := sign_ins.stored(self.keeper.home).get(url)):
            from acp_server.tools.mcp.oauth import signed_in

            return signed_in(self.keeper, url, saved)
        return None

    async def _run_connection(self, sdk: Any, mode: str) -> None:
        """One connection, until it is stopped or the server has forgotten it."""
        from acp_server.tools.mcp.mending import mend

        about, tasks = sdk.types.Implementation(name="baton", version=__version__), Tasks()
        async with sdk.Client(
            self._connect(self._auth()),
            client_info=about,
            message_handler=self._heard,
            mode=mode,
            middleware=[mend],
            read_timeout_seconds=CALL_SECONDS,
            validate_tool_results=False,  # the tool has run by then, so the model must hear what it said
        ) as client:
            self._client = client
            tasks.start(self._subscribe(client))
            try:
                while self._client and not self._stopping:
                    self._wake.clear()
                    await self._list(client)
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
        if getattr(message, "method", "").endswith("/list_changed"):
            self._wake.set()

    async def _list(self, client: "Client") -> None:
        """List what the server offers. A failure with prompts or resources must not lose the tools."""
        has = client.server_capabilities

        async def extras(offered: object, list_page: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
            try:
                return (
                    [] if offered is None else await asyncio.wait_for(_every(list_page, kind), _LIST_SECONDS)
                )
            except Exception as error:
                log.debug("no %s from the MCP server %s: %s", kind, self.name, type(error).__name__)
                return []

        tools = [] if has.tools is None else await _every(client.list_tools, "tools")
        self.tools, self.instructions = [self._tool(one) for one in tools], client.instructions or ""
        prompts, self.resources = await asyncio.gather(
            extras(has.prompts, client.list_prompts, "prompts"),
            extras(has.resources, client.list_resources, "resources"),
        )
        self.prompts = {f"{self.handle}:{_typeable(one.name)}": one for one in prompts}

    def _tool(self, listed: "types.Tool") -> Tool[Any]:
        name, title = _tool_name(self.name, listed.name), f"{self.name}: {listed.title or listed.name}"
        # The server's word that a tool only reads lets plan mode ask about it; it never spares a question.
        reads = bool(listed.annotations and listed.annotations.read_only_hint)

        def need(_: ToolContext, arguments: dict[str, Any]) -> Need:
            detail = (
                f"{self.name} {listed.name} {msgspec.json.format(msgspec.json.encode(arguments)).decode()}"
            )
            return Need(
                "access",
                title,
                detail,
                (Use(name, detail),),
                "medium",
                changes=not reads,
                grants=(Grant(name),),
                bypasses_draft=not reads and not self.settings.url,
            )

        async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolOutput:
            result = await self.ask(lambda client: client.call_tool(listed.name, arguments, CALL_SECONDS))
            data, failed = result.structured_content, bool(result.is_error)
            return output_of(result.content, context.scratch, context.secrets, data, failed)

        spec = ToolSpec(name, (listed.description or title)[:4000], listed.input_schema)
        return Tool(spec, dict, "other", lambda _: title, run, need)

    async def read(self, uri: str) -> list[Any]:
        return (await self.ask(lambda client: client.read_resource(uri))).contents

    async def ask(self, request: "Callable[[Client], Awaitable[T]]", again: bool = True) -> T:
        from mcp import types
        from mcp.shared.exceptions import SessionNotFoundError

        await self.settled.wait()
        if (client := self._client) is None or self.problem:
            raise BatonError(f"The MCP server {self.name} failed", self.problem)
        try:
            return await request(client)
        except Exception as error:
            if isinstance(error, SessionNotFoundError) and again and not self.task.done():
                if self._client is client:  # it restarted, or our session expired
                    self._client = None
                    self.settled.clear()
                    self._wake.set()
                return await self.ask(request, again=False)
            if getattr(error, "code", None) == types.CONNECTION_CLOSED:
                self.stop()
            raise BatonError(f"The MCP server {self.name} failed", shorten(in_words(error), 2000)) from error


async def _every(list_page: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
    listed: list[Any] = []
    cursor = None
    for _ in range(MOST_TOOLS):
        page = await list_page(cursor=cursor, cache_mode="refresh")
        listed += getattr(page, kind)
        if not (cursor := page.next_cursor) or len(listed) >= MOST_TOOLS:
            break
    return listed[:MOST_TOOLS]


def _typeable(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).lower()


def in_words(error: Exception) -> str:
    return str(_first(error)) or type(_first(error)).__name__


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _tool_name(server: str, tool: str) -> str:
    """Providers allow 64 letters, digits, dashes and underscores."""
    wanted = f"mcp__{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    return name if name == wanted and len(name) <= 64 else f"{name[:57]}_{digest(wanted)[:6]}"


class McpServers:
    """The servers of one process, and which sessions use each."""

    def __init__(self, keeper: sign_ins.SignInKeeper) -> None:
        self.keeper = keeper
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
            server = self._servers[key] = McpConnection(name, settings, cwd, network, self.keeper)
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
