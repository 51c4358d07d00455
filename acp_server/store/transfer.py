"""Writing a log that comes from elsewhere, an import or a damaged store, so that nothing in it is left open."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from acp_server import events as ev
from acp_server.errors import BatonError
from acp_server.events import Event
from acp_server.messages import ToolResult
from acp_server.store import log, sessions, titles

Timed = tuple[float, Event]
NO_RESULT = "No result was recorded."
_WHY = "the record ends here"


@dataclass
class Replay:
    """Appends a session's events. Every call gets one result, every item one outcome, every turn an end."""

    db: sqlite3.Connection
    session: str
    at: float = 0
    turn: str | None = None
    calls: list[str] = field(default_factory=list)
    queued: set[str] = field(default_factory=set)
    proposed: set[str] = field(default_factory=set)
    items: dict[str, range] = field(default_factory=dict)  # of this turn's approvals
    standalone: set[str] = field(default_factory=set)  # those of them that no call raised
    unfinished: dict[str, set[int]] = field(default_factory=dict)  # accepted, with no result

    def add(self, at: float, event: Event) -> None:
        if isinstance(event, ev.TurnStarted):
            self._end_turn()
        elif isinstance(event, ev.TurnEnded):
            self._settle(spared=set(self.standalone))
        elif isinstance(event, ev.Replied | ev.Steered):
            self._answer_calls()
        self.at = at
        if self._fits(event):
            self._write(event)

    def close(self) -> None:
        self._end_turn()
        self._settle()
        for prompt in sorted(self.queued):
            self._write(ev.Unqueued(prompt))

    def _fits(self, event: Event) -> bool:
        match event:
            case ev.ToolEnded(result):
                return result.call in self.calls
            case ev.Steered():
                return self.turn is not None
            case ev.Proposed(approval):
                return bool(approval.items) and approval.id not in self.proposed
            case ev.Decided() | ev.Begun() | ev.Finished():
                return bool(event.items) and all(n in self.items.get(event.approval, ()) for n in event.items)
            case ev.Settled(approval) | ev.Kept(approval):
                return approval in self.standalone
            case ev.Compacted(successor):
                return line_of(self.db, successor) in (None, self.session)
        return not isinstance(event, log.DELTAS)

    def _write(self, event: Event) -> None:
        if isinstance(event, ev.Titled) and event.origin == "user":
            try:
                titles.typed(self.db, self.session, event.title)
            except BatonError:  # nobody is typing now, so a clash gets a number
                event = ev.Titled(event.title, "rule")
        # An "always" stays in the record, but grants nothing in this store.
        last_grant = (
            isinstance(event, ev.Decided) and self.db.execute("SELECT max(id) FROM grants").fetchone()
        )
        for entry in log.append(self.db, self.session, [event], at=self.at):
            self._note(entry.event)
        if last_grant:
            self.db.execute("DELETE FROM grants WHERE id > ifnull(?, 0)", last_grant)

    def _note(self, event: Event) -> None:
        match event:
            case ev.TurnStarted(prompt):
                self.turn = prompt.id
                self.queued.discard(prompt.id)
            case ev.TurnEnded():
                self.turn = None
            case ev.Queued(prompt):
                self.queued.add(prompt.id)
            case ev.Steered(ev.Prompt(id=name)) | ev.Unqueued(name):
                self.queued.discard(name)
            case ev.Replied(reply):
                self.calls = [call.id for call in reply.calls]
            case ev.ToolEnded(result):
                self.calls.remove(result.call)
            case ev.Proposed(approval):
                self.proposed.add(approval.id)
                self.items[approval.id] = range(len(approval.items))
                self.standalone |= {approval.id} if approval.purpose else set()
            case ev.Settled(approval):
                self.standalone.discard(approval)
            case ev.Decided(verdict="accepted"):
                self.unfinished.setdefault(event.approval, set()).update(event.items)
            case ev.Finished():
                self.unfinished.get(event.approval, set()).difference_update(event.items)

    def _answer_calls(self) -> None:
        for call in list(self.calls):
            self._write(ev.ToolEnded(ToolResult(call, NO_RESULT, failed=True)))

    def _settle(self, spared: Collection[str] = ()) -> None:
        ending = {approval: items for approval, items in self.items.items() if approval not in spared}
        for approval, items in ending.items():
            # The store keeps only the part of this that is still undecided.
            self._write(ev.Decided(approval, tuple(items), "withdrawn", "baton", _WHY))
            if left := self.unfinished.get(approval):
                self._write(ev.Finished(approval, tuple(sorted(left)), "unknown", _WHY))
        for approval in sorted(self.standalone & ending.keys()):
            self._write(ev.Settled(approval))
        self.items = {approval: items for approval, items in self.items.items() if approval in spared}
        self.unfinished = {approval: left for approval, left in self.unfinished.items() if approval in spared}
        self._answer_calls()

    def _end_turn(self) -> None:
        self._settle(spared=set(self.standalone))
        if self.turn is not None:
            self._write(ev.TurnEnded(self.turn, "interrupted"))


def line_of(db: sqlite3.Connection, name: str) -> str | None:
    """The session that has, or once had, this id."""
    row = db.execute("SELECT session FROM names WHERE name = ? AND is_id", (name,)).fetchone()
    return row[0] if row else None


def replay(db: sqlite3.Connection, session: str, events: Iterable[Timed]) -> None:
    writer = Replay(db, session)
    writer.proposed = {
        name for (name,) in db.execute("SELECT id FROM approvals WHERE session = ?", (session,))
    }
    for at, event in events:
        writer.add(at, event)
    writer.close()


def set_totals(
    db: sqlite3.Connection, session: str, tokens: Sequence[int], pinned: bool, archived: bool
) -> None:
    """Set the fields of a session's row that cannot be derived from its events."""
    db.execute(
        "UPDATE sessions SET input_tokens = max(input_tokens, ?), output_tokens = max(output_tokens, ?),"
        " pinned = max(pinned, ?), archived = ? WHERE id = ?",
        (*tokens, pinned, archived, session),
    )


def with_sub_agents(db: sqlite3.Connection, session: str) -> list[str]:
    query = f"SELECT id FROM sessions WHERE parent = ?1 AND {sessions.IS_SUBAGENT} AND id != ?1 ORDER BY created_at, id"
    return [session, *(name for (name,) in db.execute(query, (session,)))]
