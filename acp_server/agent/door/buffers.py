"""An editor's open documents, offered to the agents of this process and of others."""

import asyncio
from collections.abc import Callable

from acp_server.agent.engine import Engine
from acp_server.store.buffers import note_saves
from acp_server.workspace.files import editor_buffers
from acp_server.workspace.files.editor_buffers import Buffer, Editor
from acp_server.workspace.files.holders import editor_readings

__all__ = ["Buffer", "editor_readings"]


def serve(engine: Engine, editor: Editor) -> None:
    """From now on, files that are open in `editor` are read and changed there."""
    engine.editor = editor
    engine.tasks.start(editor_buffers.serve_buffers(engine.store, editor, engine.tasks))


def announce(
    engine: Engine, unsaved: Callable[[], dict[str, bool]], warn: Callable[[str], None]
) -> asyncio.Task[None]:
    """Tell other processes which paths are open, and whether each has unsaved changes."""
    return engine.tasks.start(editor_buffers.announce(engine.store, unsaved, warn))


def note_save(engine: Engine, path: str) -> None:
    """Record that the user saved a file, so that /undo does not take the save for a command's work."""
    engine.tasks.start(engine.store.write(note_saves, [path]))
