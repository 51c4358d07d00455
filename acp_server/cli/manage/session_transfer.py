"""`baton sessions export` and `import`."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from acp_server.cli.manage import output
from acp_server.cli.manage.options import find_session, find_workspace
from acp_server.errors import BatonError
from acp_server.store import sessions, transfer
from acp_server.store.database import Store
from acp_server.text import plural
from acp_server.workspace.roots import real_folder

_OUTCOMES = {
    "updated": "brought up to date",
    "present": "already here",
    "differs": "left alone, having gone on differently here",
    "empty": "passed over, having no messages",
}


async def export(args: Namespace, store: Store) -> None:
    to_file = args.output not in (None, "-")
    by_suffix = {".jsonl": "jsonl", ".md": "markdown"}.get(Path(args.output or "").suffix.lower())
    as_jsonl = (args.format or by_suffix or ("markdown" if args.sessions else "jsonl")) == "jsonl"
    ids = await _chosen(args, store, as_jsonl)
    if not to_file:
        await _write(store, ids, as_jsonl, sys.stdout)
        return
    path = Path(args.output).expanduser()
    if os.path.lexists(path):
        raise BatonError(f"Cannot export to {path}", "it exists already", "choose another name, or remove it")
    # A transcript may hold secrets, so the file is the owner's alone.
    with open(path, "x", encoding="utf-8", newline="", opener=lambda p, f: os.open(p, f, 0o600)) as file:
        try:
            await _write(store, ids, as_jsonl, file)
            file.flush()
        except BaseException:
            path.unlink()
            raise
    output.say(f"Exported {plural(len(ids), 'session')} to {path}")


async def _chosen(args: Namespace, store: Store, as_jsonl: bool) -> list[str]:
    if bool(args.sessions) == bool(args.all or args.source or args.workspace):
        reason = "name sessions, or choose them with --all, --source or --workspace, but not both"
        raise BatonError("Cannot tell what to export", reason, "try `baton sessions export latest`", "usage")
    if args.sessions:
        rows = [await find_session(store, name) for name in args.sessions]
    else:
        workspace = await find_workspace(store, args.workspace)
        sources, subagents = args.source or (), bool(args.source or as_jsonl)
        rows = await store.read(
            sessions.recent,
            limit=2**62,
            sources=sources,
            subagents=subagents,
            workspace=workspace,
            archived=None,
        )
        rows.reverse()
    if not rows:
        raise BatonError("Nothing to export", "no session matches", "see `baton sessions list`", "not_found")
    ids = [row.id for row in rows]
    if as_jsonl:
        ids = [name for own in ids for name in await store.read(transfer.with_sub_agents, own)]
    return list(dict.fromkeys(ids))


async def _write(store: Store, ids: Sequence[str], as_jsonl: bool, file: TextIO) -> None:
    from acp_server.agent.transfer import jsonl, markdown

    for session in ids:
        for line in await store.read(jsonl.export if as_jsonl else markdown.export, session, store.home):
            print(output.harmless_json(line) if as_jsonl else line, file=file)


async def import_sessions(args: Namespace, store: Store) -> None:
    from acp_server.agent.transfer.importing import import_file

    folder = args.folder and real_folder(os.path.expanduser(args.folder))
    results = await import_file(store, args.file, output.show_progress, folder)
    if args.json:
        output.print_json([result._asdict() for result in results])
        return
    outcomes = Counter[str](result.outcome for result in results)
    others = [f"{outcomes[outcome]:,} {words}" for outcome, words in _OUTCOMES.items() if outcomes[outcome]]
    print("; ".join([f"Imported {plural(outcomes['imported'], 'session')}", *others]) + ".")
    for change, times in Counter(change for result in results for change in result.changes).items():
        print(f"In {plural(times, 'session')}, {output.line(change)}.")
