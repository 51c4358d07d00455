"""Discord, on discord.py, which resumes a lost connection and waits out rate limits by itself."""

import re
from collections.abc import AsyncIterator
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
    Message,
    Misconfigured,
    SlowDown,
    Undeliverable,
    bad_token,
)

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

    async def on_connect(self) -> None:
        self._inbox.ready()

    async def on_resumed(self) -> None:
        self._inbox.ready()

    async def on_disconnect(self) -> None:
        self._inbox.reconnecting()

    async def on_message(self, message: discord.Message) -> None:
        if message.author.bot or message.is_system() or self.user is None:
            return
        await self._inbox.receive(
            Message(
                str(message.id),
                Chat("discord", str(message.channel.id)),  # a thread is a channel of its own
                str(message.author.id),
                re.sub(rf"\A<@!?{self.user.id}>\s*", "", message.content),
                direct=isinstance(message.channel, discord.DMChannel),
                mentioned=any(user.id == self.user.id for user in message.mentions),
                unreadable=ONLY_TEXT if message.attachments or not message.content else "",
            )
        )

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        user, data = str(interaction.user.id), dict(interaction.data or {}).get("custom_id")
        if isinstance(data, str) and await self._inbox.hears(user):
            with suppress(discord.HTTPException):  # it only ends the button's spinner, within three seconds
                await interaction.response.defer()
            chat = Chat("discord", str(interaction.channel_id))
            await self._inbox.receive(Message(str(interaction.id), chat, user, pressed=data))


class Discord:
    def __init__(self, client: discord.Client) -> None:
        self._client = client

    async def listen(self) -> None:
        await self._client.connect()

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
