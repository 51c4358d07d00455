"""With no terminal: each input line is a prompt, replies go to stdout and all else to stderr."""

import asyncio
import io
import sys
import threading
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent.door import history, sessions
from acp_server.agent.door.core import Engine, Review, Session
from acp_server.agent.door.handle import Handle, Submission
from acp_server.agent.door.views.edit import edit_lines
from acp_server.agent.door.views.ending import ending_of
from acp_server.errors import BatonError
from acp_server.messages import Attachment, Block, Text
from acp_server.terminal import resuming
from acp_server.terminal.stdin import LONGEST_PROMPT, prompt_text
from acp_server.text import printable

_UNWRAPPED = 10_000  # columns
_DENIED = ev.Unattended(False, "nobody can be asked, as the input is not a terminal")


async def run(args: Namespace) -> int:
    async with Engine(args.home) as engine:
        session, cwd, notes = await resuming.open_session(engine, args, _cannot_pick)
        await _greet(engine, session, notes)
        printer = _Printer()
        # A parked turn would go on asking, and nobody is here to answer.
        handle = Handle(engine, session, resuming.new_surface(), printer.take).open(resume=False)
        try:
            async for content in _prompts(args.prompt):
                await _send(handle, printer, content, cwd)
        finally:
            await handle.close()
    return 0


async def _send(handle: Handle, printer: "_Printer", content: list[Block], cwd: str) -> None:
    engine, session = handle.engine, handle.session
    try:
        result = await handle.interpret(content)
        if result.prompt:
            if session.is_running():
                _tell("Waiting for the turn that is running elsewhere.")
            await printer.follow(handle.submit(result.prompt, cwd=cwd, unattended=_DENIED))
            _name_draft(session)
        elif result.review and result.review.undecided:
            _ask(result.review)
        elif result.text:
            print(printable(result.text), flush=True)
    finally:
        history.remember_for_terminal(engine, session)
    if (target := result.switch_to) and target is not session:
        notes = () if cwd else tuple(resuming.restored(target, session.state.root))
        await handle.switch(target, lambda one: _greet(engine, one, notes))


def _name_draft(session: Session) -> None:
    if not session.state.draft_review:
        return
    from acp_server.agent.door.views.draft import waiting_draft

    if draft := waiting_draft(session.state):
        heading = f"Draft {draft.id} waits for review: {draft.size}"
        _tell("\n  ".join([heading, *draft.notes, *draft.warnings, "Send /diff, /accept or /reject."]))


def _ask(review: Review) -> None:
    from acp_server.agent.door.views.approval import card_of

    card = card_of(review.approval)
    _tell("\n".join([f"{card.title}?", *card.notes, *card.warnings, "Send /accept or /reject."]))


async def _cannot_pick(_: Engine, __: str) -> str:
    advice = "name one, as in `baton --resume latest`"
    raise BatonError("No session was named", "the picker needs a terminal", advice, "usage")


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


async def _greet(engine: Engine, session: Session, notes: tuple[str, ...]) -> None:
    for note in (*notes, *sessions.opening_notes(engine, session)):
        _tell(note)
    if session.stored:
        from acp_server.terminal.recap import exchanges, recap

        rows, unfinished = await recap(engine, session, _UNWRAPPED)
        _tell("\n".join(row.plain for row in rows + exchanges(unfinished, _UNWRAPPED)))
        history.remember_for_terminal(engine, session)


class _Printer:
    """Prints one prompt's turn, and none that runs before it."""

    def __init__(self) -> None:
        self._prompt = ""
        self._task: asyncio.Task[ev.TurnEnded] | None = None
        self._ours = self._mid_line = False
        self._broken: OSError | None = None
        self._titles: dict[str, str] = {}

    async def follow(self, submission: Submission) -> None:
        self._prompt, self._task = submission
        ended = await submission.ended
        if self._broken:
            raise self._broken
        if (caller := asyncio.current_task()) and caller.cancelling():
            raise asyncio.CancelledError
        if ending := ending_of(ended):
            _tell(f"! {ending.text}")

    def take(self, event: ev.Event) -> None:
        try:
            self._print(event)
        except OSError as error:
            if self._task and not self._broken:
                self._broken = error
                self._task.cancel()

    def _print(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted(prompt):
                self._ours = prompt.id == self._prompt
            case ev.Notice(text):
                _tell(text)
            case ev.CommandReplied(text=text, asker=""):
                print(printable(text), flush=True)
            case ev.Said(text) if self._ours and text:
                self._mid_line = not text.endswith("\n")
                print(printable(text), end="", flush=True)
            case ev.Replied(reply) if self._ours:
                if self._mid_line:
                    print(flush=True)
                self._mid_line = False
                self._titles = {call.id: call.title or call.name for call in reply.calls}
            case ev.ToolEnded(result) if title := self._titles.pop(result.call, None):
                _tell(_outcome(title, event))


def _outcome(title: str, ended: ev.ToolEnded) -> str:
    result, edit = ended.result, ended.edit
    if not result.failed:
        return f"✓ {title} (in the draft)" if edit and edit.status == "drafted" else f"✓ {title}"
    if edit:
        return f"✗ {edit_lines(edit)[0]}"
    last_line = result.text.strip().rpartition("\n")[2]
    return f"✗ {title}: {last_line[:300]}"


async def _prompts(given: str) -> AsyncIterator[list[Block]]:
    """Beside a prompt on the command line the input is its context, as in `git diff | baton "Review this"`."""
    # Not sys.stdin, whose lock a waiting thread would hold while Python exits.
    source = open(sys.stdin.fileno(), "rb", closefd=False) if sys.stdin else io.BytesIO()  # noqa: SIM115
    if given.strip():
        context = "" if source.isatty() else prompt_text(await _read(source.read))
        yield [Text(given), *([Attachment("stdin", context)] if context.strip() else [])]
        return
    while data := await _read(source.readline):
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16 cannot be split into lines as bytes
            data += await _read(source.read)
        for text in prompt_text(data).split("\n"):
            if text.strip() in ("/quit", "/exit"):
                return
            if text.strip():
                yield [Text(text.removesuffix("\r"))]


async def _read(read: Callable[[int], bytes]) -> bytes:
    """Read in a thread that Ctrl-C need not wait for."""
    loop, results = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def work() -> None:
        data = b""
        with suppress(OSError):
            data = read(LONGEST_PROMPT + 1)
        with suppress(RuntimeError):  # the loop has ended
            loop.call_soon_threadsafe(results.put_nowait, data)

    threading.Thread(target=work, daemon=True).start()
    return await results.get()
