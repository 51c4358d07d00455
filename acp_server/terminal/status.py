"""The rows around the prompt: what is going on above it, and the status line below."""

import time

from rich.cells import cell_len
from rich.text import Text

from acp_server.agent.door.core import State
from acp_server.agent.door.views.usage import usage_view
from acp_server.messages import typed_text
from acp_server.terminal import styles, transcript
from acp_server.terminal.controller import Controller
from acp_server.terminal.styles import ACCENT, DIM, WARNING, line
from acp_server.text import plural, shorten

SPIN_SECONDS = 0.1
MOST_QUEUED_ROWS = 4
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MODE_STYLES = {"ask": "", "accept-edits": "green", "auto": "magenta", "draft": "cyan", "plan": ACCENT}
_NEARLY_FULL = 0.8


def activity(conversation: Controller, width: int) -> list[Text]:
    if not conversation.busy:
        return []
    state, pending = conversation.session.state, conversation.pending
    began, doing = conversation.following.turn_began if state.turn else time.monotonic(), "Working"
    if pending and pending.typed.startswith(("!", "/")):
        began, doing = pending.began, shorten(pending.typed, 60)
    elif state.waiting:
        doing = f"Waiting for you: {state.waiting[0].approval.title}"
    elif step := next((step for step in state.plan if step.status == "in_progress"), None):
        doing = step.content
    elif state.thought and not state.said:
        doing = "Thinking"
    elsewhere = state.turn and state.turn.prompt.process != conversation.engine.process
    if state.turn and elsewhere and not (pending or state.waiting or conversation.session.running):
        doing += f" (in {transcript.surface_name(state.turn.prompt.surface)})"
    now = time.monotonic()
    minutes, seconds = divmod(int(now - began), 60)
    facts = f" {minutes}m {seconds}s" if minutes else f" {seconds}s"
    facts += " · Esc interrupts" if width >= 40 else ""
    spinner = _SPINNER[int(now / SPIN_SECONDS) % len(_SPINNER)]
    rows = [Text(), line((f"{spinner} ", ACCENT), styles.cut(doing, width - len(facts) - 2), (facts, DIM))]
    rows += transcript.output_tail(pending.output, width) if pending else []
    waiting = [
        ("next step" if q.steer else "queued", typed_text(q.prompt.content)) for q in state.queue.values()
    ]
    waiting += (("queued", typed) for typed in conversation.held)
    queued = [styles.cut(line((f"  ↳ {when}: ", DIM), shorten(text, width)), width) for when, text in waiting]
    return rows + styles.clipped(queued, MOST_QUEUED_ROWS)


def status_line(state: State, folder: str, width: int) -> Text:
    """As the window narrows, the long parts shrink, and then the less needed ones go."""
    used = state.used / state.window if state.window else 0
    usage = usage_view(state.spent)
    drafted = len(state.draft.files)
    parts = {
        "title": (state.title, ""),
        "model": (state.model.name if state.model else "no model", DIM),
        "mode": (state.mode, _MODE_STYLES[state.mode] or DIM),
        "draft": (f"{plural(drafted, 'file')} in the draft" if drafted else "", _MODE_STYLES["draft"]),
        "root": (styles.from_home(folder), DIM),
        "usage": (usage.text, DIM),
        "context": (f"{used:.0%} context", WARNING if used >= _NEARLY_FULL else DIM),
    }

    def excess() -> int:
        return sum(cell_len(text) + 3 for text, _ in parts.values() if text) - 1 - width

    if excess() > 0:
        parts["usage"] = (usage.brief, DIM)
    if excess() > 0 and parts["root"][0].count("/") > 1:
        parts["root"] = ("…/" + folder.rpartition("/")[2], DIM)
    if excess() > 0:
        del parts["usage"]
    for name, least in (("title", 16), ("model", 16), ("root", 12), ("title", 0), ("root", 0), ("model", 0)):
        if excess() > 0:
            text, style = parts[name]
            parts[name] = (
                styles.cut(text, max(cell_len(text) - excess(), least)).plain if least else "",
                style,
            )
    shown = line((" · ", DIM)).join(line(part) for part in parts.values() if part[0])
    return styles.cut(line("  ", shown), width)
