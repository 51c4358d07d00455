"""Discord, on discord.py, which resumes a lost connection and waits out rate limits by itself."""

import re
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from acp_server.agent.door.chat_values import Chat, Post
from acp_server.gateway import markup
from acp_server.gateway.platforms import (
    ONLY_TEXT,
    Account,
    Inbox,
    IncomingMessage,
    Misconfigured,
    SlowDown,
    Undeliverable,
    bad_token,
)
from acp_server.gateway.platforms.backlog import MOST_MESSAGES, Backlog, Place, Timed

_AUTHENTICATION_FAILED = 4004
_COLOURS = {"accept": discord.ButtonStyle.success, "reject": discord.ButtonStyle.danger}
_STYLE = markup.Style(
    plain=str,
    bold=lambda text: f"**{text}**",
    code=lambda text: f"`{text}`",
    block=lambda text, language: f"```{language}\n{markup.without_fences(text)}\n```",
)


@asynccontextmanager
async def connect(account: Account, inbox: Inbox) -> AsyncIterator["Discord"]:
    if account.url:  # the SDK has no option for either address
        Route.BASE = account.url
    try:
        async with _Client(account, inbox) as client:
            await client.login(account.token)
            if account.url:
                DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL((await client.http.get_bot_gateway())[1])
            yield Discord(client)
    except discord.LoginFailure as error:
        raise bad_token(account, error) from None
    except discord.PrivilegedIntentsRequired:
        advice = "turn on Message Content Intent on the bot's page of the Developer Portal"
        raise Misconfigured(
            "discord does not let the bot read messages", "it lacks an intent", advice
        ) from None
    except discord.ConnectionClosed as error:
        raise bad_token(account, error) if error.code == _AUTHENTICATION_FAILED else error from None


class _Client(discord.Client):
    def __init__(self, account: Account, inbox: Inbox) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        super().__init__(
            intents=intents,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            proxy=account.proxy,
            connector=aiohttp.TCPConnector(limit=0, ssl=account.trust),
        )
        self._inbox = inbox
        self.failure: BaseException | None = None
        self._connections = 0  # not counting a resumed one, on which Discord sends what was missed

    async def setup_hook(self) -> None:
        self._backlog = Backlog(self._inbox, f"discord {self.application_id}", self._said_since)

    async def on_connect(self) -> None:
        self._connections += 1
        self._inbox.ready()
        await self._backlog.catch_up(self._connections)

    async def on_error(self, event_method: str, /, *args: object, **kwargs: object) -> None:
        """The SDK would only log it, and leave a message unread. The next connection looks for that message."""
        self.failure = sys.exception()
        await self.close()

    async def on_resumed(self) -> None:
        self._inbox.ready()

    async def on_disconnect(self) -> None:
        self._inbox.reconnecting()

    async def on_message(self, message: discord.Message) -> None:
        if timed := await self._translated(message, isinstance(message.channel, discord.DMChannel)):
            await self._backlog.catch_up(self._connections, timed)

    async def _translated(self, message: discord.Message, direct: bool) -> Timed | None:
        if message.author.bot or message.is_system() or self.user is None:
            return None
        # Typing the bot's name offers its role too, which looks the same.
        role = await self._own_role(message.guild) if message.guild and message.raw_role_mentions else None
        return Timed(
            message.id,
            IncomingMessage(
                str(message.id),
                Chat("discord", str(message.channel.id)),  # a thread is a channel of its own
                str(message.author.id),
                re.sub(rf"\A<@(?:!?{self.user.id}|&{role})>\s*", "", message.content),
                direct=direct,
                mentioned=role in message.raw_role_mentions
                or any(user.id == self.user.id for user in message.mentions),
                unreadable=ONLY_TEXT if message.attachments or not message.content else "",
            ),
        )

    async def _own_role(self, guild: discord.Guild) -> int | None:
        """The role that Discord made for the bot. Any other is shared with people."""
        roles = guild.roles or await guild.fetch_roles()  # they come a moment after the connection
        return next(
            (one.id for one in roles if one.tags and self.user and one.tags.bot_id == self.user.id), None
        )

    async def _said_since(self, since: int, places: Sequence[Place]) -> list[Timed]:
        """Discord lists neither direct chats nor archived threads, so those are looked at only if remembered."""
        channels: dict[int, tuple[int | None, bool]] = {int(one.chat): (None, one.direct) for one in places}
        for guild in self.guilds:
            with suppress(discord.Forbidden, discord.NotFound):
                for one in (*await guild.fetch_channels(), *await guild.active_threads()):
                    if isinstance(one, discord.abc.Messageable) and (one.last_message_id or 0) > since:
                        channels[one.id] = guild.id, False
                    else:
                        channels.pop(one.id, None)
        missed = []
        for number, (guild_id, direct) in channels.items():
            channel = self.get_partial_messageable(number, guild_id=guild_id)
            with suppress(discord.Forbidden, discord.NotFound):
                async for message in channel.history(limit=MOST_MESSAGES, after=discord.Object(since)):
                    missed.append(await self._translated(message, direct))
        return list(filter(None, missed))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        user, data = str(interaction.user.id), dict(interaction.data or {}).get("custom_id")
        if isinstance(data, str) and await self._inbox.hears(user):
            with suppress(discord.HTTPException):  # it only ends the button's spinner, within three seconds
                await interaction.response.defer()
            chat = Chat("discord", str(interaction.channel_id))
            await self._inbox.receive(IncomingMessage(str(interaction.id), chat, user, pressed=data))


class Discord:
    def __init__(self, client: _Client) -> None:
        self._client = client

    async def listen(self) -> None:
        await self._client.connect()
        if self._client.failure:
            raise self._client.failure

    async def send(self, chat: Chat, post: Post) -> str:
        channel, text = self._client.get_partial_messageable(int(chat.id)), markup.styled(post.text, _STYLE)
        view = discord.ui.View(timeout=None)
        for button in post.buttons:
            colour = _COLOURS.get(button.option, discord.ButtonStyle.secondary)
            view.add_item(discord.ui.Button(label=button.label, custom_id=button.data, style=colour))
        view.stop()  # presses come through `on_interaction`, also after a restart, so the SDK need not keep it
        try:
            if post.message:
                await channel.get_partial_message(int(post.message)).edit(content=text, view=None)
                return post.message
            # An embed would fetch any link that a model writes.
            return str((await channel.send(text, view=view, nonce=post.key, suppress_embeds=True)).id)
        except discord.HTTPException as error:
            if error.status in (400, 403, 404):
                raise Undeliverable(str(error)) from None
            if error.status == 429 and (wait := error.response.headers.get("Retry-After", "")).isdecimal():
                raise SlowDown(int(wait)) from None  # a ban by Cloudflare, which the SDK does not wait out
            raise

    async def show_typing(self, chat: Chat) -> None:
        await self._client.get_partial_messageable(int(chat.id)).typing()
