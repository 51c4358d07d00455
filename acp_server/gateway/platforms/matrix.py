"""Matrix, on matrix-nio. Buttons are reactions. Encrypted rooms are not read."""

import html
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote

import nio
from markdown_it import MarkdownIt

from acp_server.agent.door.chat_values import Chat, Post
from acp_server.gateway import markup
from acp_server.gateway.platforms import ONLY_TEXT, Account, Inbox, IncomingMessage, Undeliverable, bad_token

_SYNC_MS = 30_000
_TYPES = ["m.room.message", "m.room.encrypted", "m.reaction", "m.room.member"]
_NOTHING: dict[str, list[str]] = {"types": []}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": {"types": _TYPES, "limit": 50}, "state": _NOTHING, "ephemeral": _NOTHING},
}
_BUTTONS = "baton.buttons"  # in a question's content: the data behind each reaction
_SIGNS = {"accept": "✅", "always": "♾", "reject": "❌"}
_EMOJI_STYLE = "\ufe0f"  # clients differ on whether a reaction has it
_LEADING_LINK = re.compile(r'(?:<p>)?<a href="https://matrix\.to/#/([^"]+)">([^<]+)</a>')
_ENCRYPTED = "Baton cannot read encrypted rooms. Invite it to a room that was created without encryption."
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable(["image", "link"])
)
Json = dict[str, Any]


@asynccontextmanager
async def connect(account: Account, inbox: Inbox) -> AsyncIterator["Matrix"]:
    config = nio.AsyncClientConfig(max_timeouts=0, encryption_enabled=False)  # nio waits out rate limits
    client = nio.AsyncClient(account.url, config=config, ssl=account.trust, proxy=account.proxy)
    client.access_token = account.token
    try:
        matrix = Matrix(account, inbox, client)
        client.user_id = matrix.checked(await client.whoami()).user_id
        yield matrix
    finally:
        await client.close()


class Matrix:
    def __init__(self, account: Account, inbox: Inbox, client: Any) -> None:
        self._account, self._inbox, self._client = account, inbox, client
        self._members: dict[str, int] = {}

    def checked(self, response: Any) -> Any:
        if not isinstance(response, nio.ErrorResponse):
            return response
        status = response.transport_response.status
        if status == 401:
            raise bad_token(self._account, response.message)
        problem = (
            Undeliverable if status in (400, 403, 404, 413) and response.status_code else ConnectionError
        )
        raise problem(f"HTTP {status}: {response.message}")

    async def listen(self) -> None:
        client, inbox = self._client, self._inbox
        account = f"{self._account.url} {client.user_id}"
        since, wait = await inbox.bookmark(account), 0
        while True:
            sync = self.checked(await client.sync(wait, _FILTER, since or None))
            for room, invitation in sync.rooms.invite.items():
                await self._invited(room, invitation.invite_state)
            for room, joined in sync.rooms.join.items() if since else ():  # at first it is all history
                with suppress(Undeliverable):  # the bot has been removed since
                    for event in await self._new_events(room, joined.timeline, since):
                        await self._take(room, event)
            if not since or sync.rooms.join or sync.rooms.invite:
                await inbox.set_bookmark(account, sync.next_batch)
            since, wait = sync.next_batch, _SYNC_MS
            inbox.ready()

    async def _invited(self, room: str, state: list[Any]) -> None:
        ours = (
            e for e in state if isinstance(e, nio.InviteMemberEvent) and e.state_key == self._client.user_id
        )
        inviter = next((event.sender for event in ours), "")
        welcome = await self._inbox.hears(inviter) or self._inbox.offers_pairing()
        response = await (self._client.join(room) if welcome else self._client.room_leave(room))
        # A room whose server is gone must not hold up the rest.
        with suppress(Undeliverable, ConnectionError):
            self.checked(response)

    async def _new_events(self, room: str, timeline: Any, since: str) -> list[Json]:
        """A room's new events, including a backlog that the server left out, but nothing from before the bot was
        invited.
        """
        events = [event.source for event in timeline.events]
        if timeline.limited and self._arrival(events) is None:
            gap: list[Json] = []
            while since:
                page = self.checked(
                    await self._client.room_messages(
                        room, since, timeline.prev_batch, nio.MessageDirection.front, 100, {"types": _TYPES}
                    )
                )
                gap += (event.source for event in page.chunk)
                since = page.end if page.chunk else ""
            events = gap + events
        return events[self._arrival(events) or 0 :]

    def _arrival(self, events: list[Json]) -> int | None:
        """Where the bot was last invited, or else joined, if it is among these events."""
        invited = joined = None
        for number, event in enumerate(events):
            if event.get("type") == "m.room.member" and event.get("state_key") == self._client.user_id:
                before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
                if event["content"].get("membership") == "invite":
                    invited = number
                elif event["content"].get("membership") == "join" and before != "join":
                    joined = number
        return joined if invited is None else invited

    async def _take(self, room: str, event: Json) -> None:
        if event.get("type") == "m.room.member":
            self._members.pop(room, None)
        elif event.get("sender") != self._client.user_id and (message := await self._message(room, event)):
            await self._inbox.receive(message)

    async def _message(self, room: str, event: Json) -> IncomingMessage | None:
        content = event.get("content")
        message = IncomingMessage(event.get("event_id", ""), _chat(room, content), event.get("sender", ""))
        match event.get("type"), content:
            case "m.reaction", {"m.relates_to": {"event_id": str(target), "key": str(key)}}:
                return await self._press(message, target, key)
            case _, {"m.relates_to": {"rel_type": "m.replace"}} | {"msgtype": "m.notice"}:
                return None  # an edit, or another bot
            case "m.room.message", {"msgtype": "m.text", "body": str(body)}:
                message = self._with_text(message, body, event["content"])
            case "m.room.message", {"msgtype": str()}:
                message = message._replace(unreadable=ONLY_TEXT)
            case "m.room.encrypted", _:
                message = message._replace(unreadable=_ENCRYPTED)
            case _:
                return None
        if room not in self._members:
            self._members[room] = len(self.checked(await self._client.joined_members(room)).members)
        return message._replace(direct=self._members[room] <= 2)

    def _with_text(self, message: IncomingMessage, body: str, content: Json) -> IncomingMessage:
        us = self._client.user_id
        match content:
            case {"m.relates_to": {"m.in_reply_to": _}}:  # older clients quote what is replied to
                body = re.sub(r"\A> <.*\n(?:>.*\n)*\n", "", body)
        # A mention is a link in the HTML, and only the link's text in the body.
        link = _LEADING_LINK.match(str(content.get("formatted_body")))
        name = html.unescape(link[2]) if link and unquote(link[1]) == us else us
        text = re.sub(rf"\A{re.escape(name)}(?:[:,]|\s)\s*", "", body)
        match content:
            case {"m.mentions": {"user_ids": list(users)}}:
                return message._replace(text=text, mentioned=us in users)
        return message._replace(text=text, mentioned=us in body or text != body)

    async def _press(self, message: IncomingMessage, target: str, key: str) -> IncomingMessage | None:
        if not await self._inbox.hears(message.user):
            return None
        with suppress(Undeliverable):
            question = self.checked(await self._client.room_get_event(message.chat.id, target)).event
            content = question.source["content"] if question.sender == self._client.user_id else {}
            if data := content.get(_BUTTONS, {}).get(key.replace(_EMOJI_STYLE, "")):
                return message._replace(chat=_chat(message.chat.id, content), pressed=data)
        return None

    async def send(self, chat: Chat, post: Post) -> str:
        signs = {_SIGNS.get(button.option, f"{n}\u20e3"): button for n, button in enumerate(post.buttons, 1)}
        legend = "  ·  ".join(f"{_as_emoji(sign)} {button.label}" for sign, button in signs.items())
        content = _content(f"{post.text}\nReact to answer: {legend}" if signs else post.text)
        if post.message:
            change = {
                "m.new_content": content,
                "m.relates_to": {"rel_type": "m.replace", "event_id": post.message},
            }
            await self._put(chat, "m.room.message", content | change, f"{post.key}-changed")
            return post.message
        if chat.thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": chat.thread}
        if signs:
            content[_BUTTONS] = {sign: button.data for sign, button in signs.items()}
        event = await self._put(chat, "m.room.message", content, post.key)
        for number, sign in enumerate(signs):
            relation = {"rel_type": "m.annotation", "event_id": event, "key": _as_emoji(sign)}
            with suppress(Undeliverable):  # the user can still add it, or type /accept
                await self._put(chat, "m.reaction", {"m.relates_to": relation}, f"{post.key}-{number}")
        return event

    async def _put(self, chat: Chat, kind: str, content: Json, key: str) -> str:
        return str(self.checked(await self._client.room_send(chat.id, kind, content, key)).event_id)

    async def show_typing(self, chat: Chat) -> None:
        await self._client.room_typing(chat.id, timeout=5000)


def _as_emoji(sign: str) -> str:
    return sign if sign in "✅❌" else sign[0] + _EMOJI_STYLE + sign[1:]


def _chat(room: str, content: object) -> Chat:
    match content:
        case {"m.relates_to": {"rel_type": "m.thread", "event_id": str(root)}}:
            return Chat("matrix", room, root)
    return Chat("matrix", room)


def _content(markdown: str) -> Json:
    """An empty `m.mentions` turns off notifying by name; older clients look for @room in the body."""
    return {
        "msgtype": "m.text",
        "body": markdown.replace("@room", markup.without_mentions("@room")),
        "format": "org.matrix.custom.html",
        "formatted_body": _markdown.render(markdown),
        "m.mentions": {},
    }
