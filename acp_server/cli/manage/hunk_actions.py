"""`baton approvals edit`, `comment` and `changes`."""

import os
from argparse import Namespace

from acp_server.agent.approvals import answering
from acp_server.agent.door import approvals, sessions
from acp_server.agent.engine import Engine
from acp_server.cli.manage import approval_trail, output
from acp_server.errors import BatonError
from acp_server.store import approvals as stored
from acp_server.store import audit
from acp_server.store.database import Store
from acp_server.workspace.roots import workspace_of


async def _chosen(engine: Engine, args: Namespace) -> tuple[str, int]:
    _, review = await answering.find(engine, args.approval)
    if args.hunk is None and len(review.undecided) > 1:
        reason = f"{len(review.undecided)} are waiting"
        raise BatonError("Which hunk?", reason, "name it with --hunk N", "usage")
    return review.approval.id, args.hunk - 1 if args.hunk else next(iter(review.undecided), 0)


async def edit(args: Namespace, _: Store) -> int:
    from acp_server.terminal import outside

    async with Engine(args.home) as engine:
        name, number = await _chosen(engine, args)
        found = await approvals.sides(engine, name, number)
        if (text := await outside.edit(found.file_name, found.to_edit)) is None:
            print("Not saved, so the hunk still waits.")
            return 1
        version = approvals.OwnVersion(text, found.mine)
        review = (
            await approvals.answer_by_id(engine, "cli", name, "accept", (number,), version=version)
        ).review
    print(f"hunk {number + 1}: {output.line(approval_trail.describe_result(review, number))}")
    return int(number in review.results and review.results[number].result != "done")


async def comment(args: Namespace, _: Store) -> None:
    async with Engine(args.home) as engine:
        name, number = await _chosen(engine, args)
        output.say((await approvals.comment(engine, "cli", name, number, " ".join(args.comment))).text)


async def changes(args: Namespace, store: Store) -> None:
    async with Engine(args.home) as engine:
        row = await sessions.find_row(engine, args.session, workspace_of(os.getcwd()))
        offered = await approvals.walk(engine, "cli", await engine.open(row.id), "all" if args.all else "")
    if isinstance(offered, str):
        output.say(offered)
        return
    name = offered.approval.id
    await approval_trail.print_trail(
        store, await store.read(audit.trail, (await store.read(stored.find, name)).seq)
    )
    output.say(f"\nRevert with `baton approvals reject {name} --hunk N`, and keep the rest with `accept`.")
