"""`baton audit`."""

from argparse import Namespace

from acp_server.cli.manage import approval_trail, output
from acp_server.cli.manage.options import find_session, find_workspace
from acp_server.store import audit
from acp_server.store.audit import Trail
from acp_server.store.database import Store


async def show_trail(args: Namespace, store: Store) -> None:
    def keep(trail: Trail) -> bool:
        review = approval_trail.review_of(trail)
        decisions = review.decisions.values()
        return (
            args.kind in (None, review.approval.kind)
            and args.status in (None, *approval_trail.statuses(review), *(d.verdict for d in decisions))
            and (args.by is None or any(args.by.lower() in d.by.lower() for d in decisions))
        )

    found = await store.read(
        audit.recent,
        limit=args.limit + 1,
        session=(await find_session(store, args.session)).id if args.session is not None else None,
        workspace=await find_workspace(store, args.workspace),
        since=args.since,
        keep=keep,
    )
    shown = found[: args.limit]
    if args.json:
        output.print_json([await approval_trail.as_json(store, trail) for trail in shown])
        return
    for trail in shown:
        if trail is not shown[0]:
            print()
        await approval_trail.print_trail(store, trail)
    if len(found) > args.limit:
        output.more_not_shown(args.limit)
    elif not found:
        print("No approvals match.")
