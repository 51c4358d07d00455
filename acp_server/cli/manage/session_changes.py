"""`baton sessions rename`, `pin`, `archive`, `move`, `delete` and `prune`."""

import os
from argparse import Namespace
from collections.abc import Sequence

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import deleting, lifecycle, moving
from acp_server.cli.manage import output
from acp_server.cli.manage.options import find_session, find_workspace
from acp_server.cli.manage.session_reports import as_json, session_table
from acp_server.store import sessions, stats
from acp_server.store.database import Store
from acp_server.store.sessions import SessionRow
from acp_server.text import plural

_SHOWN_BEFORE_DELETING = 20


async def _named(store: Store, names: Sequence[str]) -> list[SessionRow]:
    """Find all the named sessions, before any of them is changed."""
    return list(dict.fromkeys([await find_session(store, name) for name in names]))


def _label(row: SessionRow) -> str:
    return f"{row.latest_id} ({row.title})" if row.title else row.latest_id


async def rename(args: Namespace, store: Store) -> None:
    row = await find_session(store, args.session)
    async with Engine(args.home) as engine:
        title = await lifecycle.set_title(await engine.open(row.id), " ".join(args.title))
    output.say(f"Renamed {row.latest_id} to {title}")


async def set_flag(args: Namespace, store: Store) -> None:
    for row in await _named(store, args.sessions):
        await store.write(sessions.set_flag, row.id, args.flag, args.value)
        output.say(f"{(args.flag if args.value else 'un' + args.flag).capitalize()} {_label(row)}")


async def move(args: Namespace, store: Store) -> None:
    row = await find_session(store, args.session)
    async with Engine(args.home) as engine:
        session = await engine.open(row.id)
        await moving.repin(engine, session, Surface("cli"), os.path.expanduser(args.folder))
    output.say(f"Moved {_label(row)} to {session.state.root}")


async def delete(args: Namespace, store: Store) -> int:
    rows = await _named(store, args.sessions)
    if not args.yes and not _agreed(args, rows):
        return 1
    await _remove(args, store, rows)
    return 0


async def prune(args: Namespace, store: Store) -> int:
    async def chosen() -> list[SessionRow]:
        rows = await store.read(
            sessions.recent,
            limit=2**62,
            sources=args.source or (),
            workspace=await find_workspace(store, args.workspace),
            archived=args.archived or None,
            before=(args.older_than, ""),
        )
        # A draft that waits for its review is in no file, so the session holds the only copy of it.
        unwanted = (row for row in rows if not (row.pinned or row.drafted))
        idle = [row for row in unwanted if sessions.activity(args.home, row) == "idle"]
        # A sub-agent's session goes with its parent, unless sub-agents were asked for.
        return idle if args.source else [row for row in idle if not row.is_subagent]

    rows = await chosen()
    if args.dry_run and args.json:
        output.print_json([as_json(args.home, row) for row in rows])
    elif not rows and not args.json:
        print(f"No sessions to prune from before {output.clock(args.older_than)}.")
    elif args.dry_run:
        session_table(args.home, rows)
        print(f"Would delete {plural(len(rows), 'session')}.")
    elif args.yes or not rows or _agreed(args, rows):
        still_idle = set(await chosen())  # one may have been resumed while the question waited
        await _remove(args, store, [row for row in rows if row in still_idle])
    else:
        return 1
    return 0


def _agreed(args: Namespace, rows: list[SessionRow]) -> bool:
    if not args.json:
        session_table(args.home, rows[:_SHOWN_BEFORE_DELETING])
        if len(rows) > _SHOWN_BEFORE_DELETING:
            print(f"… and {len(rows) - _SHOWN_BEFORE_DELETING:,} more")
        print(flush=True)
    agreed = output.confirm(f"Delete {plural(len(rows), 'session')} for good?")
    if not agreed and not args.json:
        print("Nothing was deleted.")
    return agreed


async def _remove(args: Namespace, store: Store, rows: list[SessionRow]) -> None:
    listed = [as_json(args.home, row) for row in rows]
    before = await store.read(stats.size)
    async with Engine(args.home) as engine:
        await deleting.delete(engine, rows)
    freed = max(before - await store.read(stats.size), 0)
    if args.json:
        output.print_json(listed)
    else:
        print(f"Deleted {plural(len(rows), 'session')} and freed {output.byte_size(freed)}.")
