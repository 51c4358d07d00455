"""The methods that Baton serves. One `AcpServer` serves one connection."""

import json
import time
from typing import Any

from acp_server import __version__
from acp_server.acp import auth, config_options, prompting, wire
from acp_server.acp.client import AcpClient
from acp_server.acp.client_state import ClientState, Methods
from acp_server.acp.connection import METHOD_NOT_FOUND, Json, RpcError
from acp_server.acp.open_session import OpenSession
from acp_server.agent.door import sessions, settings
from acp_server.agent.door.core import Surface
from acp_server.agent.door.views import notices
from acp_server.errors import BatonError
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


class AcpServer(ClientState):
    async def handle(self, method: str, params: Any) -> Any:
        table = METHODS
        if method.startswith("_baton/"):
            from acp_server.acp.extensions import METHODS as table
        if method not in table:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
        shape, handler = table[method]
        return await handler(self, wire.parsed(params, shape))


async def _initialize(server: ClientState, params: wire.Initialize) -> Json:
    server.client = AcpClient.of(server.client.connection, params)
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "baton", "title": "Baton", "version": __version__},
        "agentCapabilities": _CAPABILITIES,
        "authMethods": [auth.method(params, server.engine.home)],
    }


def _surface(server: ClientState, name: str, params: wire.NewSession) -> Surface:
    if len(server.opened) >= MOST_OPEN_SESSIONS:
        raise BatonError(
            "Too many open sessions", f"the limit is {MOST_OPEN_SESSIONS}", "close some with session/close"
        )
    system = params.system_prompt
    return Surface(
        server.client.name,
        source="acp",
        client=server.client.files(name, params.aliases),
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


async def _new(server: ClientState, params: wire.NewSession) -> Json:
    engine, extras = server.engine, params.extras
    session = sessions.create(
        engine,
        wire.absolute(params.cwd),
        extras.source,
        role=extras.role,
        model=extras.model or None,
        mode=extras.mode,
        title=extras.title,
    )
    sessions.require_model(engine, session)  # its error makes editors offer set-up
    await settings.set_directories(session, _directories(params))
    opened = OpenSession(
        engine, server.client, session.id, session, _surface(server, session.id, params), params
    )
    reply = {"sessionId": session.id, **config_options.session_state(engine, session)}
    server.opened[session.id] = opened
    await opened.follow(replay=False)
    return reply


async def _open(server: ClientState, params: wire.LoadSession, *, replay: bool) -> Json:
    engine, name = server.engine, params.session_id
    cwd, directories = real_folder(wire.absolute(params.cwd)), _directories(params)
    surface, session = _surface(server, name, params), await engine.open(name)
    if params.extras.repin:
        await sessions.repin(engine, session, surface, cwd)
    sessions.check_workspace(session, cwd)
    if not server.client.panel:  # panels and scripts join a session as it is
        await settings.set_directories(session, directories)
    reply = config_options.session_state(engine, session)
    root = session.state.root
    notes = (notices.restored(root),) if root != cwd and sessions.belongs_in(session, cwd) else ()
    opened = server.opened.get(name)
    with engine.using(session):  # loading it again must not end its jobs
        if not (opened and opened.session is session and session.running):
            if opened:
                await opened.leave(park=True)
            opened = server.opened[name] = OpenSession(engine, server.client, name, session, surface, params)
        await opened.follow(replay=replay, notes=notes)
    return reply | {"_meta": {"baton": {"root": root}}}


async def _list(server: ClientState, params: wire.ListSessions) -> Json:
    try:
        at, _, name = (params.cursor or "").partition(" ")
        before = (float(at), name) if params.cursor else None
    except ValueError as error:
        raise wire.bad_params("`cursor` is not one that session/list gave") from error
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd is not None else None
    await sessions.archive_idle(server.engine)
    rows = await sessions.recent(server.engine, PAGE + 1, workspace, before=before)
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


async def _close(server: ClientState, params: wire.InSession) -> Json:
    await server.open_session(params.session_id).leave(park=False)
    server.opened.pop(params.session_id, None)
    return {}


async def _delete(server: ClientState, params: wire.InSession) -> Json:
    if params.session_id in server.opened:
        await _close(server, params)
    await sessions.delete(server.engine, params.session_id)
    return {}


async def _cancel(server: ClientState, params: wire.InSession) -> Json:
    await prompting.cancel(server.open_session(params.session_id))
    return {}


async def _set_mode(server: ClientState, params: wire.SetMode) -> Json:
    await settings.set_mode(server.open_session(params.session_id).session, params.mode_id)
    return {}


async def _set_option(server: ClientState, params: wire.SetOption) -> Json:
    session = server.open_session(params.session_id).session
    await config_options.set_option(server.engine, session, params.config_id, params.value)
    return {"configOptions": config_options.config_options(server.engine, session)}


async def _set_title(server: ClientState, params: wire.SetTitle) -> Json:
    return {"title": await settings.set_title(await server.any_session(params.session_id), params.title)}


METHODS: Methods = {
    "initialize": (wire.Initialize, _initialize),
    "authenticate": (
        wire.Authenticate,
        lambda server, params: auth.authenticate(server.engine, server.client, params),
    ),
    "auth/status": (wire.RequestParams, lambda server, _: auth.status(server.engine)),
    "logout": (wire.RequestParams, lambda server, _: auth.logout(server.engine, server.client)),
    "session/new": (wire.NewSession, _new),
    "session/load": (wire.LoadSession, lambda server, params: _open(server, params, replay=True)),
    "session/resume": (wire.LoadSession, lambda server, params: _open(server, params, replay=False)),
    "session/list": (wire.ListSessions, _list),
    "session/close": (wire.InSession, _close),
    "session/delete": (wire.InSession, _delete),
    "session/prompt": (
        wire.PromptParams,
        lambda server, params: prompting.prompt(server.open_session(params.session_id), params),
    ),
    "session/cancel": (wire.InSession, _cancel),
    "session/set_mode": (wire.SetMode, _set_mode),
    "session/set_config_option": (wire.SetOption, _set_option),
    "session/set_title": (wire.SetTitle, _set_title),
}
