"""Telegram, through its Bot API (https://core.telegram.org/bots/api), by long polling."""

import html
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from acp_server.agent.door.chat_values import Chat, Post
from acp_server.errors import BatonError
from acp_server.gateway import markup
from acp_server.gateway.platforms import (
    ONLY_TEXT,
    Account,
    Inbox,
    IncomingMessage,
    SlowDown,
    Undeliverable,
    bad_token,
)

Json = dict[str, Any]
_API = "https://api.telegram.org"
_POLL_SECONDS, _REPLY_SECONDS = 30, 10
# A message with one of these fields came from a person. Others without text are notices, such as "X joined".
_ATTACHMENTS = (
    *("animation", "audio", "checklist", "contact", "dice", "document", "game", "invoice", "live_photo"),
    *("location", "paid_media", "photo", "poll", "rich_message", "sticker", "story", "venue", "video"),
    *("video_note", "voice"),
)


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


class _Upgraded(Undeliverable):
    """The group has become a supergroup, which has another id."""

    def __init__(self, reason: str, new_id: int) -> None:
        super().__init__(reason)
        self.new_id = new_id


class BotApi:
    def __init__(self, account: Account, client: httpx2.AsyncClient) -> None:
        self._account, self._client = account, client

    async def call(self, method: str, **fields: Any) -> Any:
        """Return the method's result. Fields that are None are left out."""
        form = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in fields.items()
            if value is not None
        }
        url = f"{self._account.url or _API}/bot{self._account.token}/{method}"
        response = await self._client.post(url, data=form, timeout=_REPLY_SECONDS + fields.get("timeout", 0))
        status = response.status_code
        try:
            reply = response.json()
        except ValueError:  # such as a proxy's error page
            reply = {}
        if reply.get("ok"):
            return reply["result"]
        if seconds := reply.get("parameters", {}).get("retry_after"):
            raise SlowDown(seconds)
        if status in (401, 404):  # the token is part of the path, so a malformed one gives 404
            raise bad_token(self._account, "it knows no bot with that token")
        reason = reply.get("description", f"unexpected reply with HTTP status {status}")
        if new_id := reply.get("parameters", {}).get("migrate_to_chat_id"):
            raise _Upgraded(reason, new_id)
        if status == 409:
            advice = "stop the other program or delete the bot's webhook, or give Baton a bot of its own"
            raise BatonError("Something else takes this Telegram bot's messages", reason, advice)
        raise Undeliverable(reason) if status in (400, 403) else ConnectionError(reason)


@asynccontextmanager
async def connect(account: Account, inbox: Inbox) -> AsyncIterator["Telegram"]:
    async with httpx2.AsyncClient(proxy=account.proxy, verify=account.trust, trust_env=False) as client:
        api = BotApi(account, client)
        bot = await api.call("getMe")
        yield Telegram(api, inbox, bot, json.loads(await inbox.bookmark(f"telegram {bot['id']}") or "{}"))


class Telegram:
    """A group gets a new id when it becomes a supergroup, as on turning topics on. Here it keeps its first."""

    def __init__(self, api: BotApi, inbox: Inbox, bot: Json, new_ids: dict[str, str]) -> None:
        self._api, self._inbox, self._bot, self._new_ids = api, inbox, bot, new_ids

    async def _note_upgrade(self, old_id: int | str, new_id: int) -> None:
        self._new_ids[str(old_id)] = str(new_id)
        await self._inbox.set_bookmark(f"telegram {self._bot['id']}", json.dumps(self._new_ids))

    def _chat(self, message: Json) -> Chat:
        given = str(message["chat"]["id"])
        first = next((old for old, new in self._new_ids.items() if new == given), given)
        topic = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
        return Chat("telegram", first, topic)

    def _place(self, chat: Chat) -> Json:
        return {"chat_id": self._new_ids.get(chat.id, chat.id), "message_thread_id": chat.thread or None}

    async def listen(self) -> None:
        offset, wait = None, 0
        while True:  # asking from an offset acknowledges every update before it
            updates = await self._api.call(
                "getUpdates", offset=offset, timeout=wait, allowed_updates=["message", "callback_query"]
            )
            self._inbox.ready()
            for update in updates:
                if "message" in update:
                    await self._take(update["message"])
                elif "callback_query" in update:
                    await self._press(update["callback_query"])
                offset = update["update_id"] + 1
            wait = _POLL_SECONDS

    async def _take(self, message: Json) -> None:
        if old_id := message.get("migrate_from_chat_id"):
            await self._note_upgrade(old_id, message["chat"]["id"])
        # With `sender_chat`, the sender is a stand-in account that anonymous admins and channels share.
        if "from" not in message or "sender_chat" in message:
            return
        name, text = re.escape(self._bot["username"]), message.get("text", "")
        if not text and message.keys().isdisjoint(_ATTACHMENTS):
            return
        bare = re.sub(rf"(?i)\A(?:@{name}\b[\s,:]*|(/\w+)@{name}\b)", r"\1", text)
        if re.match(r"/\w+@\w", bare):  # a command for another bot
            return
        is_named = re.search(rf"(?i)@{name}\b", text or message.get("caption", ""))
        replied_to = message.get("reply_to_message", {}).get("from", {}).get("id")
        await self._inbox.receive(
            IncomingMessage(
                f"{self._bot['id']} {message['chat']['id']} {message['message_id']}",
                self._chat(message),
                str(message["from"]["id"]),
                bare,
                direct=message["chat"]["type"] == "private",
                mentioned=bool(is_named) or replied_to == self._bot["id"],
                unreadable="" if text else ONLY_TEXT,
            )
        )

    async def _press(self, query: Json) -> None:
        user, message = str(query["from"]["id"]), query.get("message", {})
        # A message that the bot can no longer read has the date 0, and does not say which topic it was in.
        if message.get("date") and query.get("data") and await self._inbox.hears(user):
            await self._inbox.receive(
                IncomingMessage(query["id"], self._chat(message), user, pressed=query["data"])
            )
            with suppress(Exception):  # it only stops the button's spinner, and expires soon
                await self._api.call("answerCallbackQuery", callback_query_id=query["id"])

    async def send(self, chat: Chat, post: Post) -> str:
        rows = [[{"text": button.label, "callback_data": button.data}] for button in post.buttons]
        fields: Json = {
            "text": markup.styled(post.text, _STYLE),
            "parse_mode": "HTML",
            # A preview would fetch any link that a model writes.
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": rows} if rows else None,
        }
        if post.message:
            await self._edit(chat, post.message, fields)
            return post.message
        try:
            sent = await self._api.call("sendMessage", **self._place(chat), **fields)
        except _Upgraded as upgrade:
            await self._note_upgrade(chat.id, upgrade.new_id)
            sent = await self._api.call("sendMessage", **self._place(chat), **fields)
        return f"{sent['chat']['id']} {sent['message_id']}"  # a supergroup numbers its messages anew

    async def _edit(self, chat: Chat, message: str, fields: Json) -> None:
        chat_id, _, number = message.rpartition(" ")
        try:
            await self._api.call("editMessageText", chat_id=chat_id or chat.id, message_id=number, **fields)
        except Undeliverable as error:
            if "message is not modified" not in str(error):  # as when the answer to an earlier try was lost
                raise

    async def show_typing(self, chat: Chat) -> None:
        await self._api.call("sendChatAction", action="typing", **self._place(chat))
