"""Turns that a user starts from an editor with no panel, and showing their replies."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from lsprotocol import types

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session, scratch_folder
from acp_server.agent.turn import queue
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
    path: str  # with `line`, where the reply is hung
    line: int
    opens_reply: bool = False
    surface: Surface = field(default_factory=lambda: Surface(""))
    task: asyncio.Task[None] | None = None


class Work:
    def __init__(self, engine: Engine, client: LspClient, board: Annotations) -> None:
        self._engine, self._client, self._board = engine, client, board
        self.jobs: dict[str, StartedTurn] = {}  # by session

    def new_job(self, root: str, title: str, path: str, line: int, *, opens_reply: bool) -> StartedTurn:
        session = lifecycle.new_session(self._engine, root, "acp")
        if session.state.model is None:
            lifecycle.first_model(self._engine, session)  # raises the error that says how to set one up
        return StartedTurn(session, title, path, line, opens_reply)

    def start(self, job: StartedTurn, content: Sequence[Block] = ()) -> None:
        """With no content, it takes up a parked turn."""
        job.surface = Surface(self._client.name, source="acp")
        self.jobs[job.session.id] = job
        job.task = self._engine.tasks.start(self._run(job, content))

    async def stop(self, session_id: object) -> bool:
        if job := self.jobs.get(str(session_id)):
            await queue.cancel(self._engine, job.session, job.surface)
        return job is not None

    async def close(self) -> None:
        tasks = [job.task for job in self.jobs.values() if job.task]
        for job in self.jobs.values():
            job.surface.leaving = True
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    async def _run(self, job: StartedTurn, content: Sequence[Block]) -> None:
        engine, session, surface = self._engine, job.session, job.surface
        progress = Progress(self._client, session, job.title)
        ends: list[tuple[ev.TurnEnded, str]] = []

        def listen(event: ev.Event) -> None:
            progress.report(event)
            if isinstance(event, ev.TurnEnded):
                ends.append((event, session.state.answer))
            elif isinstance(event, ev.Notice) and event.severity != "info":
                self._client.say(event.text, types.MessageType.Warning)

        session.listeners.append(listen)
        leave = queue.keep_open(engine, session, surface)
        try:
            if content:
                await queue.run_within(engine, session, surface, queue.new_prompt(engine, surface, content))
            else:
                await session.until(lambda: not session.state.turn)
            progress.end()  # first, since in Helix it clears the line that messages are shown on
            if ends:
                self._conclude(job, *ends[-1 if content else 0])
        except BatonError as error:
            progress.end()
            self._client.say(str(error), types.MessageType.Error)
        finally:
            session.listeners.remove(listen)
            del self.jobs[session.id]
            progress.end()
            await asyncio.wait([leave()])

    def _conclude(self, job: StartedTurn, ended: ev.TurnEnded, reply: str) -> None:
        if ended.stop != "completed":
            level = types.MessageType.Error if ended.error else types.MessageType.Warning
            self._client.say(ended.error or f"the turn stopped early ({ended.stop.replace('_', ' ')})", level)
        if not (reply := reply.strip()):
            return
        if len(reply) <= _FITS_A_MESSAGE and not job.opens_reply:
            self._client.say(reply)
            return
        # An editor would fetch an image that the model names, and so tell its surface whatever the address holds.
        text = printable(reply).replace("![", "!\u200b[").replace("<img", "<\u200bimg")
        text += f"\n\n---\nGo on with `baton --resume {job.session.id}`\n"
        note = self.saved_note(job.session, job.line, "Reply", text)
        if not (job.opens_reply and self.open_note(note)):
            self._board.set_note(job.path, note)
            self._client.say(
                f"replied; hover on line {job.line + 1} of {os.path.basename(job.path)} to read it"
            )

    def saved_note(self, session: Session, line: int, title: str, markdown: str) -> Note:
        """It is kept with the session's other output, and goes when that does."""
        folder = scratch_folder(self._engine.home, session.id)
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
