"""`baton grants list` and `revoke`."""

import sqlite3
from argparse import Namespace

from acp_server.cli.manage import output
from acp_server.cli.manage.options import find_workspace
from acp_server.errors import BatonError
from acp_server.store import approvals
from acp_server.store.database import Store
from acp_server.text import ago


async def list_grants(args: Namespace, store: Store) -> None:
    rows = await store.read(approvals.grants, await find_workspace(store, args.workspace))
    if args.json:
        output.print_json([row._asdict() | {"at": output.timestamp(row.at)} for row in rows])
    elif rows:
        cells = [(str(r.id), r.tool, r.scope or "any", ago(r.at), r.workspace) for r in rows]
        output.table(("ID", "Tool", "Allows", "Granted", "Workspace"), cells)
    else:
        print("No grants.")


async def revoke(args: Namespace, store: Store) -> None:
    if bool(args.grants) == bool(args.all or args.workspace):
        reason = "give their numbers, or --workspace or --all, but not both"
        raise BatonError("Cannot tell which grants to revoke", reason, "see `baton grants list`", "usage")
    rows = {r.id: r for r in await store.read(approvals.grants, await find_workspace(store, args.workspace))}
    numbers = list(dict.fromkeys(args.grants or rows))

    def revoke_all(db: sqlite3.Connection) -> None:
        for number in numbers:
            approvals.revoke(db, number)

    await store.write(revoke_all)
    for row in (rows[number] for number in numbers):
        print(output.line(f"Revoked {row.tool} {row.scope} in {row.workspace}"))
    if not numbers:
        print("No grants.")
