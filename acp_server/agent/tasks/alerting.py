"""Alerting a user who is elsewhere. The process that runs the turn decides, so it happens once."""

import asyncio
import logging
import os
import time
from typing import Literal, NamedTuple

from acp_server import events as ev
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review, State
from acp_server.agent.tasks.focus import focus_of
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.messages import typed_text
from acp_server.store import alert_files, focus
from acp_server.text import plural, printable, shorten

log = logging.getLogger(__name__)
COMMAND_SECONDS = 10
FOCUS_SECONDS = 300  # a window keeps the focus when its user leaves the desk


class Alert(NamedTuple):
    state: Literal["waiting", "ready", "failed", "done"]
    headline: str  # such as "needs an answer"
    name: str  # of the session, in quotes
    detail: str  # with its colon

    @property
    def title(self) -> str:
        return f"Baton {self.headline}"

    @property
    def message(self) -> str:
        """What goes beneath the title."""
        return f"{self.name}{self.detail}"

    @property
    def sentence(self) -> str:
        """For where there is no title."""
        return f"{self.name} {self.headline}{self.detail}"


def alert_for(session: Session, reason: str) -> Alert | None:
    """The alert to show; None if it was for a question that has been answered meanwhile."""

    def shown(text: str, most: int) -> str:
        return printable(shorten(session.secrets.mask(text), most))

    state = session.state
    prompt = next((prompt for _, prompt in reversed(state.marks.values())), None)
    name = f"“{shown(state.title or (typed_text(prompt.content) if prompt else session.id), 60)}”"
    if reason == "waiting":
        if (question := _question(state)) is None:
            return None
        return Alert("waiting", "needs an answer", name, f": {shown(question.approval.title, 120)}")
    if reason == "failed":
        return Alert("failed", "could not finish", name, "")
    if files := len(state.draft.files):
        return Alert("ready", "is ready for review", name, f": {plural(files, 'file')}")
    return Alert("done", "has finished", name, "")


def _question(state: State) -> Review | None:
    return next((one for one in state.waiting if one.approval.calls), None)


class Alerter:
    """Follows a running turn, and raises an alert when it needs an answer or ends while the user is elsewhere."""

    def __init__(self, run: RunContext) -> None:
        self._run, self._user_at = run, time.monotonic()
        self._in_background = False
        self._is_wanted = not run.state.is_subagent
        self._timer: asyncio.TimerHandle | None = None

    def hear(self, event: ev.Event) -> None:
        state = self._run.state
        if state.turn and (state.turn.prompt.unattended or state.turn.prompt.origin == "chat"):
            self._is_wanted = False  # a script waits for its turn, and a chat app has alerts of its own
        if not self._is_wanted:
            return
        match event:
            case ev.TurnMoved("background"):
                self._in_background = True
            case ev.Steered():
                self._user_at = time.monotonic()
            case ev.Decided() if (review := state.reviews.get(event.approval)) and review.asked:
                if event.by != "baton":
                    self._user_at = time.monotonic()
            case ev.Proposed() if _question(state):
                self.stop()
                self._timer = asyncio.get_running_loop().call_later(0, self._remind)
            case ev.TurnEnded(stop=stop) if stop not in ("cancelled", "interrupted"):
                if not self._seconds_until_away():
                    self._raise_alert("done" if stop == "completed" else "failed")

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _seconds_until_away(self) -> float:
        """Seconds until the user counts as elsewhere. Idle time decides only where no window tells its focus."""
        run, idle = self._run, time.monotonic() - self._user_at
        allowed = run.settings.notify.after_seconds
        if (gained_at := focus.gained_at(run.engine.home, run.session.id)) is not None:
            idle, allowed = min(idle, time.time() - gained_at), max(allowed, FOCUS_SECONDS)
        elif self._in_background or focus_of(run.engine).has_it is not None:
            return 0
        return max(allowed - idle, 0)

    def _remind(self) -> None:
        """A user who saw the question come is called only if they then leave it unanswered."""
        if not _question(self._run.state):
            return
        if seconds := self._seconds_until_away():
            again = min(seconds, max(self._run.settings.notify.after_seconds, 1))
            self._timer = asyncio.get_running_loop().call_later(again, self._remind)
        else:
            self._raise_alert("waiting")

    def _raise_alert(self, reason: str) -> None:
        run = self._run
        if (alert := alert_for(run.session, reason)) is None:
            return
        if run.settings.notify.command:
            run.engine.tasks.start(_run_command(run, alert))
        if run.settings.notify.alerts:
            try:
                alert_files.add(run.engine.home, run.session.id, reason)
            except (OSError, BatonError) as error:
                log.warning("cannot alert the user: %s", error)
            run.engine.store.doorbell.ring()
            run.engine.store.doorbell.written.fire()


async def _run_command(run: RunContext, alert: Alert) -> None:
    """Run `notify.command`. No shell is involved, and neither text can begin with a dash."""
    import subprocess

    program, *words = run.settings.notify.command
    facts = {"BATON_STATE": alert.state, "BATON_SESSION": run.session.id, "BATON_ROOT": run.state.root}
    try:
        await asyncio.to_thread(
            subprocess.run,
            [os.path.expanduser(program), *words, alert.title, alert.message],
            env=run.environment | facts,
            cwd=run.engine.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=COMMAND_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        await run.session.append(ev.Notice(f"`notify.command` failed: {error}", "warning"))
