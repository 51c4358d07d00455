"""A stand-in for Slack's Web API and Socket Mode."""

import html
import re

from aiohttp import web

from tests.gateway.apps import Shown, StandIn

BOT = "UBOT"


def _error(code):
    return web.json_response({"ok": False, "error": code})


def _page(key, every, fields):
    """A page may be shorter than was asked for. Some apps get at most 15 messages."""
    start = int(fields.get("cursor", 0))
    end = start + min(int(fields.get("limit", 100)), 15)
    more = {"response_metadata": {"next_cursor": str(end) if end < len(every) else ""}}
    return web.json_response({"ok": True, key: every[start:end], **more})


def _placeless(event):
    return {key: value for key, value in event.items() if not key.startswith("channel")}


class Slack(StandIn):
    name, owner, stranger, path = "slack", "UOWNER", "USTRANGER", "/api"

    def __init__(self):
        super().__init__()
        self.env = {"SLACK_BOT_TOKEN": "xoxb-slack-secret", "SLACK_APP_TOKEN": "xapp-slack-secret"}
        self.unacknowledged, self.may_list_chats = set(), True
        self.may_read_threads = True

    def routes(self):
        return [web.route("*", "/api/{method}", self._call), web.get("/link", self._link)]

    async def _call(self, request):
        method = request.match_info["method"]
        kind = "xapp" if method == "apps.connections.open" else "xoxb"
        if (token := request.headers["Authorization"].removeprefix("Bearer ")) != f"{kind}-slack-secret":
            return _error("not_allowed_token_type" if token in self.env.values() else "invalid_auth")
        fields = {**request.query, **await request.post()}
        match method:
            case "auth.test":
                return web.json_response({"ok": True, "user_id": BOT, "bot_id": "B1", "team_id": "T1"})
            case "apps.connections.open":
                return web.json_response({"ok": True, "url": f"ws://127.0.0.1:{self.port}/link"})
            case "chat.postMessage" | "chat.update":
                return await self._write(await request.json())
            case "conversations.history":
                return _page("messages", self._history(fields), fields)
            case "conversations.replies" if self.may_read_threads:
                return _page("messages", self._replies(fields), fields)
            case "conversations.replies":
                return _error("not_allowed_token_type")
            case "users.conversations" if self.may_list_chats:
                chats = {event["channel"]: event["channel_type"] == "im" for event in self.history}
                return _page("channels", [{"id": id, "is_im": im} for id, im in chats.items()], fields)
            case "users.conversations":
                return _error("missing_scope")
        return _error("unknown_method")

    def _history(self, fields):
        """The newest first, and no replies. No message says where it was written."""
        events = [one for one in self.history if one["channel"] == fields["channel"]]
        latest = {one["thread_ts"]: one["ts"] for one in events if "thread_ts" in one}
        return [
            _placeless(one)
            | ({"thread_ts": one["ts"], "latest_reply": latest[one["ts"]]} if one["ts"] in latest else {})
            for one in reversed(events)
            if "thread_ts" not in one and one["ts"] > fields.get("oldest", "")
        ]

    def _replies(self, fields):
        """The oldest first, after the message that they answer."""
        return [
            _placeless(one) | {"thread_ts": fields["ts"]}
            for one in self.history
            if one["ts"] == fields["ts"]
            or (one.get("thread_ts") == fields["ts"] and one["ts"] > fields.get("oldest", ""))
        ]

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
        match self.refusal(seconds=1):
            case 429:
                return web.json_response(
                    {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}
                )
            case 403:
                return _error("not_in_channel")
            case str(code):
                return _error(code)
            case int(status):
                return web.Response(status=status, text="<h1>Unavailable</h1>")
        section, *actions = fields["blocks"]
        text = section["text"]["text"]
        buttons = {button["text"]["text"]: button for block in actions for button in block["elements"]}
        names = [button["action_id"] for block in actions for button in block["elements"]]
        if (
            not 0 < len(text) <= 3000
            or len(fields["text"]) > 4000
            or any(len(label) > 75 or len(button["value"]) > 2000 for label, button in buttons.items())
            or len(names) > 25
            or len(set(names)) < len(names)
            or any(len(name) > 255 for name in names)
        ):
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
        answer = {"ok": True, "channel": fields["channel"], "ts": message.id}
        return self.unless_lost(web.json_response(answer))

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
