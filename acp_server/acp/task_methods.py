"""The `_baton/` methods for background tasks and the list of what is going on."""

from typing import Literal

import msgspec

from acp_server.acp import wire
from acp_server.acp.client_state import ClientState
from acp_server.acp.wire import Params
from acp_server.agent.door import task_host, tasks
from acp_server.agent.door.core import Surface
from acp_server.agent.door.tasks import TaskView
from acp_server.resident.task_request import TaskRequest
from acp_server.workspace.roots import workspace_of


class TasksParams(Params, frozen=True):
    cwd: str | None = None


class TaskList(Params, frozen=True):
    tasks: tuple[TaskView, ...]


class TaskParams(Params, frozen=True):
    session_id: str
    action: Literal["review", "stop", "continue", "detach", "discard"]


class TaskResult(Params, frozen=True):
    session_id: str
    approval_id: str = ""  # after `review`


async def list_tasks(server: ClientState, params: TasksParams) -> TaskList:
    workspace = workspace_of(wire.absolute(params.cwd)) if params.cwd else None
    lists = tasks.watch(server.engine, workspace)
    first = await anext(lists)

    async def keep_telling() -> None:
        async for views in lists:
            server.client.connection.notify("_baton/tasks_changed", msgspec.to_builtins(TaskList(views)))

    if server.watching_tasks:
        server.watching_tasks.cancel()
    server.watching_tasks = server.engine.tasks.start(keep_telling())
    return TaskList(first)


async def act(server: ClientState, params: TaskParams) -> TaskResult:
    engine, session = server.engine, await server.any_session(params.session_id)
    opened = server.opened.get(params.session_id)
    surface = opened.handle.surface if opened else Surface(server.client.name)
    if params.action == "review":
        return TaskResult(session.id, (await tasks.review(engine, session, surface)).approval.id)
    if params.action == "detach":
        if opened and opened.handle.would_interrupt:
            await tasks.go_on(engine, session, surface)
        return TaskResult(session.id)
    action = {"stop": tasks.stop, "continue": tasks.go_on, "discard": tasks.discard}[params.action]
    await action(engine, session, surface)
    return TaskResult(session.id)


async def run_task(server: ClientState, request: TaskRequest) -> TaskResult:
    return TaskResult((await task_host.host_of(server.engine).take(request)).id)
