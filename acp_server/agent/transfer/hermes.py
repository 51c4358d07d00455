"""Converting Hermes's sessions to ours. A chain of sessions that compaction made becomes one session.

After compacting, Hermes stores a summary between copies of the first and last messages, under a new id or
the same one. The copies become what `Compacted` keeps, so that the transcript has each message once.
"""

import os
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise
from typing import Any

from acp_server import events as ev
from acp_server.agent.transfer.bundle import Bundle
from acp_server.agent.transfer.hermes_messages import (
    MessageConverter,
    identity,
    is_summary,
    paired,
    parsed,
    text_of,
)
from acp_server.messages import Message, Reply, Text, ToolResult, UserMessage
from acp_server.store import hermes
from acp_server.store.hermes import MessageRecord, SessionRecord
from acp_server.store.transfer import NO_RESULT, Timed
from acp_server.workspace.roots import workspace_of

Line = list[SessionRecord]
_LONGEST_HEAD = 50  # messages that Hermes keeps before a summary; three by default
_SOURCES = {"api_server": "api-server", "subagent": "tool", "wecom_callback": "wecom"}
_OTHER_TOOLS = "The conversation above was held in another agent. Use only the tools that you have now."


def lines(db: sqlite3.Connection) -> list[Line]:
    records = hermes.sessions(db)
    compacted = {record.id for record in records if record.end_reason == "compression"}
    successors: dict[str, SessionRecord] = {}
    # Where a race left two, Hermes follows the one that was compacted in turn, else one that is still open.
    for record in sorted(records, key=lambda r: (r.id in compacted, not r.end_reason)):
        if record.parent_session_id in compacted and _source(record) != "tool" and not _is_branch(record):
            successors[record.parent_session_id] = record
    continuing = {record.id for record in successors.values()}
    found = [[record] for record in records if record.id not in continuing]
    for line in found:
        while successor := successors.pop(line[-1].id, None):
            line.append(successor)
    return found


def bundles(db: sqlite3.Connection, found: Sequence[Line], no_folder: str) -> Generator[Bundle, None, None]:
    """`no_folder` is the root of sessions that never had one, such as those of chat apps."""
    first_ids = {record.id: line[0].id for line in found for record in line}
    for line in found:
        first, last = line[0], line[-1]
        root = next(filter(os.path.isabs, map(_folder, reversed(line))), no_folder)
        workspace = workspace_of(root) if os.path.isdir(root) else root
        started = ev.Started(
            _source(first), root, workspace, parent=first_ids.get(first.parent_session_id, "")
        )
        yield Bundle(
            first.id,
            [(first.started_at, started), *_events(db, line)],
            tokens=(sum(r.input_tokens for r in line), sum(r.output_tokens for r in line)),
            pinned=any(record.pinned for record in line),
            archived=bool(last.archived),
        )


def _config(record: SessionRecord) -> dict[str, Any]:
    return config if isinstance(config := parsed(record.model_config), dict) else {}


def _is_branch(record: SessionRecord) -> bool:
    return "_branched_from" in _config(record)


def _source(record: SessionRecord) -> str:
    source = "tool" if "_delegate_from" in _config(record) else _SOURCES.get(record.source, record.source)
    return source if source in ev.SOURCES else "cli"


def _folder(record: SessionRecord) -> str:
    return record.cwd or str(_config(record).get("cwd") or record.git_repo_root)


def _events(db: sqlite3.Connection, line: Line) -> list[Timed]:
    events: list[Timed] = []
    at, turn, answered = line[0].started_at, "", False

    def end_turn() -> None:
        if turn:
            events.append((at, ev.TurnEnded(turn, "completed" if answered else "interrupted")))

    for when, step in _steps(db, line):
        if isinstance(step, UserMessage):
            end_turn()
            turn, answered = f"hermes-{len(events)}", False
            step = ev.TurnStarted(ev.Prompt(turn, step.content, "hermes"))
        elif isinstance(step, Reply):
            answered, step = not step.calls, ev.Replied(step)
        elif isinstance(step, ToolResult):
            step = ev.ToolEnded(step)
        at = max(at, when)
        if isinstance(step, ev.Replied) and not turn:  # providers want the user to speak first
            turn = f"hermes-{len(events)}"
            events.append((at, ev.TurnStarted(ev.Prompt(turn, (Text("(no prompt)"),), "hermes"))))
        events.append((at, step))
    end_turn()
    model = f", where it used {line[-1].model}" if line[-1].model else ""
    return [*events, (at, ev.Noted(_OTHER_TOOLS)), (at, ev.Notice(f"Imported from Hermes{model}."))]


def _steps(db: sqlite3.Connection, line: Line) -> Iterator[tuple[float, Message | ev.Event]]:
    translator = MessageConverter()
    previous: list[MessageRecord] = []
    for session in line:
        for number, stretch in enumerate(_stretches(hermes.messages(db, session.id))):
            new = stretch
            if number or session is not line[0]:
                yield from (
                    (0, ToolResult(call, NO_RESULT, failed=True)) for _, call in translator.unanswered
                )
                summary, copies, new = _after_compaction(previous, stretch)
                kept = paired([message for record in copies if (message := translator.message(record))])
                translator.unanswered = []
                yield 0, ev.Compacted(session.id, summary, kept)
            if session.title and not number:
                yield 0, ev.Titled(session.title, "user")
            yield from ((r.timestamp, message) for r in new if (message := translator.message(r)))
            previous = stretch


def _stretches(records: list[MessageRecord]) -> list[list[MessageRecord]]:
    """A session's messages, cut where it was compacted in place. Only the last cut is flagged."""
    old = sum(not record.active for record in records)
    keys = [identity(record) for record in records[:old]]
    starts, summary_seen = [0], False
    for index in range(old):
        if is_summary(records[index]):
            start = starts[-1]
            heads = range(min(_LONGEST_HEAD, (index - start) // 2), 0, -1)
            head = next((n for n in heads if keys[index - n : index] == keys[start : start + n]), 0)
            if head or summary_seen or index > start + 3:  # or it is the summary that a successor opens with
                starts.append(index - head)
            summary_seen = True
    cuts = [*starts, old, len(records)] if old else [0, len(records)]
    return [records[start:end] for start, end in pairwise(cuts)]


def _after_compaction(
    previous: list[MessageRecord], stretch: list[MessageRecord]
) -> tuple[str, list[MessageRecord], list[MessageRecord]]:
    """The summary, the messages that were copied, and those that are new."""
    at = next((index for index, record in enumerate(stretch) if is_summary(record)), None)
    if at is None:
        summary, head, rest = "(Hermes stored no summary.)", [], stretch
    else:
        summary, head, rest = text_of(stretch[at]), stretch[:at], stretch[at + 1 :]
    before, after = list(map(identity, previous)), list(map(identity, rest))
    lengths = range(min(len(before), len(after)), 0, -1)
    tail = next((n for n in lengths if before[-n] == after[0] and before[-n:] == after[:n]), 0)
    return summary, head + rest[:tail], rest[tail:]
