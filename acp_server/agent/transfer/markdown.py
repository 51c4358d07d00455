"""A session as a Markdown page for people to read."""

import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from acp_server import events as ev
from acp_server.agent.approvals.plan_text import file_header, item_text
from acp_server.agent.transfer.sharing import shared
from acp_server.errors import BatonError
from acp_server.messages import Attachment, Block, Text
from acp_server.plans import Approval, FileItem
from acp_server.store import sessions
from acp_server.text import fenced, printable, shorten

LONGEST_RESULT = 4000  # characters of a tool's output; JSONL keeps it all


def export(db: sqlite3.Connection, session: str, home: Path) -> list[str]:
    row = sessions.get(db, session)
    secrets, entries, _ = shared(db, home, row)
    facts = {
        "Session": row.latest_id,
        "Source": row.source,
        "Folder": row.root,
        "Model": row.model,
        "Started": _time(row.created_at),
    }
    parts = [
        f"# {_plain(secrets.mask(row.title or '') or shorten(secrets.mask(row.preview), 60) or row.latest_id)}",
        "\n".join(f"- {name}: {_code(value)}" for name, value in facts.items() if value),
    ]
    calls: dict[str, str] = {}
    speaking = False
    for _, at, event in entries:
        if isinstance(event, ev.TurnStarted | ev.Steered):
            parts += [f"## User · {_time(at)}", *map(_block, event.prompt.content)]
            speaking = False
        elif isinstance(event, ev.Replied):
            parts += [] if speaking else ["## Agent"]
            parts.append(_closed(event.reply.text))
            calls = {c.id: c.title or f"{c.name} {shorten(c.arguments, 200)}" for c in event.reply.calls}
            speaking = True
        else:
            parts += _aside(event, calls, row.root)
    return [printable(part) + "\n" for part in parts if part.strip()]


def _aside(event: ev.Event, calls: dict[str, str], root: str) -> Iterator[str]:
    match event:
        case ev.ToolEnded(result):
            yield f"**Tool{' failed' if result.failed else ''}:** {_code(calls.get(result.call, result.call))}"
            left_out = len(result.text) - LONGEST_RESULT
            more = f"\n… {left_out:,} more characters" if left_out > 0 else ""
            yield fenced(result.text[:LONGEST_RESULT] + more)
        case ev.Proposed(approval, asked) if asked or approval.kind == "edit":
            yield f"**Proposed:** {_plain(approval.title)}"
            yield fenced(_plan(approval, root), "diff" if approval.kind == "edit" else "")
        case ev.Decided() if event.by != "baton" or event.verdict != "accepted":
            yield f"*{_plain(f'{event.verdict.capitalize()} by {event.by}: {event.reason}'.rstrip(': '))}*"
        case ev.TurnEnded(stop=stop) if stop != "completed":
            failure = BatonError(event.error, event.reason, event.next)
            yield f"*{_plain(f'The turn ended ({stop}). {failure}')}*"
        case ev.Compacted(successor, summary):
            yield f"## Compacted, and continued as {_code(successor)}"
            yield _quoted(summary)
        case ev.Moved(folder):
            yield f"*Moved to* {_code(folder)}"
        case ev.Rewound():
            yield "*Rewound to an earlier prompt*"
        case ev.Undone(redo=redo):
            yield f"*A turn's changes were {'redone' if redo else 'undone'}*"


def _plan(approval: Approval, root: str) -> str:
    parts, path = [], ""
    for item in approval.items:
        if isinstance(item, FileItem) and item.path != path:
            parts.append(file_header(item, root))
            path = item.path
        parts.append(item_text(item))
    return "".join(parts)


def _block(block: Block) -> str:
    if isinstance(block, Text):
        return _quoted(block.text)
    return f"*Attached:* {_code(block.uri if isinstance(block, Attachment) else block.mime)}"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _without_html(text).splitlines())


def _closed(reply: str) -> str:
    """Close a code block that a cut-off reply left open, or it would swallow the rest of the page."""
    fence = ""
    for marks, rest in re.findall(r"^(`{3,}|~{3,})(.*)$", reply, re.MULTILINE):
        if not fence and "`" not in rest:
            fence = marks
        elif fence and marks.startswith(fence) and not rest.strip():
            fence = ""
    return _without_html(f"{reply.rstrip()}\n{fence}".rstrip())


def _without_html(markdown: str) -> str:
    """Outside code, `List<int>` and `<script>` are shown as they were written."""
    code = r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)"
    block = r"^ *(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)^ *(?P=fence)[`~]* *$"
    tag = r"\\.|(?P<tag><)(?=[A-Za-z/!?])"
    return re.sub(
        f"{code}|{block}|{tag}", lambda m: "&lt;" if m["tag"] else m[0], markdown, flags=re.MULTILINE
    )


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~]", r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    line = " ".join(text.split())
    marks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"`{line}`" if marks == "`" else f"{marks} {line} {marks}"


def _time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
