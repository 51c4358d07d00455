"""One session's log as this process follows it: appending, catching up and telling listeners."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acp_server.agent.secrets import redaction
from acp_server.agent.secrets.known import known_secrets
from acp_server.agent.session.fold import fold
from acp_server.agent.session.state import State
from acp_server.concurrency import Signal, Tasks, uninterrupted
from acp_server.errors import BatonError
from acp_server.events import (
    Delta,
    Event,
    Notice,
    Output,
    Proposed,
    Replied,
    Revised,
    Said,
    Thought,
    ToolEnded,
    TurnStarted,
)
from acp_server.store import log as store_log
from acp_server.store.database import Store
from acp_server.store.locks import Lock, is_held, try_lock, turn_lock_path
from acp_server.store.log import Entry
from acp_server.text import as_bytes, digest
from acp_server.workspace.secrets.masking import Secrets

if TYPE_CHECKING:
    from acp_server.store.gateway.pending import ChatRow

log = logging.getLogger(__name__)
Listener = Callable[[Event], None]
SAVE_DELTAS_SECONDS = 0.05


def scratch_folder(home: Path, session: str) -> Path:
    return home / "output" / digest(session)[:16]


class Session:
    """Listeners get all of a reply's text as `Said` and `Thought`, once, before its `Replied`.

    They are called after the state has taken in the whole batch that the event came in.
    """

    def __init__(self, id: str, store: Store, tasks: Tasks, fetched_keys: Sequence[str] = ()) -> None:
        self.id, self.store, self._tasks = id, store, tasks
        self.state = State()
        self.cursor = 0  # the last stored event that `state` has taken in
        self.changed = Signal()
        self.listeners: list[Listener] = []
        self.running: asyncio.Task[Any] | None = None  # the turn, while this process runs it
        self.title_requested = False
        self.memo: dict[Any, Any] = {}  # for the model's dialect
        self.chat_rows: list[ChatRow] = []  # for the next append's transaction
        self.unopened: set[str] = set()  # approvals whose sealed secrets this home cannot open
        self._unshown: list[Delta | Notice] = []
        self._unsaved: list[Event] = []
        self._saving: asyncio.TimerHandle | None = None
        self._secrets: Secrets | None = None
        self._fetched_keys, self._keys_known = fetched_keys, 0  # the list grows as the process fetches keys
        self._of_client: Iterable[str] = ()

    @property
    def secrets(self) -> Secrets:
        """The secrets that `append` masks or seals. Plans and texts are unsealed when they are read back."""
        if self._secrets and self._keys_known == len(self._fetched_keys):
            return self._secrets
        return self.renew_secrets(self._of_client)

    def renew_secrets(self, of_client: Iterable[str] = ()) -> Secrets:
        self._of_client, self._keys_known = tuple(of_client), len(self._fetched_keys)
        self._secrets = known_secrets(self.store.home, self.state.root, self._of_client, self._fetched_keys)
        return self._secrets

    @property
    def stored(self) -> bool:
        return self.cursor > 0

    def try_lock(self) -> Lock | None:
        return try_lock(turn_lock_path(self.store.home, self.id))

    def is_running(self) -> bool:
        """Whether any process runs a turn."""
        return bool(self.state.turn and (self.running or is_held(turn_lock_path(self.store.home, self.id))))

    async def append(self, *events: Event, texts: Mapping[str, str] | None = None) -> list[Event]:
        """Store events, then show them. Until its first prompt a session lives in memory only."""
        if not self.stored and not any(isinstance(event, TurnStarted) for event in events):
            self.hold(*events)
            return list(events)
        return await uninterrupted(self._append(events, texts))

    def hold(self, *events: Event) -> None:
        """Show events now, and store them with the next append."""
        events = self._redacted(events)
        self._unsaved += events
        self._show(events)

    def stream(self, event: Delta | Notice) -> None:
        """Show at once and store soon. What arrives in one burst is joined."""
        if not self._unshown:
            asyncio.get_running_loop().call_soon(self.flush)
        self._unshown.append(event)

    def flush(self) -> None:
        if self._unshown:
            events, self._unshown = _joined(self._unshown), []
            self.hold(*events)
            if self._saving is None and self.stored:
                loop = asyncio.get_running_loop()
                self._saving = loop.call_later(SAVE_DELTAS_SECONDS, lambda: self._tasks.start(self.append()))

    async def catch_up(self) -> None:
        if self.stored:
            self.take(await self.store.read(store_log.since, self.id, self.cursor))

    def take(self, entries: Sequence[Entry]) -> None:
        if new := [self._unsealed(entry.event) for entry in entries if entry.seq > self.cursor]:
            self.cursor = entries[-1].seq
            self._show(new)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.changed.wait()

    async def text(self, digest: str) -> str:
        return self.secrets.unseal(await self.store.read(store_log.text, self.id, digest))

    async def data(self, digest: str) -> bytes:
        return as_bytes(await self.text(digest))

    async def history(self, first: int = 0) -> list[Event]:
        """The events that a listener would have got. To miss none, add the listener before the next await."""
        events: list[Event] = []
        while self.stored and first <= (last := self.cursor):
            for entry in await self.store.read(store_log.history, self.id, first=first, last=last):
                events += _with_its_text(self._unsealed(entry.event), 0, 0)
            first = last + 1
        state = self.state
        outputs = (Output(call, text) for call, text in state.output.items())
        return [*events, *_joined([*map(Thought, state.thought), *map(Said, state.said), *outputs])]

    async def _append(self, events: Sequence[Event], texts: Mapping[str, str] | None) -> list[Event]:
        self.flush()
        events, texts = self._redacted(events), redaction.sealed(self.secrets, events, texts or {})
        if self._saving:
            self._saving.cancel()
        shown, self._unsaved, self._saving, cursor = self._unsaved, [], None, self.cursor
        chat_rows, self.chat_rows = self.chat_rows, []
        if not self.stored:  # a key's command may have run since the title was made from the prompt
            shown = list(self._redacted(shown))
        if any(isinstance(event, Replied | ToolEnded) for event in events):
            shown = [event for event in shown if not isinstance(event, Delta)]

        def write(db: sqlite3.Connection) -> tuple[list[Entry], list[Entry], list[Entry]]:
            others = store_log.since(db, self.id, cursor)
            held = store_log.append(db, self.id, _joined(shown))
            new = store_log.append(db, self.id, events, texts)
            for row in chat_rows:
                row.write(db)
            return others, held, new

        try:
            others, already_shown, ours = await self.store.write(write)
        except BaseException:
            self._unsaved[:0], self.chat_rows[:0] = shown, chat_rows
            raise
        self.take(others)
        self.cursor = max(self.cursor, already_shown[-1].seq if already_shown else 0)
        self.take(ours)
        return [self._unsealed(entry.event) for entry in ours]

    def _redacted(self, events: Iterable[Event]) -> tuple[Event, ...]:
        return tuple(redaction.to_store(self.secrets, self.state, event) for event in events)

    def _unsealed(self, event: Event) -> Event:
        if not isinstance(event, Proposed | Revised):
            return event
        try:
            return redaction.with_texts(event, self.secrets.unseal)
        except BatonError:
            self.unopened.add(event.approval.id if isinstance(event, Proposed) else event.approval)
            return redaction.from_store(self.secrets, event)

    def _show(self, events: Iterable[Event]) -> None:
        shown: list[Event] = []
        for event in events:
            if isinstance(event, Replied):
                shown += _with_its_text(
                    event, sum(map(len, self.state.thought)), sum(map(len, self.state.said))
                )
            else:
                shown.append(event)
            fold(self.state, event)
        for listener in tuple(self.listeners):
            for event in shown:
                try:
                    listener(event)
                except Exception:  # a surface's fault must not end the turn
                    log.exception("a listener failed on %s", type(event).__name__)
        self.changed.fire()


def _with_its_text(event: Event, thought_shown: int, said_shown: int) -> Iterator[Event]:
    """Add the text that a follower has missed, since a reply's deltas are dropped once it is stored."""
    if isinstance(event, Replied):
        if thought := event.reply.thought[thought_shown:]:
            yield Thought(thought)
        if said := event.reply.text[said_shown:]:
            yield Said(said)
    yield event


def _joined(events: Sequence[Event]) -> list[Event]:
    joined: list[Event] = []
    for kind, group in groupby(events, type):
        if kind is Said or kind is Thought:
            joined.append(kind("".join([event.text for event in group if isinstance(event, Said | Thought)])))
        else:
            joined += group
    return joined
