"""The `_baton/` methods, for Baton's own panels and scripts. docs/protocol.md describes them."""

import asyncio
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from acp_server.acp import task_methods, wire
from acp_server.acp.client_state import ClientState, Methods
from acp_server.acp.connection import Json
from acp_server.acp.views import SessionView, session_view
from acp_server.acp.wire import Params
from acp_server.agent.door import approvals, files, providers, sessions
from acp_server.agent.door.core import Engine
from acp_server.agent.door.views.approval import Status, status
from acp_server.resident import task_request
from acp_server.workspace.roots import real_folder, workspace_of

_WATCHED_SESSIONS, _WATCH_SECONDS = 200, 0.2


class AnswerParams(Params, frozen=True):
    """`option` is one of the approval's, or `accept` with `text` to answer a question in other words."""

    approval_id: str
    option: str
    items: tuple[int, ...] | None = None
    reason: str = ""
    text: str = ""
    version: approvals.OwnVersion | None = None


class HunkParams(Params, frozen=True):
    approval_id: str
    item: int


class HunkResult(Params, frozen=True):
    """`proposed` would replace `mine`, which begins at `line`, from 0."""

    path: str
    line: int
    mine: str
    proposed: str
    conflict: bool


class CommentParams(HunkParams, frozen=True):
    text: str


class CommentResult(Params, frozen=True):
    outcome: Literal["redone", "dropped", "unchanged"]
    text: str


class ChangesParams(Params, frozen=True):
    session_id: str
    turn: str = ""


class ChangesResult(Params, frozen=True):
    approval_id: str | None
    text: str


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


class SessionParams(Params, frozen=True):
    session_id: str


class PinParams(Params, frozen=True):
    session_id: str
    pinned: bool


class UnqueueParams(Params, frozen=True):
    session_id: str
    prompt_id: str


class FilesParams(Params, frozen=True):
    cwd: str
    query: str = ""
    session_id: str = ""  # whose draft counts, if it is open


class FilesResult(Params, frozen=True):
    paths: tuple[str, ...]


class ProviderView(Params, frozen=True):
    name: str  # for `baton setup --provider`
    label: str
    address: str
    model: str  # the default, if it has one
    keys_page: str  # empty for a server of the user's own


class ProvidersResult(Params, frozen=True):
    providers: tuple[ProviderView, ...]


async def _answer(server: ClientState, params: AnswerParams) -> AnswerResult:
    _, review, numbers, _ = await approvals.answer_by_id(
        server.engine,
        server.client.name,
        params.approval_id,
        params.option,
        params.items,
        reason=params.reason,
        text=params.text,
        version=params.version,
    )
    details = {number: finished.detail for number, finished in review.results.items()}
    return AnswerResult(tuple(ItemStatus(n, status(review, n), details.get(n, "")) for n in numbers))


async def _hunk(server: ClientState, params: HunkParams) -> HunkResult:
    found = await approvals.sides(server.engine, params.approval_id, params.item)
    return HunkResult(found.path, found.start, found.mine, found.proposed, found.conflict)


async def _comment(server: ClientState, params: CommentParams) -> CommentResult:
    redone = await approvals.comment(
        server.engine, server.client.name, params.approval_id, params.item, params.text
    )
    return CommentResult(redone.outcome, redone.text)


async def _changes(server: ClientState, params: ChangesParams) -> ChangesResult:
    session = server.open_session(params.session_id).session
    offered = await approvals.walk(server.engine, server.client.name, session, params.turn)
    if isinstance(offered, str):
        return ChangesResult(None, offered)
    return ChangesResult(offered.approval.id, offered.approval.title)


async def _recent(engine: Engine, workspace: str | None, limit: int) -> tuple[SessionView, ...]:
    rows = await sessions.for_picker(engine, limit, workspace)
    return tuple(session_view(engine, row) for row in rows)


async def _sessions(server: ClientState, params: SessionsParams) -> SessionsResult:
    engine = server.engine
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd else None
    if params.query.strip():
        hits = await sessions.search(engine, params.query, workspace, params.limit)
        return SessionsResult(tuple(session_view(engine, row, excerpt) for row, excerpt in hits))
    await sessions.archive_idle(engine)
    if server.watching is None:
        known = await _recent(engine, None, _WATCHED_SESSIONS)
        server.watching = server.watching or engine.tasks.start(_watch(server, known))
    return SessionsResult(await _recent(engine, workspace, params.limit))


async def _watch(server: ClientState, known: tuple[SessionView, ...]) -> None:
    async for _ in sessions.changes(server.engine):
        if (now := await _recent(server.engine, None, _WATCHED_SESSIONS)) != known:
            known = now
            server.client.connection.notify("_baton/sessions_changed", {})
        await asyncio.sleep(_WATCH_SECONDS)


async def _find(server: ClientState, params: FindParams) -> SessionView:
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd else None
    return session_view(server.engine, await sessions.find_row(server.engine, params.name, workspace))


async def _pin(server: ClientState, params: PinParams) -> Json:
    await sessions.set_pinned(server.engine, params.session_id, params.pinned)
    return {}


async def _unqueue(server: ClientState, params: UnqueueParams) -> Json:
    await server.open_session(params.session_id).handle.unqueue(params.prompt_id)
    return {}


async def _files(server: ClientState, params: FilesParams) -> FilesResult:
    folder = real_folder(wire.absolute(params.cwd))
    session = opened.session if (opened := server.opened.get(params.session_id)) else None
    return FilesResult(tuple(await files.suggest(server.engine, folder, params.query, session)))


async def _refresh_options(server: ClientState, params: SessionParams) -> Json:
    server.open_session(params.session_id).send_settings()
    return {}


async def _providers(_server: ClientState, _params: Params) -> ProvidersResult:
    return ProvidersResult(
        tuple(
            ProviderView(name, one.label, one.base_url, next(iter(one.models), ""), one.keys_page)
            for name, one in providers.simple_to_set_up().items()
        )
    )


def _as_json(handler: Any) -> Any:
    async def handle(server: ClientState, params: Any) -> Any:
        return msgspec.to_builtins(await handler(server, params))

    return handle


# Each method's parameters, result and handler. protocol/ is generated from this.
REQUESTS: dict[str, tuple[type[Any], type[Any], Any]] = {
    "_baton/answer": (AnswerParams, AnswerResult, _answer),
    "_baton/hunk": (HunkParams, HunkResult, _hunk),
    "_baton/comment": (CommentParams, CommentResult, _comment),
    "_baton/changes": (ChangesParams, ChangesResult, _changes),
    "_baton/sessions": (SessionsParams, SessionsResult, _sessions),
    "_baton/find": (FindParams, SessionView, _find),
    "_baton/pin": (PinParams, Params, _pin),
    "_baton/unqueue": (UnqueueParams, Params, _unqueue),
    "_baton/tasks": (task_methods.TasksParams, task_methods.TaskList, task_methods.list_tasks),
    "_baton/task": (task_methods.TaskParams, task_methods.TaskResult, task_methods.act),
    task_request.METHOD: (task_request.TaskRequest, task_methods.TaskResult, task_methods.run_task),
    "_baton/files": (FilesParams, FilesResult, _files),
    "_baton/refresh_options": (SessionParams, Params, _refresh_options),
    "_baton/providers": (Params, ProvidersResult, _providers),
}
METHODS: Methods = {name: (shape, _as_json(handler)) for name, (shape, _, handler) in REQUESTS.items()}
