"""A stand-in for Slack's Web API and Socket Mode."""

import html
import re

from aiohttp import web

from tests.gateway.apps import Shown, StandIn

BOT = "UBOT"


def _error(code):
    return web.json_response({"ok": False, "error": code})


class Slack(StandIn):
    name, owner, stranger, path = "slack", "UOWNER", "USTRANGER", "/api"

    def __init__(self):
        super().__init__()
        self.env = {"SLACK_BOT_TOKEN": "xoxb-slack-secret", "SLACK_APP_TOKEN": "xapp-slack-secret"}
        self.unacknowledged, self.may_list_chats = set(), True

    def routes(self):
        return [web.route("*", "/api/{method}", self._call), web.get("/link", self._link)]

    async def _call(self, request):
        method = request.match_info["method"]
        kind = "xapp" if method == "apps.connections.open" else "xoxb"
        if request.headers.get("Authorization") != f"Bearer {kind}-slack-secret":
            return _error("invalid_auth")
        match method:
            case "auth.test":
                return web.json_response({"ok": True, "user_id": BOT, "bot_id": "B1", "team_id": "T1"})
            case "apps.connections.open":
                return web.json_response({"ok": True, "url": f"ws://127.0.0.1:{self.port}/link"})
            case "chat.postMessage" | "chat.update":
                return await self._write(await request.json())
            case "conversations.history" | "conversations.replies":
                return self._read({**request.query, **await request.post()})
            case "users.conversations" if self.may_list_chats:
                chats = {event["channel"]: event["channel_type"] == "im" for event in self.history}
                return web.json_response(
                    {"ok": True, "channels": [{"id": id, "is_im": im} for id, im in chats.items()]}
                )
            case "users.conversations":
                return _error("missing_scope")
        return _error("unknown_method")

    def _read(self, fields):
        """A channel's history has the newest first and no replies. No message says where it was written."""
        found = [
            {key: value for key, value in event.items() if not key.startswith("channel")}
            for event in self.history
            if (event["channel"], event.get("thread_ts")) == (fields["channel"], fields.get("ts"))
            and event["ts"] > fields["oldest"]
        ]
        return web.json_response({"ok": True, "messages": found if "ts" in fields else found[::-1]})

    async def _link(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": 1})
        self.sockets.append(socket)
        try:
            async for message in socket:
                self.unacknowledged.discard(message.json()["envelope_id"])
        finally:
            self.sockets.remove(socket)
        return socket

    async def _write(self, fields):
        match self.refusals and self.refusals.pop(0):
            case 429:
                return web.json_response(
                    {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}
                )
            case 403:
                return _error("not_in_channel")
            case int(status):
                return web.Response(status=status, text="<h1>Unavailable</h1>")
        section, *actions = fields["blocks"]
        text = section["text"]["text"]
        buttons = {button["text"]["text"]: button for block in actions for button in block["elements"]}
        if not 0 < len(text) <= 3000 or any(len(label) > 75 for label in buttons):
            self.problems.append("invalid_blocks")
            return _error("invalid_blocks")
        notifies = re.search("<[@!]", text + fields["text"]) or (
            "@" in text and not section["text"].get("verbatim")
        )
        message = Shown(fields.get("ts") or self._time(), html.unescape(text), buttons, bool(notifies))
        if "ts" in fields:
            self.change(message)
        else:
            self.show((fields["channel"], fields.get("thread_ts")), message)
            own = {"type": "message", "channel": fields["channel"], "channel_type": "im", "ts": message.id}
            if self.sockets:
                await self.deliver_again({"event": own | {"user": BOT, "bot_id": "B1", "text": text}})
        return web.json_response({"ok": True, "channel": fields["channel"], "ts": message.id})

    def _time(self):
        return f"1700000000.{next(self.numbers):06}"

    async def say(self, chat, user, text, mention):
        event = {"channel": chat.id, "user": user, "ts": self._time()} | _in_thread(chat)
        event["text"] = f"<@{BOT}> " * mention + html.escape(text or "", quote=False)
        if mention and self.is_heard:
            await self.deliver_again({"event": event | {"type": "app_mention"}})
        event |= {"type": "message", "channel_type": "channel" if chat.group else "im"}
        event |= {"subtype": "file_share", "files": [{"id": "F1"}]} if text is None else {}
        self.history.append(event)
        payload = {"type": "event_callback", "event": event}
        if self.is_heard:
            await self.deliver_again(payload)
        return payload

    async def press(self, chat, user, message, label):
        payload = {"type": "block_actions", "user": {"id": user}, "channel": {"id": chat.id}}
        payload["message"] = {"ts": message.id} | _in_thread(chat)
        payload["actions"] = [message.buttons[label] | {"action_ts": self._time()}]
        await self.deliver_again(payload, "interactive")

    async def slash(self, chat, command, text=""):
        payload = {"command": command, "text": text, "channel_id": chat.id, "user_id": chat.user}
        await self.deliver_again(payload | {"trigger_id": self._time()}, "slash_commands")

    async def deliver_again(self, payload, kind="events_api"):
        self.unacknowledged.add(name := str(next(self.numbers)))
        await (await self.socket()).send_json({"type": kind, "envelope_id": name, "payload": payload})


def _in_thread(chat):
    return {"thread_ts": chat.thread} if chat.thread else {}
