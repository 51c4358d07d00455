"""What the gateway needs of a chat app.

Each platform is a module here with `connect(account, inbox)`, an async context manager that gives a
`Platform`. It translates and nothing more: who is heard, what is sent and when to retry are decided above it.
An exception that is not named here counts as the platform being down.
"""

import ssl
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from urllib.parse import quote, urlsplit

from acp_server.agent.door.chat_values import Chat, Post
from acp_server.errors import BatonError
from acp_server.text import shorten

ONLY_TEXT = "Baton reads only text here, so that message was passed over."


@dataclass(frozen=True)
class Account:
    platform: str
    url: str
    token: str = field(repr=False)
    app_token: str = field(repr=False)
    proxy: str | None = field(repr=False)
    trust: ssl.SSLContext

    def scrubbed(self, text: str) -> str:
        """SDKs quote tokens in their errors, so whatever comes from one passes through here."""
        for secret in filter(None, (self.token, self.app_token, urlsplit(self.proxy or "").password)):
            text = text.replace(secret, "[token]").replace(quote(secret), "[token]")
        return shorten(text, 300)


class IncomingMessage(NamedTuple):
    id: str  # unique on its platform, and the same if it is delivered again
    chat: Chat
    user: str
    text: str = ""  # without a mention of the bot
    direct: bool = False  # in a chat of two
    mentioned: bool = False
    pressed: str = ""  # a button's `data`
    unreadable: str = ""  # why, for the user


class Inbox(Protocol):
    def ready(self) -> None:
        """Messages now arrive."""

    def reconnecting(self) -> None:
        """The connection is lost, and the SDK is restoring it by itself."""

    async def receive(self, message: IncomingMessage) -> None:
        """Once this returns the message is safely stored, and may be acknowledged."""

    async def hears(self, user: str) -> bool: ...

    def offers_pairing(self) -> bool: ...

    async def bookmark(self, account: str) -> str:
        """For a platform that leaves it to us to remember how far we have read."""

    async def set_bookmark(self, account: str, position: str) -> None: ...


class Platform(Protocol):
    async def listen(self) -> None:
        """Feed the inbox until cancelled."""

    async def send(self, chat: Chat, post: Post) -> str:
        """Send a post, or change `post.message` to it, so that it notifies nobody by name. Returns its id."""

    async def show_typing(self, chat: Chat) -> None: ...


class Misconfigured(BatonError):
    """Trying again cannot help."""


class Undeliverable(Exception):
    """This post will never be taken, as when the bot was removed from the chat."""


class SlowDown(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds


def bad_token(account: Account, reason: object) -> Misconfigured:
    advice = f"correct the token of [gateway.{account.platform}], then stop and start the gateway"
    return Misconfigured(
        f"{account.platform} refused the token", account.scrubbed(str(reason)), advice, "auth"
    )
