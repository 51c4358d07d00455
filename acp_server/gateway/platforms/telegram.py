"""Telegram, on python-telegram-bot, by long polling."""

import html
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from typing import Any

import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest

from acp_server.agent.door.chat_values import Chat, Post
from acp_server.gateway import markup
from acp_server.gateway.platforms import (
    ONLY_TEXT,
    Account,
    Inbox,
    Message,
    SlowDown,
    Undeliverable,
    bad_token,
)

_API = "https://api.telegram.org"
_POLL_SECONDS = 30
# A preview would fetch any link that a model writes.
_NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)


def _plain(text: str) -> str:
    return html.escape(markup.without_mentions(text), quote=False)


def _block(text: str, language: str) -> str:
    code = html.escape(text, quote=False)
    return f'<pre><code class="language-{language}">{code}</code></pre>' if language else f"<pre>{code}</pre>"


_STYLE = markup.Style(
    plain=_plain,
    bold=lambda text: f"<b>{_plain(text)}</b>",
    code=lambda text: f"<code>{html.escape(text, quote=False)}</code>",
    block=_block,
)


@contextmanager
def _translated(account: Account) -> Iterator[None]:
    try:
        yield
    except errors.InvalidToken:
        raise bad_token(account, "it knows no bot with that token") from None
    except errors.RetryAfter as error:
        wait = error.retry_after
        raise SlowDown(wait.total_seconds() if isinstance(wait, timedelta) else wait) from None
    except (errors.BadRequest, errors.Forbidden, errors.ChatMigrated) as error:
        raise Undeliverable(error.message) from None


@asynccontextmanager
async def connect(account: Account, inbox: Inbox) -> AsyncIterator["Telegram"]:
    options = {"verify": account.trust, "trust_env": False}
    calls, polls = (HTTPXRequest(proxy=account.proxy, httpx_kwargs=options) for _ in range(2))
    address = f"{account.url or _API}/bot"
    with _translated(account):
        async with telegram.Bot(account.token, address, request=calls, get_updates_request=polls) as bot:
            yield Telegram(account, inbox, bot)


class Telegram:
    def __init__(self, account: Account, inbox: Inbox, bot: telegram.Bot) -> None:
        self._account, self._inbox, self._bot = account, inbox, bot

    async def listen(self) -> None:
        offset, wait = None, 0
        while True:  # asking from an offset confirms all before it
            updates = await self._bot.get_updates(
                offset, timeout=wait, allowed_updates=["message", "callback_query"]
            )
            self._inbox.ready()
            for update in updates:
                if update.message:
                    await self._take(update.message)
                elif update.callback_query:
                    await self._press(update.callback_query)
                offset = update.update_id + 1
            wait = _POLL_SECONDS

    async def _take(self, message: telegram.Message) -> None:
        # With `sender_chat`, the sender is a stand-in account that anonymous admins and channels share.
        if not message.from_user or message.sender_chat or not (message.text or message.effective_attachment):
            return
        name, text = re.escape(self._bot.username), message.text or ""
        bare = re.sub(rf"(?i)\A(?:@{name}\b[\s,:]*|(/\w+)@{name}\b)", r"\1", text)
        if re.match(r"/\w+@\w", bare):  # a command for another bot
            return
        replied = message.reply_to_message and message.reply_to_message.from_user
        await self._inbox.receive(
            Message(
                f"{self._bot.id} {message.chat_id} {message.message_id}",
                _chat(message),
                str(message.from_user.id),
                bare,
                direct=message.chat.type == "private",
                mentioned=bool(
                    re.search(rf"(?i)@{name}\b", text) or (replied and replied.id == self._bot.id)
                ),
                unreadable="" if text else ONLY_TEXT,
            )
        )

    async def _press(self, query: telegram.CallbackQuery) -> None:
        user = str(query.from_user.id)
        if isinstance(query.message, telegram.Message) and query.data and await self._inbox.hears(user):
            await self._inbox.receive(Message(query.id, _chat(query.message), user, pressed=query.data))
            with suppress(errors.TelegramError):  # it only stops the button's spinner, and expires soon
                await query.answer()

    async def send(self, chat: Chat, post: Post) -> str:
        rows = [[telegram.InlineKeyboardButton(b.label, callback_data=b.data)] for b in post.buttons]
        fields: dict[str, Any] = {
            "chat_id": chat.id,
            "text": markup.styled(post.text, _STYLE),
            "parse_mode": "HTML",
            "link_preview_options": _NO_PREVIEW,
            "reply_markup": telegram.InlineKeyboardMarkup(rows) if rows else None,
        }
        with _translated(self._account):
            if post.message:
                await self._bot.edit_message_text(message_id=int(post.message), **fields)
                return post.message
            return str((await self._bot.send_message(message_thread_id=_topic(chat), **fields)).message_id)

    async def show_typing(self, chat: Chat) -> None:
        await self._bot.send_chat_action(chat.id, "typing", _topic(chat))


def _chat(message: telegram.Message) -> Chat:
    return Chat(
        "telegram", str(message.chat_id), str(message.message_thread_id) if message.is_topic_message else ""
    )


def _topic(chat: Chat) -> int | None:
    return int(chat.thread) if chat.thread else None
