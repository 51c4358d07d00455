"""`baton tasks list`, `review`, `stop`, `continue` and `discard`."""

import asyncio
import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

import msgspec

from acp_server.agent.door import sessions, tasks
from acp_server.agent.door.core import Engine, Session, Surface
from acp_server.agent.door.tasks import TaskView
from acp_server.cli.manage import approval_commands, output
from acp_server.cli.manage.options import find_workspace
from acp_server.store.database import Store

_SHORT_ID = 6
_CLEAR = "\x1b[H\x1b[J"


async def list_tasks(args: Namespace, store: Store) -> None:
    workspace = await find_workspace(store, args.workspace)
    async with Engine(args.home) as engine:
        if args.watch:
            await _watch(engine, workspace, as_json=args.json)
        elif args.json:
            output.print_json(msgspec.to_builtins(await tasks.listed(engine, workspace)))
        else:
            _print(await tasks.listed(engine, workspace))


async def _watch(engine: Engine, workspace: str | None, *, as_json: bool) -> None:
    async def redraw(views: Sequence[TaskView]) -> None:
        while True:
            print(_CLEAR, end="")
            _print(views)
            sys.stdout.flush()
            await asyncio.sleep(1)  # for the clocks

    drawing = None
    async for views in tasks.watch(engine, workspace):
        if as_json:
            print(output.harmless_json(json.dumps(msgspec.to_builtins(views))), flush=True)
        elif sys.stdout.isatty():
            if drawing:
                drawing.cancel()
            drawing = engine.tasks.start(redraw(views))
        else:
            _print(views)
            print(flush=True)


def _print(views: Sequence[TaskView]) -> None:
    if not views:
        print("Nothing is going on.")
        return
    cells = [
        (
            view.session_id[-_SHORT_ID:],
            view.label,
            view.title,
            os.path.basename(view.workspace),
            view.size,
            view.check,
            _duration((view.ended_at or time.time()) - view.started_at),
            view.usage.brief,
        )
        for view in views
    ]
    headings = ("ID", "State", "Title", "Workspace", "Change", "Last check", "Time", "Cost")
    output.table(headings, cells, flexible=("Title", "Workspace", "Last check"))
    for view in views:
        if view.state in ("waiting", "failed", "interrupted"):
            print(output.line(f"{view.session_id[-_SHORT_ID:]} {view.label}: {view.detail}"))


def _duration(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


async def _find(engine: Engine, name: str) -> Session:
    named = [view.session_id for view in await tasks.listed(engine) if view.session_id[-_SHORT_ID:] == name]
    return await sessions.find(engine, named[0] if len(named) == 1 else name, ".")


async def id_of(args: Namespace) -> str:
    async with Engine(args.home) as engine:
        return (await _find(engine, args.task)).id


async def act(args: Namespace, store: Store) -> None:
    surface = Surface("cli")
    async with Engine(args.home) as engine:
        session = await _find(engine, args.task)
        if args.verb == "review":
            review = await tasks.review(engine, session, surface)
            return await approval_commands.show(Namespace(approval=review.approval.id, json=False), store)
        action, done = {
            "stop": (tasks.stop, "Stopped" if session.state.turn else "It had already ended"),
            "continue": (tasks.go_on, "Going on in the background"),
            "discard": (tasks.discard, "Discarded"),
        }[args.verb]
        await action(engine, session, surface)
        print(output.line(f"{done}: {session.state.title or session.id}"))
    return None
