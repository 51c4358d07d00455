"""Chat apps as their users see them: a real Matrix homeserver, and stand-ins for the others.

Each has the same face. `owner` and `stranger` are user ids, and `await app.chat()` is a chat with the bot:

    chat = await app.chat()
    await chat.say("Fix it")
    await chat.press(await chat.question(), "Accept")
    await chat.hears("Fixed.")

A stand-in checks requests as its platform's API reference says that the platform does; docs/gateway.md names the
sources. What it refuses is kept in `problems`, which fails the test.
"""

import itertools
import time
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from tests.support.world import until

PLATFORMS = ("matrix", "telegram", "slack", "discord")


@dataclass
class Shown:
    """One of the bot's messages."""

    id: str
    text: str
    buttons: dict = field(default_factory=dict)  # by label
    notifies: bool = False  # whether it mentions anyone


class Chat:
    def __init__(self, app, id, user, group=False, thread=None):
        self.app, self.id, self.user, self.group, self.thread = app, id, user, group, thread
        self._read = 0

    @property
    def shown(self):
        return self.app.shown.setdefault((self.id, self.thread), [])

    @property
    def text(self):
        return "\n".join(message.text for message in self.shown)

    async def say(self, text, user=None, mention=False):
        """Returns what `app.deliver_again` takes. Without text, it is a picture."""
        return await self.app.say(self, user or self.user, text, mention)

    async def press(self, message, label, user=None):
        await self.app.press(self, user or self.user, message, label)

    async def hears(self, text):
        """The first message with this text, after the last that was heard."""
        return await self._next(lambda message: text in message.text, repr(text))

    async def question(self):
        return await self._next(lambda message: message.buttons, "a question")

    async def ask(self, text, expected):
        await self.say(text)
        return await self.hears(expected)

    async def _next(self, matches, what):
        try:
            found = await until(lambda: next(filter(matches, self.shown[self._read :]), None))
        except AssertionError:
            raise AssertionError(f"The chat never got {what}. It shows:\n{self.text}") from None
        self._read = self.shown.index(found) + 1
        return found


class StandIn:
    """`refusals` are HTTP statuses for the next messages that the bot sends.

    The next `lost_answers` are taken, but the bot gets an error, as from a proxy that gave up.
    """

    path = ""

    def __init__(self):
        self.shown, self.problems, self.refusals, self.sockets = {}, [], [], []
        self.history, self.is_heard = [], True  # what people wrote, and whether the bot is told at once
        self.lost_answers, self._quiet_until = 0, 0.0
        self.numbers, self.port, self._runner = itertools.count(1000), 0, None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.path}"

    async def open(self):
        application = web.Application()
        application.add_routes(self.routes())
        self._runner = web.AppRunner(application, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    async def close(self):
        """The platform is down until it is opened again."""
        if runner := self._runner:
            self._runner = None
            await runner.cleanup()

    async def chat(self, user=None, group=False):
        return Chat(self, str(next(self.numbers)), user or self.owner, group)

    async def thread(self, chat):
        return Chat(self, chat.id, chat.user, chat.group, str(next(self.numbers)))

    def refusal(self, seconds):
        """The next refusal, if any. After a 429 the bot must send nothing for `seconds`."""
        if time.monotonic() < self._quiet_until:
            self.problems.append("sent again before the rate limit was over")
        status = self.refusals.pop(0) if self.refusals else None
        if status == 429:
            self._quiet_until = time.monotonic() + seconds
        return status

    def unless_lost(self, answer):
        if not self.lost_answers:
            return answer
        self.lost_answers -= 1
        return web.Response(status=503, text="<h1>Unavailable</h1>")

    def show(self, place, message):
        self.shown.setdefault(place, []).append(message)

    def change(self, message):
        [old] = [one for shown in self.shown.values() for one in shown if one.id == message.id]
        vars(old).update(vars(message))

    async def socket(self):
        return await until(lambda: self.sockets and self.sockets[-1], "the bot to connect")


def on(*names):
    """Run a test on these platforms, or on all four."""
    every = [pytest.param(name, marks=[pytest.mark.real] * (name == "matrix")) for name in names or PLATFORMS]
    return pytest.mark.parametrize("app", every, indirect=True)
