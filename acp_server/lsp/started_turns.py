"""Turns that a user starts from an editor with no panel, and showing their replies."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass

from lsprotocol import types

from acp_server import events as ev
from acp_server.agent.door import sessions
from acp_server.agent.door.core import Engine, Session, Surface
from acp_server.agent.door.handle import Handle
from acp_server.agent.door.views.ending import ending_of
from acp_server.concurrency import cancel_all, uninterrupted
from acp_server.errors import BatonError
from acp_server.lsp.annotations import Annotations, Note
from acp_server.lsp.client import LspClient
from acp_server.lsp.documents import uri_of
from acp_server.lsp.progress import Progress
from acp_server.messages import Block
from acp_server.text import printable

_FITS_A_MESSAGE = 120


@dataclass
class StartedTurn:
    session: Session
    title: str
    path: str  # with `line`, where the reply is shown
    line: int
    opens_reply: bool = False
    handle: Handle | None = None
    task: asyncio.Task[None] | None = None


class StartedTurns:
    def __init__(self, engine: Engine, client: LspClient, annotations: Annotations) -> None:
        self._engine, self._client, self._annotations = engine, client, annotations
        self.running: dict[str, StartedTurn] = {}  # by session

    def new_turn(self, root: str, title: str, path: str, line: int, *, opens_reply: bool) -> StartedTurn:
        session = sessions.create(self._engine, root, "acp")
        sessions.require_model(self._engine, session)
        return StartedTurn(session, title, path, line, opens_reply)

    def start(self, started: StartedTurn, content: Sequence[Block] = ()) -> None:
        """Start a turn or, with no content, resume a parked one."""
        self.running[started.session.id] = started
        started.task = self._engine.tasks.start(self._run(started, content))

    async def stop(self, session_id: object) -> bool:
        if (started := self.running.get(str(session_id))) and started.handle:
            await started.handle.cancel()
        return started is not None

    async def close(self) -> None:
        await cancel_all([started.task for started in self.running.values() if started.task])

    async def _run(self, started: StartedTurn, content: Sequence[Block]) -> None:
        session = started.session
        progress = Progress(self._client, session, started.title)
        ends: list[tuple[ev.TurnEnded, str]] = []

        def listen(event: ev.Event) -> None:
            progress.report(event)
            if isinstance(event, ev.TurnEnded):
                ends.append((event, session.state.answer))
            elif isinstance(event, ev.Notice) and event.severity != "info":
                self._client.say(event.text, types.MessageType.Warning)

        handle = started.handle = Handle(
            self._engine, session, Surface(self._client.name, source="acp"), listen
        ).open()
        try:
            if content:
                # Shielded, so that it is `close` that ends the turn, and parks it if it waits.
                await asyncio.shield(handle.submit(content).ended)
            else:
                await session.until(lambda: not session.state.turn)
            progress.end()  # first, since in Helix it clears the line that messages are shown on
            if ends:
                self._conclude(started, *ends[-1 if content else 0])
        except BatonError as error:
            progress.end()
            self._client.say(str(error), types.MessageType.Error)
        finally:
            progress.end()
            try:
                await uninterrupted(handle.close())
            finally:
                del self.running[session.id]

    def _conclude(self, started: StartedTurn, ended: ev.TurnEnded, reply: str) -> None:
        if ending := ending_of(ended):
            level = types.MessageType.Error if ending.severity == "error" else types.MessageType.Warning
            self._client.say(ending.text, level)
        if not (reply := reply.strip()):
            return
        if len(reply) <= _FITS_A_MESSAGE and not started.opens_reply:
            self._client.say(reply)
            return
        # An editor would fetch an image that the model names, and so tell its host whatever the address holds.
        text = printable(reply).replace("![", "!\u200b[").replace("<img", "<\u200bimg")
        text += f"\n\n---\nGo on with `baton --resume {started.session.id}`\n"
        note = self.saved_note(started.session, started.line, "Reply", text)
        if not (started.opens_reply and self.open_note(note)):
            self._annotations.set_note(started.path, note)
            self._client.say(
                f"replied; hover on line {started.line + 1} of {os.path.basename(started.path)} to read it"
            )

    def saved_note(self, session: Session, line: int, title: str, markdown: str) -> Note:
        """Save a note to a file in the session's output folder, which is removed with the session."""
        folder = sessions.output_folder(self._engine, session)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = folder / f"{title.lower().replace(' ', '-')}.md"
        file.write_text(markdown, encoding="utf-8")
        return Note(line, title, markdown, str(file))

    def open_note(self, note: Note) -> bool:
        if able := bool(self._client.capability("window.show_document.support")):
            self._client.request(
                types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(uri_of(note.file), take_focus=True)
            )
        return able
