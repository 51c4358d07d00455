"""The `_baton/` methods, for Baton's own panels and scripts. docs/protocol.md describes them."""

import asyncio
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from acp_server.acp import wire
from acp_server.acp.connection import Json
from acp_server.acp.server import AcpServer, Methods
from acp_server.acp.views import SessionView, session_view
from acp_server.acp.wire import Params
from acp_server.agent.approvals import answering
from acp_server.agent.approvals.answering import Answer
from acp_server.agent.approvals.plan_text import Status, status
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.events import INTERACTIVE, Unqueued
from acp_server.store import sessions
from acp_server.workspace.roots import real_folder, workspace_of
from acp_server.workspace.search.listing import Listings

_WATCHED_SESSIONS, _WATCH_SECONDS = 200, 0.2


class AnswerParams(Params, frozen=True):
    """`option` is one of the approval's, or `accept` with `text` to answer a question in other words."""

    approval_id: str
    option: str
    items: tuple[int, ...] | None = None
    reason: str = ""
    text: str = ""


class ItemStatus(Params, frozen=True):
    number: int
    status: Status
    detail: str


class AnswerResult(Params, frozen=True):
    items: tuple[ItemStatus, ...]


class SessionsParams(Params, frozen=True):
    cwd: str | None = None
    query: str = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class SessionsResult(Params, frozen=True):
    sessions: tuple[SessionView, ...]


class FindParams(Params, frozen=True):
    name: str
    cwd: str | None = None


class PinParams(Params, frozen=True):
    session_id: str
    pinned: bool


class UnqueueParams(Params, frozen=True):
    session_id: str
    prompt_id: str


class FilesParams(Params, frozen=True):
    cwd: str
    query: str = ""


class FilesResult(Params, frozen=True):
    paths: tuple[str, ...]


async def _answer(server: AcpServer, params: AnswerParams) -> AnswerResult:
    engine = server.engine
    session, review = await answering.find(engine, params.approval_id)
    chosen = answering.chosen(review.approval, params.option)
    given = Answer(chosen.accept, params.items, params.reason, chosen.always, chosen.text or params.text)
    surface = Surface(server.client.name)
    numbers = await answering.answer(engine, session, surface, review, given)
    await answering.wait_until_applied(engine, session, surface, review, numbers)
    details = {number: finished.detail for number, finished in review.results.items()}
    return AnswerResult(tuple(ItemStatus(n, status(review, n), details.get(n, "")) for n in numbers))


async def _recent(engine: Engine, workspace: str | None, limit: int) -> tuple[SessionView, ...]:
    rows = await engine.store.read(sessions.recent, limit=limit, sources=INTERACTIVE, workspace=workspace)
    return tuple(session_view(engine, row) for row in rows)


async def _sessions(server: AcpServer, params: SessionsParams) -> SessionsResult:
    engine = server.engine
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd else None
    if params.query.strip():
        from acp_server.store.search import search

        hits = await search(
            engine.store, params.query, workspace=workspace, sources=INTERACTIVE, limit=params.limit
        )
        return SessionsResult(tuple(session_view(engine, row, excerpt) for row, excerpt in hits))
    await lifecycle.sweep(engine)
    if server.watching is None:
        known = await _recent(engine, None, _WATCHED_SESSIONS)
        server.watching = server.watching or engine.tasks.start(_watch(server, known))
    return SessionsResult(await _recent(engine, workspace, params.limit))


async def _watch(server: AcpServer, known: tuple[SessionView, ...]) -> None:
    bell = server.engine.store.doorbell
    bell.listen()
    while True:
        seen = bell.written.count
        if (now := await _recent(server.engine, None, _WATCHED_SESSIONS)) != known:
            known = now
            server.client.connection.notify("_baton/sessions_changed", {})
        await bell.written.wait(since=seen)
        await asyncio.sleep(_WATCH_SECONDS)


async def _find(server: AcpServer, params: FindParams) -> SessionView:
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd else None
    return session_view(server.engine, await server.engine.store.read(sessions.find, params.name, workspace))


async def _pin(server: AcpServer, params: PinParams) -> Json:
    row = await server.engine.store.read(sessions.get, params.session_id)
    await server.engine.store.write(sessions.set_flag, row.id, "pinned", params.pinned)
    return {}


async def _unqueue(server: AcpServer, params: UnqueueParams) -> Json:
    session = server.open_session(params.session_id).session
    if params.prompt_id in session.state.queue:
        await session.append(Unqueued(params.prompt_id))
    return {}


async def _files(server: AcpServer, params: FilesParams) -> FilesResult:
    listings = server.engine.resources.get(Listings)
    return FilesResult(tuple(await listings.suggest(real_folder(wire.absolute(params.cwd)), params.query)))


def _as_json(handler: Any) -> Any:
    async def handle(server: AcpServer, params: Any) -> Any:
        return msgspec.to_builtins(await handler(server, params))

    return handle


# Each method's parameters, result and handler. protocol/ is generated from this.
REQUESTS: dict[str, tuple[type[Any], type[Any], Any]] = {
    "_baton/answer": (AnswerParams, AnswerResult, _answer),
    "_baton/sessions": (SessionsParams, SessionsResult, _sessions),
    "_baton/find": (FindParams, SessionView, _find),
    "_baton/pin": (PinParams, Params, _pin),
    "_baton/unqueue": (UnqueueParams, Params, _unqueue),
    "_baton/files": (FilesParams, FilesResult, _files),
}
METHODS: Methods = {name: (shape, _as_json(handler)) for name, (shape, _, handler) in REQUESTS.items()}
