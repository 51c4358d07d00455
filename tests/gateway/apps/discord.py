"""A stand-in for Discord's HTTP API and gateway, version 10."""

import json

from aiohttp import web

from tests.gateway.apps import Chat, Shown, StandIn

TOKEN = "discord-secret.x.y"
GUILD, MESSAGE_CONTENT = "900", 1 << 15


ROLES = [
    {"id": "700000000000000000", "name": "Baton", "managed": True, "tags": {"bot_id": "42"}},
    {"id": "710000000000000000", "name": "Staff"},
]
_THREAD = {"type": 11, "parent_id": "1", "owner_id": "8001", "message_count": 1, "member_count": 1} | {
    "thread_metadata": {
        "archived": False,
        "auto_archive_duration": 60,
        "archive_timestamp": "2026-01-01T00:00:00",
    }
}


def _user(id):
    return {"id": id, "username": f"user{id}", "discriminator": "0", "avatar": None, "bot": id == "42"}


def _json(body, status=200):
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _message(id, channel, author, content):
    empty = {name: [] for name in ("mentions", "mention_roles", "attachments", "embeds")}
    times = {"timestamp": "2026-01-01T00:00:00+00:00", "edited_timestamp": None}
    flags = {"type": 0, "tts": False, "pinned": False, "mention_everyone": False}
    return (
        {"id": id, "channel_id": channel, "author": _user(author), "content": content} | empty | times | flags
    )


class Discord(StandIn):
    name, owner, stranger, path = "discord", "8001", "8002", "/api/v10"

    def __init__(self):
        super().__init__()
        self.env = {"DISCORD_BOT_TOKEN": TOKEN}
        self.may_read_messages = True
        self.threads = {}  # each is active or archived
        self.failed_reads = 0
        self._events, self._nonces = [], {}

    def routes(self):
        return [web.route("*", "/api/v10/{path:.*}", self._call), web.get("/", self._gateway)]

    async def _call(self, request):
        path = request.match_info["path"].split("/")
        if path[0] == "interactions":
            return _json({"interaction": {"id": path[1], "type": 3}})
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return _json({"message": "401: Unauthorized", "code": 0}, 401)
        match path:
            case ["users", "@me"]:
                return _json(_user("42"))
            case [*_, "applications", "@me"]:
                about = {"id": "42", "name": "Baton", "description": "", "icon": None, "verify_key": "k"}
                return _json(
                    about | {"bot_public": False, "bot_require_code_grant": False, "owner": _user("8001")}
                )
            case ["gateway", "bot"]:
                limit = {"total": 1000, "remaining": 999, "reset_after": 1, "max_concurrency": 1}
                return _json(
                    {"url": f"ws://127.0.0.1:{self.port}/", "shards": 1, "session_start_limit": limit}
                )
            case ["guilds", _, "roles"]:
                return _json(ROLES)
            case ["guilds", _, "threads", "active"]:
                active = [
                    channel | _THREAD
                    for channel in self._channels()
                    if self.threads.get(channel["id"]) == "active"
                ]
                return _json({"threads": active, "members": []})
            case ["guilds", _, "channels"]:
                return _json([channel for channel in self._channels() if channel["id"] not in self.threads])
            case ["channels", channel, "messages"] if request.method == "GET":
                return self._read(channel, int(request.query["after"]), int(request.query.get("limit", 50)))
            case ["channels", channel, "messages", *changed]:
                return self._write(channel, changed, await request.json())
            case ["channels", _, "typing"]:
                return web.Response(status=204)
        self.problems.append(f"no route {path}")
        return _json({"message": "404: Not Found", "code": 0}, 404)

    def _channels(self):
        last = {one["channel_id"]: one["id"] for one in self.history if "guild_id" in one}
        text = {"type": 0, "name": "general", "position": 0, "guild_id": GUILD}
        return [text | {"id": id, "last_message_id": newest} for id, newest in last.items()]

    def _read(self, channel, after, limit):
        """Those just after `after`, the newest first, with no guild."""
        if not 1 <= limit <= 100:
            return self._invalid()
        if self.failed_reads:
            self.failed_reads -= 1
            return web.Response(status=503, text="upstream connect error")
        new = [one for one in self.history if one["channel_id"] == channel and int(one["id"]) > after]
        return _json([{key: one[key] for key in one if key != "guild_id"} for one in reversed(new[:limit])])

    def _invalid(self):
        self.problems.append("Invalid Form Body")
        return _json({"message": "Invalid Form Body", "code": 50035}, 400)

    def _write(self, channel, changed, fields):
        if self.refusals[:1] == ["ban"]:
            self.refusals.pop(0)
            return web.Response(text="error code: 1015", status=429, headers={"Retry-After": "2"})
        if status := self.refusal(seconds=0.2):
            return _json({"message": "Refused", "code": 0, "retry_after": 0.2, "global": False}, status)
        if fields.get("enforce_nonce") and (earlier := self._nonces.get(fields["nonce"])):
            return _json(earlier)
        text, rows = fields["content"], fields.get("components", [])
        buttons = {button["label"]: button["custom_id"] for row in rows for button in row["components"]}
        if (
            not 0 < len(text) <= 2000
            or len(fields.get("nonce", "")) > 25
            or any(len(label) > 80 or len(data) > 100 for label, data in buttons.items())
            or len(set(buttons.values())) < len(buttons)
            or any(len(parts) > 5 for parts in (rows, *(row["components"] for row in rows)))
        ):
            return self._invalid()
        notifies = "@" in text and fields.get("allowed_mentions", {"parse": ["everyone"]})["parse"]
        message = Shown(changed[0] if changed else str(next(self.numbers)), text, buttons, bool(notifies))
        if changed:
            self.change(message)
        else:
            self.show((channel, None), message)
        self._nonces[fields.get("nonce")] = answer = _message(message.id, channel, "42", text)
        return self.unless_lost(_json(answer))

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for message in socket:
                await self._take(socket, message.json())
        finally:
            self.sockets = [other for other in self.sockets if other is not socket]
        return socket

    async def _take(self, socket, payload):
        match payload:
            case {"op": 1}:
                await socket.send_json({"op": 11})
            case {"op": 2, "d": {"intents": intents}} if (
                intents & MESSAGE_CONTENT and not self.may_read_messages
            ):
                await socket.close(code=4014)
            case {"op": 2}:
                self._events = []
                ready = {"v": 10, "user": _user("42"), "guilds": [], "application": {"id": "42", "flags": 0}}
                ready |= {"session_id": "s", "resume_gateway_url": f"ws://127.0.0.1:{self.port}/"}
                await self._dispatch(
                    socket, "READY", ready | {"guilds": [{"id": GUILD, "unavailable": True}]}
                )
                self.sockets.append(socket)
            case {"op": 6, "d": {"seq": seen}}:
                for missed in self._events[seen:]:
                    await socket.send_json(missed)
                await self._dispatch(socket, "RESUMED", {})
                self.sockets.append(socket)

    async def _dispatch(self, socket, name, data):
        self._events.append(event := {"op": 0, "s": len(self._events) + 1, "t": name, "d": data})
        await socket.send_json(event)

    async def thread(self, chat):
        self.threads[id := str(next(self.numbers))] = "active"
        return Chat(self, id, chat.user, group=True)

    async def say(self, chat, user, text, mention):
        message = _message(str(next(self.numbers)), chat.id, user, "<@42> " * mention + (text or ""))
        message |= {"mentions": [_user("42")] * mention} | ({"guild_id": GUILD} if chat.group else {})
        if text is None:
            picture = {"id": "1", "filename": "a.png", "size": 1, "url": self.url, "proxy_url": self.url}
            message["attachments"] = [picture]
        self.history.append(message)
        if self.is_heard:
            await self.deliver_again(message)
        return message

    async def press(self, chat, user, message, label):
        interaction = {
            "id": str(next(self.numbers)),
            "application_id": "42",
            "type": 3,
            "token": "t",
            "version": 1,
        }
        interaction |= {
            "attachment_size_limit": 1,
            "data": {"component_type": 2, "custom_id": message.buttons[label]},
        }
        interaction |= {
            "user": _user(user),
            "channel": {"id": chat.id, "type": 1, "recipients": [_user(user)]},
        }
        await self._dispatch(await self.socket(), "INTERACTION_CREATE", interaction)

    async def deliver_again(self, message):
        await self._dispatch(await self.socket(), "MESSAGE_CREATE", message)
