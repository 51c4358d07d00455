"""The menu under the prompt: slash commands, and files after `@`."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from prompt_toolkit.buffer import Buffer
from rich.text import Text

from acp_server.agent.door import commands
from acp_server.errors import BatonError
from acp_server.terminal.controller import Controller
from acp_server.terminal.menus import OWN_COMMANDS
from acp_server.terminal.picker import Choice, menu_rows

MOST_ROWS = 8
_PAUSE_SECONDS = 0.03  # a burst of keys starts one search
_COMMAND = re.compile(r"/[\w:.-]*")
_MENTION = re.compile(r"(?<![^\s(])@\S*\Z")


class Suggestions:
    def __init__(self, conversation: Controller, buffer: Buffer, changed: Callable[[], None]) -> None:
        self._conversation, self._buffer, self._changed = conversation, buffer, changed
        self._choices: list[Choice] = []
        self._selected = 0
        self._word = ""  # what the choices were found for
        self._commands: list[commands.SlashCommand] | None = None
        self._search: asyncio.Task[None] | None = None

    @property
    def open(self) -> bool:
        """Not while a search is behind the typing, so that no key takes an outdated choice."""
        return bool(self._choices) and self._word == self._typed()

    def close(self) -> None:
        self._choices, self._commands = [], None
        if self._search:
            self._search.cancel()

    def update(self) -> None:
        word = self._typed()
        if self._search:
            self._search.cancel()
        if word.startswith("/"):
            self._offer(word, self._matching_commands(word[1:].lower()))
        elif word:
            self._search = self._conversation.engine.tasks.start(self._find_files(word))
        else:
            self.close()

    def move(self, step: int) -> None:
        self._selected = (self._selected + step) % len(self._choices)

    def take(self) -> bool:
        """Put the selected choice in. True if it had been typed in full, or is a command."""
        value, word = self._choices[self._selected].value, self._word
        self._buffer.delete_before_cursor(len(word))
        self._buffer.insert_text(f"{value} ")
        return value == word or value.startswith("/")

    def rows(self, width: int, height: int) -> list[Text]:
        most = max(min(MOST_ROWS, height // 2), 1)
        return menu_rows(self._choices, self._selected, width, most) if self._typed() else []

    def _typed(self) -> str:
        document = self._buffer.document
        if document.is_cursor_at_the_end and _COMMAND.fullmatch(document.text):
            return document.text
        found = _MENTION.search(document.current_line_before_cursor[-300:])
        return found[0] if found and not document.text.startswith("!") else ""

    def _offer(self, word: str, choices: list[Choice]) -> None:
        self._word, self._choices, self._selected = word, choices, 0
        self._changed()

    def _matching_commands(self, typed: str) -> list[Choice]:
        if self._commands is None:
            known, _ = commands.available(self._conversation.engine, self._conversation.session)
            self._commands = [*known, *OWN_COMMANDS]
        found = sorted((c for c in self._commands if c.name.startswith(typed)), key=lambda c: c.name != typed)
        return [Choice(f"/{c.name}", f"/{c.name}", c.description) for c in found]

    async def _find_files(self, word: str) -> None:
        from acp_server.agent.door import files

        await asyncio.sleep(_PAUSE_SECONDS)
        paths: list[str] = []
        with suppress(BatonError, OSError):  # a mention can still be typed in full
            paths = await files.suggest(
                self._conversation.engine,
                self._conversation.folder,
                word[1:].strip('"'),
                self._conversation.session,
            )
        found = [Choice(f'@"{path}"' if " " in path else f"@{path}", path) for path in paths]
        offered = commands.offers_of(self._conversation.engine, self._conversation.session).resources
        resources = [one for one in offered if word[1:].lower() in f"{one.name} {one.description}".lower()]
        self._offer(word, [*found, *(Choice(f"@{one.name}", one.name, one.description) for one in resources)])
