"""`baton approvals list`, `show`, `accept` and `reject`."""

from argparse import Namespace

from acp_server.cli.manage import approval_trail, output
from acp_server.cli.manage.options import find_workspace
from acp_server.errors import BatonError
from acp_server.plans import Ask
from acp_server.store import approvals, audit
from acp_server.store.database import Store
from acp_server.text import ago


async def list_waiting(args: Namespace, store: Store) -> None:
    workspace = await find_workspace(store, args.workspace)
    rows = [row for row in await store.read(approvals.waiting) if workspace in (None, row.workspace)]
    waiting = [await store.read(audit.trail, row.seq) for row in rows]
    if args.json:
        output.print_json([await approval_trail.as_json(store, trail) for trail in waiting])
    elif waiting:
        cells = [
            (
                a.id,
                a.kind,
                a.risk,
                a.title,
                trail.session.title or trail.session.latest_id,
                ago(trail.at),
            )
            for trail in waiting
            for a in [trail.proposed.approval]
        ]
        output.table(
            ("ID", "Kind", "Risk", "Title", "Session", "Asked"), cells, flexible=("Session", "Title")
        )
    else:
        print("Nothing is waiting.")


async def show(args: Namespace, store: Store) -> None:
    trail = await store.read(audit.trail, (await store.read(approvals.find, args.approval)).seq)
    if args.json:
        output.print_json(await approval_trail.as_json(store, trail))
        return
    await approval_trail.print_trail(store, trail)
    approval = trail.proposed.approval
    if approval_trail.review_of(trail).undecided:
        option = " [--hunk N]" if len(approval.items) > 1 else ""
        if isinstance(approval.items[0], Ask):
            option = " ANSWER"
        output.say(f"\nAnswer with `baton approvals accept {approval.id}{option}`, or with `reject`.")
        if approval.grants:
            output.say(
                f"--always also allows {', '.join(f'`{g}`' for g in approval.grants)} in this workspace."
            )


async def answer(args: Namespace, store: Store) -> int:
    """Exits with 1 if an accepted change did not land."""
    from acp_server.agent.approvals import answering
    from acp_server.agent.engine import Engine, Surface

    chosen = tuple(number - 1 for number in args.hunk) if args.hunk else None
    given = answering.Answer(args.accept, chosen, args.reason, args.always, " ".join(args.answer))
    surface = Surface("cli")
    async with Engine(args.home) as engine:
        session, review = await answering.find(engine, args.approval)
        if given.text and not isinstance(review.approval.items[0], Ask):
            advice = "choose hunks with --hunk N, and give a reason with --reason"
            raise BatonError(f"Cannot use {given.text!r}", "this approval is not a question", advice, "usage")
        if given.text:
            given = answering.typed_under_list(review.approval, given.text)
        items = await answering.answer(engine, session, surface, review, given)
        await answering.wait_until_applied(engine, session, surface, review, items)
        parked = session.state.turn and not session.is_running()
    if args.json:
        row = await store.read(approvals.find, review.approval.id)
        output.print_json(await approval_trail.as_json(store, await store.read(audit.trail, row.seq)))
    else:
        yes, no = ("Kept", "Reverted") if review.approval.is_walk else ("Accepted", "Rejected")
        print(output.line(f"{yes if args.accept else no}: {review.approval.title}"))
        for number in range(len(review.approval.items)):
            if len(review.approval.items) > 1 or (review.changes_files and number in review.results):
                print(f"  hunk {number + 1}: {output.line(approval_trail.describe_result(review, number))}")
        if parked and not review.undecided:
            output.say(f"The turn goes on where the session is open, or with `baton --resume {session.id}`.")
    missed = any(review.results[n].result != "done" for n in items if n in review.results)
    return int(review.changes_files and missed)
