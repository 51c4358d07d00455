"""`baton sessions list`, `search`, `show` and `stats`. None of them loads the engine."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from acp_server import events as ev
from acp_server.cli.manage import output
from acp_server.cli.manage.options import find_session, find_workspace
from acp_server.config import load_settings
from acp_server.messages import dollars, typed_text
from acp_server.store import log, sessions, stats
from acp_server.store.database import Store
from acp_server.store.sessions import SessionRow
from acp_server.text import ago, plural, shorten

_SHOWN_TURNS = 3


def as_json(home: Path, row: SessionRow) -> dict[str, object]:
    same = (
        "title",
        "preview",
        "source",
        "root",
        "workspace",
        "model",
        "messages",
        "input_tokens",
        "output_tokens",
    )
    return {
        "id": row.latest_id,
        **{name: getattr(row, name) for name in same},
        "parent": row.parent or None,
        "created_at": output.timestamp(row.created_at),
        "updated_at": output.timestamp(row.updated_at),
        "status": sessions.activity(home, row),
        "draft_files": row.drafted,
        "pinned": bool(row.pinned),
        "archived": bool(row.archived),
    }


def session_table(home: Path, rows: Sequence[SessionRow]) -> None:
    def last_active(row: SessionRow) -> str:
        marks = {"running": "● running", "waiting": "◆ waiting", "idle": ago(row.updated_at)}
        flags = [name for name, holds in (("draft", row.drafted), ("pinned", row.pinned)) if holds]
        return ", ".join([marks[sessions.activity(home, row)], *flags])

    cells = [(row.title or "—", row.preview, last_active(row), row.latest_id) for row in rows]
    output.table(("Title", "Preview", "Last Active", "ID"), cells, flexible=("Preview", "Title"))


async def list_sessions(args: Namespace, store: Store) -> None:
    if load_settings(args.home).session.archive_after_days:
        from acp_server.agent.engine import Engine
        from acp_server.agent.session import lifecycle

        async with Engine(args.home) as engine:
            await lifecycle.archive_idle(engine)
    rows = await store.read(
        sessions.recent,
        limit=args.limit + 1,
        sources=args.source or (),
        subagents=bool(args.source),
        workspace=await find_workspace(store, args.workspace),
        archived=args.archived,
    )
    if args.json:
        output.print_json([as_json(args.home, row) for row in rows[: args.limit]])
    elif rows:
        session_table(args.home, rows[: args.limit])
        if len(rows) > args.limit:
            output.more_not_shown(args.limit)
    else:
        narrowed = args.source or args.workspace or args.archived
        print("No sessions match." if narrowed else "No sessions. Start one with `baton`.")


async def search_sessions(args: Namespace, store: Store) -> None:
    from acp_server.store.search import search

    workspace = await find_workspace(store, args.workspace)
    query = " ".join(args.query)
    found = await search(store, query, workspace=workspace, sources=args.source or (), limit=args.limit + 1)
    hits = found[: args.limit]
    if args.json:
        output.print_json([as_json(args.home, row) | {"excerpt": excerpt} for row, excerpt in hits])
        return
    room = output.columns() or 200
    for row, excerpt in hits:
        about = f"  {row.latest_id}  {ago(row.updated_at)}{', archived' if row.archived else ''}"
        title = output.cut(
            output.line(row.title or row.preview), max(room - len(about), output.NARROWEST_COLUMN)
        )
        print(output.paint(title, output.BOLD) + output.paint(about, output.DIM))
        print(
            " ", output.cut(output.line(row.preview if excerpt == row.title else excerpt), max(room - 2, 2))
        )
    if len(found) > args.limit:
        output.more_not_shown(args.limit)
    elif not hits:
        print("No sessions match.")


async def show(args: Namespace, store: Store) -> None:
    row = await find_session(store, args.session)
    kinds = ("started", "mode_set", "role_set", "compacted")
    ids, mode, role = [row.id], "", None
    for _, _, event in await store.read(log.history, row.id, kinds=kinds):
        if isinstance(event, ev.Started | ev.ModeSet):
            mode = event.mode
        elif isinstance(event, ev.RoleSet):
            role = event.role and event.role.name
        elif isinstance(event, ev.Compacted) and event.successor not in ids:
            ids.append(event.successor)
    if args.json:
        output.print_json(as_json(args.home, row) | {"lineage": ids, "mode": mode, "role": role})
        return
    status = [
        sessions.activity(args.home, row),
        "pinned" if row.pinned else "",
        "archived" if row.archived else "",
    ]
    output.facts(
        {
            "Title": row.title,
            "ID": row.latest_id,
            "Earlier ids": ", ".join(ids[:-1]),
            "Parent": row.parent,
            "Status": ", ".join(filter(None, status)),
            "Draft": f"changes to {plural(row.drafted, 'file')}" if row.drafted else "",
            "Source": row.source,
            "Root": row.root if Path(row.root).is_dir() else f"{row.root} (gone)",
            "Model": row.model,
            "Mode": mode,
            "Role": role,
            "Started": output.clock(row.created_at),
            "Last active": output.clock(row.updated_at),
            "Messages": f"{row.messages:,}",
            "Tokens": f"{row.input_tokens:,} in, {row.output_tokens:,} out",
        }
    )
    first, earlier = await store.read(log.last_turns, row.id, _SHOWN_TURNS)
    print(output.paint(f"\n… {plural(earlier, 'earlier message')} …", output.DIM) if earlier else "")
    for _, _, event in await store.read(
        log.history, row.id, first=first, kinds=("turn_started", "steered", "replied")
    ):
        if isinstance(event, ev.TurnStarted | ev.Steered):
            print(
                output.paint("●", output.YELLOW), output.line(shorten(typed_text(event.prompt.content), 300))
            )
        elif isinstance(event, ev.Replied) and event.reply.text.strip():
            print(output.paint("◆", output.GREEN), output.line(shorten(event.reply.text, 200)))


async def show_stats(args: Namespace, store: Store) -> None:
    sources, size = await store.read(stats.by_source), await store.read(stats.size)
    total = stats.Totals(*map(sum, zip((0,) * len(stats.Totals._fields), *sources.values(), strict=True)))
    if args.json:
        by_source = {source: totals._asdict() for source, totals in sources.items()}
        output.print_json({**total._asdict(), "by_source": by_source, "bytes": size, "path": str(store.path)})
        return
    rows = [
        (
            name,
            *(f"{n:,}" for n in (one.sessions, one.messages, one.input_tokens, one.output_tokens)),
            f"{one.cached_tokens / max(one.input_tokens, 1):.0%}",
            dollars(one.cost) if one.cost else "-",
        )
        for name, one in (*sources.items(), ("all", total))
    ]
    output.table(("Source", "Sessions", "Messages", "Tokens in", "Tokens out", "Cached", "Cost"), rows)
    output.say(f"\nStore: {output.byte_size(size)} in {store.path}")
