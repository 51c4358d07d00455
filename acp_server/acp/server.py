"""The methods that Baton serves. One `AcpServer` serves one connection."""

import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

from acp_server import __version__
from acp_server.acp import auth, config_options, prompting, wire
from acp_server.acp.client import AcpClient
from acp_server.acp.connection import METHOD_NOT_FOUND, Connection, Json, RpcError
from acp_server.acp.open_session import OpenSession
from acp_server.agent.context import roles
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.events import INTERACTIVE, Titled
from acp_server.store import sessions
from acp_server.workspace.roots import real_folder, workspace_of

PAGE = 50
MOST_OPEN_SESSIONS = 1000
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": False},
    "sessionCapabilities": {
        name: {} for name in ("list", "resume", "close", "delete", "title", "additionalDirectories")
    }
    | {"systemPrompt": {"mode": {"override": {}}}},
    "auth": {"status": {}, "logout": {}},
}


class AcpServer:
    def __init__(self, engine: Engine, connection: Connection) -> None:
        self.engine = engine
        self.client = AcpClient(connection)
        self.opened: dict[str, OpenSession] = {}
        self.watching: Any = None  # the task behind `_baton/sessions_changed`

    async def handle(self, method: str, params: Any) -> Any:
        table = METHODS
        if method.startswith("_baton/"):
            from acp_server.acp.extensions import METHODS as table
        if method not in table:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
        shape, handler = table[method]
        return await handler(self, wire.parsed(params, shape))

    async def close(self) -> None:
        """The client has gone. Its turns are cancelled, or parked if they wait on an approval."""
        if self.watching:
            self.watching.cancel()
        while self.opened:
            await self.opened.popitem()[1].leave(park=True)

    def open_session(self, name: str) -> OpenSession:
        if opened := self.opened.get(name):
            return opened
        reason = "it does not exist, or this connection has not opened it"
        raise BatonError(f"No open session {name!r}", reason, "call session/new or session/load", "not_found")

    async def any_session(self, name: str) -> Session:
        return self.opened[name].session if name in self.opened else await self.engine.open(name)


async def _initialize(server: AcpServer, params: wire.Initialize) -> Json:
    server.client = AcpClient.of(server.client.connection, params)
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "baton", "title": "Baton", "version": __version__},
        "agentCapabilities": _CAPABILITIES,
        "authMethods": [auth.method(terminal=params.offers("auth", "terminal"))],
    }


def _host(server: AcpServer, name: str, params: wire.NewSession) -> Surface:
    if len(server.opened) >= MOST_OPEN_SESSIONS:
        raise BatonError(
            "Too many open sessions", f"the limit is {MOST_OPEN_SESSIONS}", "close some with session/close"
        )
    system = params.system_prompt
    return Surface(
        server.client.name,
        source="acp",
        client=server.client.files(name, params.spelling),
        environment=params.extras.environment,
        mcp={entry.name: entry.settings() for entry in params.mcp_servers or ()},
        system=system.text() if system else None,
        override=bool(system and system.mode == "override"),
    )


def _directories(params: wire.NewSession) -> list[str]:
    return [
        real_folder(wire.absolute(one, "additionalDirectories"))
        for one in params.additional_directories or ()
    ]


async def _new(server: AcpServer, params: wire.NewSession) -> Json:
    engine, extras = server.engine, params.extras
    role = roles.load(engine.home, extras.role) if extras.role else None
    session = lifecycle.new_session(
        engine, wire.absolute(params.cwd), extras.source, role=role, model=extras.model or None
    )
    if session.state.model is None:
        lifecycle.first_model(engine, session)  # raises the error that makes editors offer set-up
    await lifecycle.set_directories(session, _directories(params))
    if extras.title:
        session.hold(Titled(extras.title, "rule"))
    opened = OpenSession(
        engine, server.client, session.id, session, _host(server, session.id, params), params
    )
    reply = {"sessionId": session.id, **config_options.session_state(engine, session)}
    server.opened[session.id] = opened
    await opened.follow(replay=False)
    return reply


async def _open(server: AcpServer, params: wire.LoadSession, *, replay: bool) -> Json:
    engine, name = server.engine, params.session_id
    cwd, directories = real_folder(wire.absolute(params.cwd)), _directories(params)
    surface, session = _host(server, name, params), await engine.open(name)
    if params.extras.repin:
        await lifecycle.repin(engine, session, surface, cwd)
    lifecycle.check_workspace(session, cwd)
    if not server.client.panel:  # panels and scripts join a session as it is
        await lifecycle.set_directories(session, directories)
    reply = config_options.session_state(engine, session)
    root = session.state.root
    notes = (
        (f"↪ restored workspace dir: {root}",) if root != cwd and lifecycle.belongs_in(session, cwd) else ()
    )
    opened = server.opened.get(name)
    with engine.using(session):  # loading it again must not end its jobs
        if not (opened and opened.session is session and session.running):
            if opened:
                await opened.leave(park=True)
            opened = server.opened[name] = OpenSession(engine, server.client, name, session, surface, params)
        await opened.follow(replay=replay, notes=notes)
    return reply | {"_meta": {"baton": {"root": root}}}


async def _list(server: AcpServer, params: wire.ListSessions) -> Json:
    try:
        at, _, name = (params.cursor or "").partition(" ")
        before = (float(at), name) if params.cursor else None
    except ValueError as error:
        raise wire.bad_params("`cursor` is not one that session/list gave") from error
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd is not None else None
    await lifecycle.sweep(server.engine)
    rows = await server.engine.store.read(
        sessions.recent, limit=PAGE + 1, sources=INTERACTIVE, workspace=workspace, before=before
    )
    listed = [
        {
            "sessionId": row.id,
            "cwd": row.root,
            "additionalDirectories": json.loads(row.directories),
            "title": row.title or row.preview[:100] or None,
            "updatedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(row.updated_at)),
        }
        for row in rows[:PAGE]
    ]
    more = {"nextCursor": f"{rows[PAGE - 1].updated_at!r} {rows[PAGE - 1].id}"} if len(rows) > PAGE else {}
    return {"sessions": listed, **more}


async def _close(server: AcpServer, params: wire.InSession) -> Json:
    await server.open_session(params.session_id).leave(park=False)
    server.opened.pop(params.session_id, None)
    return {}


async def _delete(server: AcpServer, params: wire.InSession) -> Json:
    if params.session_id in server.opened:
        await _close(server, params)
    try:
        row = await server.engine.store.read(sessions.get, params.session_id)
    except BatonError as error:
        if error.kind == "not_found":  # the protocol makes deleting twice a success
            return {}
        raise
    await lifecycle.delete(server.engine, [row])
    return {}


async def _cancel(server: AcpServer, params: wire.InSession) -> Json:
    await prompting.cancel(server.open_session(params.session_id))
    return {}


async def _set_mode(server: AcpServer, params: wire.SetMode) -> Json:
    await lifecycle.set_mode(server.open_session(params.session_id).session, params.mode_id)
    return {}


async def _set_option(server: AcpServer, params: wire.SetOption) -> Json:
    session = server.open_session(params.session_id).session
    await config_options.set_option(server.engine, session, params.config_id, params.value)
    return {"configOptions": config_options.config_options(server.engine, session)}


async def _set_title(server: AcpServer, params: wire.SetTitle) -> Json:
    return {"title": await lifecycle.set_title(await server.any_session(params.session_id), params.title)}


Methods = dict[str, tuple[type[Any], Callable[[AcpServer, Any], Awaitable[Any]]]]
METHODS: Methods = {
    "initialize": (wire.Initialize, _initialize),
    "authenticate": (
        wire.Authenticate,
        lambda server, params: auth.authenticate(server.engine, server.client, params),
    ),
    "auth/status": (wire.Request, lambda server, _: auth.status(server.engine)),
    "logout": (wire.Request, lambda server, _: auth.logout(server.engine, server.client)),
    "session/new": (wire.NewSession, _new),
    "session/load": (wire.LoadSession, lambda server, params: _open(server, params, replay=True)),
    "session/resume": (wire.LoadSession, lambda server, params: _open(server, params, replay=False)),
    "session/list": (wire.ListSessions, _list),
    "session/close": (wire.InSession, _close),
    "session/delete": (wire.InSession, _delete),
    "session/prompt": (
        wire.Prompt,
        lambda server, params: prompting.prompt(server.open_session(params.session_id), params),
    ),
    "session/cancel": (wire.InSession, _cancel),
    "session/set_mode": (wire.SetMode, _set_mode),
    "session/set_config_option": (wire.SetOption, _set_option),
    "session/set_title": (wire.SetTitle, _set_title),
}
