"""Alerting the user in this terminal: its bell, its title and a desktop notification."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from acp_server.agent.door import alerts
from acp_server.agent.door.core import Session
from acp_server.terminal import styles
from acp_server.terminal.screen import Screen

if TYPE_CHECKING:
    from acp_server.agent.door.alerts import Alert

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Alerts:
    def __init__(self, screen: Screen) -> None:
        self._conversation, self._focus = screen.conversation, alerts.focus_of(screen.conversation.engine)
        self._has_title = False
        screen.app.key_processor.after_key_press += self.dismiss
        screen.app.after_render += lambda _: self._report(self._focus.has_it)  # it may show another session
        if sys.platform != "win32":
            from acp_server.terminal.focus import FocusInput

            screen.app.input = FocusInput(self._focus_changed)

    def _focus_changed(self, has_it: bool | None) -> None:
        self._report(has_it)
        if has_it:
            self.dismiss()

    def _report(self, has_it: bool | None) -> None:
        self._focus.report(has_it, [self._conversation.session.id])

    async def listen(self) -> None:
        await alerts.listen(self._conversation.engine, self._nearness, self._show)

    def dismiss(self, _: object = None) -> None:
        if self._has_title:
            self._has_title = False
            self._conversation.page.control(_RESTORE_TITLE)

    def _nearness(self, session: Session, _: "Alert") -> alerts.Nearness:
        own = self._conversation.session
        if session is own:
            return "session"
        return "workspace" if session.state.workspace == own.state.workspace else "elsewhere"

    def _show(self, session: Session, alert: "Alert") -> None:
        page = self._conversation.page
        if session is not self._conversation.session:
            text = f"{alert.sentence} (/resume {session.id})"
            self._conversation.following.say(styles.notice(text, page.width))
        self.dismiss()
        self._has_title = True
        page.control(f"{_SAVE_TITLE}\x1b]2;{alert.title}\x07{notification(alert, os.environ)}\a")


def notification(alert: "Alert", environment: Mapping[str, str]) -> str:
    """The escape sequence for a desktop notification. Only one kind is sent, as some terminals would show both."""
    if "VTE_VERSION" in environment or environment.get("TERM", "").startswith(("foot", "rxvt")):
        sequence = f"\x1b]777;notify;{alert.title};{alert.message}\x07"
    else:
        sequence = f"\x1b]9;{alert.title}: {alert.message}\x07"
    if "TMUX" in environment:
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
