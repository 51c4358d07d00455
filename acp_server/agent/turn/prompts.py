"""A new prompt, and what becomes of queued ones whose sender has gone."""

import os
from collections.abc import Sequence

from acp_server import events as ev
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.events import Event, Mode, Prompt
from acp_server.messages import Block, Text, typed_text
from acp_server.text import shorten


def new_prompt(
    engine: Engine,
    surface: Surface,
    content: Sequence[Block],
    *,
    cwd: str = "",
    mode: Mode | None = None,
    unattended: ev.Unattended | None = None,
) -> Prompt:
    blocks = tuple(block for block in content if not isinstance(block, Text) or block.text.strip())
    if not blocks:
        raise BatonError("The prompt is empty", "it has no text and no attachment", "say what to do", "usage")
    return Prompt(os.urandom(6).hex(), blocks, surface.name, engine.process, cwd, mode, unattended)


def orphaned_prompts(engine: Engine, session: Session) -> list[Event]:
    """Drop queued prompts whose sender has gone, so that they do not run unwatched. Their text stays in the log."""
    events: list[Event] = []
    for name, queued in session.state.queue.items():
        if not engine.store.doorbell.is_alive(queued.prompt.process):
            text = shorten(typed_text(queued.prompt.content), 2000)
            events += (
                ev.Unqueued(name),
                ev.Notice(f"This queued prompt never ran, as its sender closed: {text}"),
            )
    return events
