"""The terminal from its first row to its last."""

import asyncio
import signal
import sys
from argparse import Namespace
from contextlib import suppress

from prompt_toolkit.key_binding import KeyBindings
from rich.text import Text

from acp_server import __version__
from acp_server.agent.door import sessions
from acp_server.agent.door.core import Engine, Session
from acp_server.agent.door.views.draft import waiting_draft
from acp_server.events import MODES
from acp_server.terminal import picker, resuming, styles, widgets
from acp_server.terminal.alerts import Alerts
from acp_server.terminal.controller import Controller
from acp_server.terminal.keys import Controls
from acp_server.terminal.leaving import may_leave
from acp_server.terminal.page import Page
from acp_server.terminal.screen import Screen
from acp_server.terminal.styles import ACCENT, BOLD, DIM, GOLD, line


class _BackedOut(Exception):
    pass


class SetupWanted(Exception):
    """The user chose to set a model up first, which runs an event loop of its own."""


def run(args: Namespace) -> int:
    try:
        return asyncio.run(_run(args))
    except _BackedOut:
        return 0


async def _run(args: Namespace) -> int:
    async with Engine(args.home) as engine:
        session, cwd, notes = await resuming.open_session(engine, args, _pick)
        if not (session.stored or session.state.model):
            await _offer_setup(engine, session)
        page, keys = Page(), KeyBindings()
        if not session.stored:
            page.add(_welcome(session, page.width))
        conversation = Controller(engine, session, page, cwd)
        await conversation.open(notes)
        screen = Screen(conversation, keys)
        Controls(screen).bind(keys)
        if args.prompt:
            conversation.send(args.prompt)
        alerts, hung_up = Alerts(screen), asyncio.Event()
        listening = engine.tasks.start(alerts.listen())
        _leave_on_signals(screen, hung_up)
        try:
            with suppress(EOFError):
                await _until_the_user_leaves(screen, hung_up)
        finally:
            listening.cancel()
            alerts.dismiss()
            await conversation.close()
            page.add(_farewell(conversation.session, page.width))
            widgets.write(page.take())
    return 0


async def _until_the_user_leaves(screen: Screen, hung_up: asyncio.Event) -> None:
    tasks = screen.conversation.engine.tasks
    while True:
        await screen.app.run_async(set_exception_handler=False)
        if hung_up.is_set():
            return
        asking = tasks.start(may_leave(screen.conversation), logged=False)
        await asyncio.wait([asking, tasks.start(hung_up.wait())], return_when=asyncio.FIRST_COMPLETED)
        if asking.cancel() or asking.result():
            return


async def _pick(engine: Engine, workspace: str) -> str:
    if name := await picker.pick_session(engine, workspace):
        return name
    raise _BackedOut


async def _offer_setup(engine: Engine, session: Session) -> None:
    choices = [
        picker.Choice("setup", "Choose one now", "a hosted provider, your own server or the embedded model"),
        picker.Choice("", "Not now", "run `baton setup` later"),
    ]
    if await picker.pick("Baton has no model yet", choices, "setup"):
        raise SetupWanted
    sessions.require_model(engine, session)  # raises, saying what is missing


def _leave_on_signals(screen: Screen, hung_up: asyncio.Event) -> None:
    """Closing the window is a way to quit, and parks a waiting approval as quitting does."""

    def leave() -> None:
        hung_up.set()
        if pending := screen.conversation.pending:  # it may have a picker open
            pending.task.cancel()
        if screen.app.is_running and not screen.app.is_done:
            screen.app.exit()

    if sys.platform != "win32":
        for number in (signal.SIGHUP, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, leave)


def _welcome(session: Session, width: int) -> list[Text]:
    state = session.state
    facts = {
        "folder": styles.from_home(state.root),
        "model": str(state.model),
        "role": state.role.name if state.role else "",
        "mode": MODES[state.mode],
    }
    rows = [line(("━━ ", GOLD), ("Baton ", BOLD), (__version__, DIM)), Text()]
    for name, value in facts.items():
        rows += styles.wrap(value, width, (f"   {name:8}", DIM)) if value else []
    tips = {"@": "attaches a file", "!": "runs a command", "/help": "has the rest"}
    said = line((" · ", DIM)).join(line((key, ACCENT), (f" {what}", DIM)) for key, what in tips.items())
    return [*rows, Text(), *styles.wrap(said, width, "   ")]


def _farewell(session: Session, width: int) -> list[Text]:
    if not session.stored:
        return []
    state = session.state
    rows = [styles.line(("Go on with ", DIM), "baton -c", (" or ", DIM), f"baton --resume {session.id}")]
    if draft := waiting_draft(state):
        rows = (
            styles.notice(f"A draft waits: {draft.size}. None of it is written yet.", width, "warning") + rows
        )
    for review in (review for review in state.waiting if not review.approval.is_draft):
        rows = styles.notice(f"Still waiting: {review.approval.title}", width, "warning") + rows
    return rows
