"""Text that the user writes for Baton in an editor with no plugin: a hunk, a comment or a reply.

Standard LSP has no input box, so it is a file that the editor is asked to open. Saves are seen on the disk,
since the editor may give that file to another language server, or to none.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types

from acp_server import watching
from acp_server.agent.door.core import Engine, Review, Session
from acp_server.agent.door.sessions import output_folder
from acp_server.errors import explained
from acp_server.lsp.client import LspClient
from acp_server.lsp.documents import uri_of

_LOOK_SECONDS = 0.1


class ScratchFiles:
    def __init__(self, engine: Engine, client: LspClient) -> None:
        self._engine, self._client = engine, client
        self._watching: dict[Path, asyncio.Task[None]] = {}

    def open(
        self,
        about: tuple[Session, Review, int],
        name: str,
        text: str,
        advice: str,
        saved: Callable[[str], Awaitable[None]],
    ) -> None:
        """`saved` gets each save for as long as the item waits. If it raises, the user can save again."""
        session, review, number = about
        folder = output_folder(self._engine, session)
        path = folder / f"{review.approval.id}-{number + 1}" / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        if earlier := self._watching.get(path):
            earlier.cancel()
        path.write_text(text, encoding="utf-8", newline="")
        stamp = watching.stamp(str(path))
        self._watching[path] = self._engine.tasks.start(self._watch(path, stamp, review, number, saved))
        if self._client.opens_files:
            shown = types.ShowDocumentParams(uri_of(str(path)), take_focus=True)
            self._client.request(types.WINDOW_SHOW_DOCUMENT, shown)
            self._client.say(advice)
        else:
            self._client.say(f"open {path}; {advice}")

    async def _watch(
        self,
        path: Path,
        taken: watching.Stamp,
        review: Review,
        number: int,
        saved: Callable[[str], Awaitable[None]],
    ) -> None:
        last = taken
        while number not in review.decisions:
            await asyncio.sleep(_LOOK_SECONDS)
            before, last = last, watching.stamp(str(path))
            if last != taken and last == before and path.exists():  # a save is several writes
                taken = last
                try:
                    await saved(path.read_text(encoding="utf-8"))
                except Exception as error:
                    self._client.say(str(explained(error)), types.MessageType.Warning)
        del self._watching[path]
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
