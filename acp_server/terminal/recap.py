"""Where a resumed session had got to. Only the end of its log is read."""

import re
from collections.abc import Sequence

from rich.text import Text

from acp_server import events as ev
from acp_server.agent.door import history
from acp_server.agent.door.core import Engine, Session
from acp_server.agent.door.views.ending import ending_of
from acp_server.messages import typed_text
from acp_server.terminal import styles
from acp_server.terminal.styles import BOLD, DIM, GOLD, GOOD, line
from acp_server.text import plural, shorten

EXCHANGES, USER_CHARACTERS, AGENT_CHARACTERS, AGENT_LINES = 10, 300, 200, 3
# The commonest Markdown is dropped by this, since loading a parser would hold up the prompt.
_MARKUP = re.compile(
    r"(?m)^ *```.*|^#+ |^\|[-:| ]+$|`([^`\n]+)`|\B\*\*?(\w[^*\n]*)\*\*?\B|\[([^]\n]+)\]\(http\S+?\)"
)


async def recap(engine: Engine, session: Session, width: int) -> tuple[list[Text], list[ev.Event]]:
    """The rows, and the events of an unfinished turn. Listen before the next await to miss nothing."""
    minimal = engine.settings(session.state.root).display.resume_display == "minimal"
    row, earlier, events = await history.last_turns(engine, session, 1 if minimal else EXCHANGES)
    unfinished: list[ev.Event] = []
    if session.state.turn:
        start = max(number for number, event in enumerate(events) if isinstance(event, ev.TurnStarted))
        events, unfinished = events[:start], events[start:]
    facts = f"{row.latest_id} · {plural(row.messages, 'message')}"
    title = line("Resumed ", (f"{row.title} " if row.title else "", BOLD), (facts, DIM))
    if minimal:
        return [styles.cut(line(("↻ ", GOLD), title), width)], unfinished
    rows = styles.wrap(title, width, ("↻ ", GOLD))
    if earlier:
        rows += Text(), line((f"… {plural(earlier, 'earlier message')} …", DIM))
    return rows + exchanges(events, width), unfinished


def exchanges(events: Sequence[ev.Event], width: int) -> list[Text]:
    rows: list[Text] = []
    tools: list[str] = []
    reply = ""
    for event in [*events, None]:
        if isinstance(event, ev.Replied):
            tools += (call.name for call in event.reply.calls)
            reply = event.reply.text.strip() or reply
        elif event is None or isinstance(
            event, ev.TurnStarted | ev.Steered | ev.TurnEnded | ev.CommandReplied
        ):
            if tools:
                folded = f"[{plural(len(tools), 'tool call')}: {', '.join(dict.fromkeys(tools))}]"
                rows += styles.wrap((folded, DIM), width, "  ")
            rows += styles.wrap(_opening(reply), width, ("◆ ", GOOD)) if reply else []
            tools, reply = [], ""
            rows += _between_replies(event, width)
    return rows


def _between_replies(event: ev.Event | None, width: int) -> list[Text]:
    match event:
        case ev.TurnStarted(prompt) | ev.Steered(prompt):
            return _typed(typed_text(prompt.content), width)
        case ev.TurnEnded() if ending := ending_of(event):
            return styles.notice(shorten(ending.text, AGENT_CHARACTERS), width, "warning")
        case ev.CommandReplied(command, text, asker):
            return (_typed(command, width) if asker else []) + styles.wrap((_opening(text), DIM), width, "  ")
    return []


def _typed(text: str, width: int) -> list[Text]:
    said = shorten(text, USER_CHARACTERS) or "(an attachment)"
    return [Text(), *styles.wrap((said, BOLD), width, ("● ", GOLD))]


def _opening(reply: str) -> str:
    plain = _MARKUP.sub(lambda found: found[1] or found[2] or found[3] or "", reply[: AGENT_CHARACTERS * 8])
    lines = [text for text in plain.split("\n") if text.strip()]
    kept = "\n".join(lines[:AGENT_LINES])
    if len(lines) <= AGENT_LINES and len(kept) <= AGENT_CHARACTERS:
        return kept
    return kept[: AGENT_CHARACTERS - 1].rstrip(" \n.") + "…"
