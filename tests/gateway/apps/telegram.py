"""A stand-in for the Telegram Bot API."""

import asyncio
import json
import re
import time
from xml.etree import ElementTree

from aiohttp import web

from tests.gateway.apps import Shown, StandIn

BOT = {"id": 42, "is_bot": True, "first_name": "Baton", "username": "baton_bot"}
_TAGS = {"b", "i", "u", "s", "a", "code", "pre", "blockquote"}
_FIELDS = {  # those of the reference that a bot with text and buttons can use
    "getMe": "",
    "getUpdates": "offset limit timeout allowed_updates",
    "sendMessage": "chat_id message_thread_id text parse_mode link_preview_options reply_markup",
    "editMessageText": "chat_id message_id text parse_mode link_preview_options reply_markup",
    "sendChatAction": "chat_id message_thread_id action",
    "answerCallbackQuery": "callback_query_id text",
}


def _ok(result):
    return web.json_response({"ok": True, "result": result})


def _error(code, description, **more):
    return web.json_response(
        {"ok": False, "error_code": code, "description": description, **more}, status=code
    )


def _parsed(markup):
    """None unless the tags are known and balanced, and every other <, > and & is escaped."""
    try:
        tree = ElementTree.fromstring(f"<b>{markup}</b>")
    except ElementTree.ParseError:
        return None
    is_escaped = ">" not in re.sub("<[^>]*>", "", markup)
    return tree if is_escaped and all(part.tag in _TAGS for part in tree.iter()) else None


class Telegram(StandIn):
    name, owner, stranger = "telegram", "7001", "7002"

    def __init__(self):
        super().__init__()
        self.env = {"TELEGRAM_BOT_TOKEN": "42:telegram-secret"}
        self._updates, self._arrived = [], asyncio.Event()
        self.has_webhook, self._upgraded = False, {}

    def routes(self):
        return [web.post("/bot{token}/{method}", self._call)]

    async def _call(self, request):
        if request.match_info["token"] != "42:telegram-secret":
            return _error(401, "Unauthorized")
        fields = await request.post()
        method = request.match_info["method"]
        self.problems += [f"{method} has no {name}" for name in set(fields) - set(_FIELDS[method].split())]
        if new_id := self._upgraded.get(fields.get("chat_id")):
            return _error(400, "Bad Request: group was upgraded", parameters={"migrate_to_chat_id": new_id})
        match method:
            case "getUpdates" if self.has_webhook:
                return _error(409, "Conflict: can't use getUpdates method while webhook is active")
            case "getMe":
                return _ok(BOT)
            case "getUpdates":
                return _ok(await self._poll(int(fields.get("offset", 0)), int(fields.get("timeout", 0))))
            case "sendMessage" | "editMessageText":
                return self._write(fields)
            case "sendChatAction" | "answerCallbackQuery":
                return _ok(True)
        return _error(404, "Not Found")

    async def _poll(self, offset, wait):
        self._updates = [update for update in self._updates if update["update_id"] >= offset]
        if wait and not self._updates:
            self._arrived.clear()
            await self._arrived.wait()
        return self._updates[:100]

    def _write(self, fields):
        if status := self.refusal(seconds=1):
            return _error(status, "Refused", **({"parameters": {"retry_after": 1}} if status == 429 else {}))
        tree = _parsed(fields["text"])
        text = "" if tree is None else "".join(tree.itertext())
        rows = json.loads(fields.get("reply_markup", "{}")).get("inline_keyboard", [])
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        for is_wrong, description in (
            (tree is None, "can't parse entities"),
            (len(fields["text"].encode()) > 2**15, "text is too long"),  # before it is parsed
            (not 0 < len(text.strip().encode("utf-16-le")) // 2 <= 4096, "message is too long or empty"),
            (any(not 0 < len(data.encode()) <= 64 for data in buttons.values()), "BUTTON_DATA_INVALID"),
        ):
            if is_wrong:
                self.problems.append(description)
                return _error(400, f"Bad Request: {description}")
        prose = re.sub(r"(?s)<pre>.*?</pre>|<code>.*?</code>", "", fields["text"])
        number = fields.get("message_id") or str(next(self.numbers))
        message = Shown(number, text, buttons, notifies=bool(re.search(r"(?<!\w)@\w{4}", prose)))
        if "message_id" in fields:
            here = [one for (id, _), shown in self.shown.items() if id == fields["chat_id"] for one in shown]
            if message in here:
                return _error(400, "Bad Request: message is not modified")
            if number not in (one.id for one in here):
                return _error(400, "Bad Request: message to edit not found")
            self.change(message)
        else:
            self.show((fields["chat_id"], fields.get("message_thread_id")), message)
        place = {"id": int(fields["chat_id"]), "type": "private"}
        return self.unless_lost(_ok({"message_id": int(number), "date": 1, "chat": place}))

    async def upgrade(self, group, *, announced=True):
        """Make a supergroup of a group."""
        new = await self.chat(group=True)
        self._upgraded[group.id] = int(new.id)
        if announced:
            notice = self._message(new, 1, _person(group.user)) | {"migrate_from_chat_id": int(group.id)}
            await self.deliver_again({"message": notice})
        return new

    def _message(self, chat, number, sender):
        topic = {"is_topic_message": True, "message_thread_id": int(chat.thread)} if chat.thread else {}
        place = {"id": int(chat.id), "type": "supergroup" if chat.group else "private"}
        return {"message_id": int(number), "date": int(time.time()), "chat": place, "from": sender, **topic}

    async def say(self, chat, user, text, mention):
        photo = {"photo": [{"file_id": "f", "file_unique_id": "u", "width": 1, "height": 1}]}
        photo |= {"caption": "@baton_bot"} if mention else {}
        body = photo if text is None else {"text": "@baton_bot " * mention + text}
        update = {"message": self._message(chat, next(self.numbers), _person(user)) | body}
        await self.deliver_again(update)
        return update

    async def press(self, chat, user, message, label):
        query = {"id": str(next(self.numbers)), "from": _person(user), "chat_instance": chat.id}
        query |= {"message": self._message(chat, message.id, BOT), "data": message.buttons[label]}
        await self.deliver_again({"callback_query": query})

    async def deliver_again(self, update):
        self._updates.append({"update_id": next(self.numbers), **update})
        self._arrived.set()


def _person(user):
    return {"id": int(user), "is_bot": False, "first_name": "Someone"}
