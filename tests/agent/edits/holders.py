"""The places where a file's text can live while the agent works on it, behind one interface.

To cover another, subclass `Disk` and add it to HOLDERS.
"""

from tests.lsp.editor import Editor as LanguageClient
from tests.support.acp import HOLD, REJECT

NAME = "m.py"


class Disk:
    """No editor that Baton knows: whatever the user does is saved at once."""

    buffered = False
    reports_saves = True  # else a save that is then undone looks like a change from outside the editor

    def __init__(self, world, mode=None):
        self.world, self._mode = world, mode
        self._answer = REJECT if mode == "draft" else HOLD  # which keeps a draft

    async def start(self, launch):
        """Returns the session, which asks before each edit and command unless it is in draft mode."""
        return await (await launch(answer=self._answer)).new(mode=self._mode)

    @property
    def text(self):
        """What the user sees."""
        return self.saved_text

    @property
    def saved_text(self):
        """What a command sees."""
        return self.world.read(NAME)

    async def type(self, text):
        self.world.write(NAME, text)

    async def save(self):
        self.world.write(NAME, self.text)

    async def reload(self):
        await self.type(self.saved_text)

    async def close(self):
        pass


class AcpClient(Disk):
    buffered, reports_saves = True, False

    async def start(self, launch):
        self._path = str(self.world.path(NAME))
        self._buffers = {self._path: self.saved_text}
        return await (await launch(answer=self._answer, buffers=self._buffers, saves=False)).new(
            mode=self._mode
        )

    @property
    def text(self):
        return self._buffers[self._path]

    async def type(self, text):
        self._buffers[self._path] = text


class LspBuffer(Disk):
    """The agent is in another process, as when it runs in a terminal."""

    buffered = True

    async def start(self, launch):
        session = await super().start(launch)
        self._editor = await LanguageClient(self.world).start()
        self._file = self._editor.open(NAME)
        await self._settle()
        return session

    @property
    def text(self):
        return self._file.text

    async def type(self, text):
        self._file.splice(0, len(self.text), text)
        await self._settle()

    async def save(self):
        self._file.save()
        await self._settle()

    async def reload(self):
        self._file.close()
        self._file = self._editor.open(NAME)
        await self._settle()

    async def _settle(self):
        await self._file.hover(0)  # answered only after all that was sent before it
        await self._editor.holds(self._file, self.text != self.saved_text)

    async def close(self):
        await self._editor.close()
        self._editor.verify()


HOLDERS = {"disk": Disk, "acp": AcpClient, "lsp": LspBuffer}
