"""Slack, on slack-sdk, in Socket Mode: it needs no public address."""

import asyncio
import html
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from acp_server.agent.door.chat_values import Chat, Post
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
from acp_server.gateway.platforms.backlog import MOST_CHATS, MOST_MESSAGES, Backlog, Place, Timed

log = logging.getLogger(__name__)
_MICROSECONDS = 1_000_000
_CONNECT_SECONDS = 30  # the SDK itself would try for ever, and say nothing
_PAGE = 200  # the most that Slack advises
_BAD_TOKEN = ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired")
_PASSING = (
    *("internal_error", "fatal_error", "service_unavailable", "request_timeout"),
    *("rate_limited", "ratelimited", "team_added_to_org"),
)
_SAID = (None, "thread_broadcast", "file_share")  # the subtypes of what a person wrote
Json = dict[str, Any]


def _escaped(text: str) -> str:
    """Every mention is written with angle brackets, so none gets through."""
    return html.escape(text, quote=False)


_STYLE = markup.Style(
    plain=_escaped,
    bold=lambda text: f"*{_escaped(text)}*",
    code=lambda text: f"`{_escaped(text)}`",
    block=lambda text, _: f"```\n{_escaped(markup.without_fences(text))}\n```",
)


@contextmanager
def _translated(account: Account) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        status = getattr(response, "status_code", None) or response.status  # aiohttp's own, if it is no JSON
        if status == 429:
            raise SlowDown(float(response.headers.get("Retry-After", 1))) from None
        data = getattr(response, "data", None)
        code = data.get("error") if isinstance(data, dict) else None
        if code in _BAD_TOKEN:
            raise bad_token(account, code) from None
        if status != 200 or code is None or code in _PASSING:
            raise ConnectionError(f"HTTP {status}: {code or 'no answer of the Slack API'}") from None
        raise Undeliverable(code) from None


@asynccontextmanager
async def connect(account: Account, inbox: Inbox) -> AsyncIterator["Slack"]:
    address = f"{account.url}/" if account.url else AsyncWebClient.BASE_URL
    web = AsyncWebClient(account.token, address, ssl=account.trust)
    socket = SocketModeClient(account.app_token, web_client=web)
    web.proxy = socket.proxy = account.proxy  # left to itself, the SDK would ignore NO_PROXY
    try:
        with _translated(account):
            user = (await web.auth_test())["user_id"]
            socket.wss_uri = await socket.issue_new_wss_url()
        yield Slack(account, inbox, socket, user)
    except Undeliverable as error:  # such as one kind of token in place of the other
        raise bad_token(account, error) from None
    finally:
        await socket.close()  # type: ignore[no-untyped-call]


class Slack:
    def __init__(self, account: Account, inbox: Inbox, socket: SocketModeClient, user: str) -> None:
        self._account, self._inbox, self._socket, self._user = account, inbox, socket, user
        self._backlog = Backlog(inbox, f"slack {user}", self._said_since)

    async def listen(self) -> None:
        self._socket.socket_mode_request_listeners.append(self._take)
        async with asyncio.timeout(_CONNECT_SECONDS):
            await self._socket.connect()  # type: ignore[no-untyped-call]
        # The SDK holds the lock while it moves to a new address, which Slack asks for every few hours.
        while True:
            async with asyncio.timeout(_CONNECT_SECONDS), self._socket.connect_operation_lock:
                if not await self._socket.is_connected():
                    return
            self._inbox.ready()
            await self._backlog.catch_up(self._socket.current_session)
            await asyncio.sleep(0.5)

    async def _take(self, socket: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        message = self._message(request.type, request.payload)
        if message and request.type == "events_api":
            timed = Timed(_time(request.payload["event"]["ts"]), message)
            await self._backlog.catch_up(self._socket.current_session, timed)
        elif message:
            await self._inbox.receive(message)
        await socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    async def _said_since(self, since: int, places: Sequence[Place]) -> list[Timed]:
        web, kinds = self._socket.web_client, "im,public_channel,private_channel"
        joined = await self._list(web.users_conversations, "channels", types=kinds, exclude_archived="true")
        chats = {one["id"]: bool(one.get("is_im")) for one in joined[:MOST_CHATS]}
        missed = []
        for chat, direct in (chats | {place.chat: place.direct for place in places}).items():
            threads = {place.thread for place in places if place.chat == chat and place.thread}
            for event in await self._said_in(chat, threads, since):
                event |= {"channel": chat, "channel_type": "im" if direct else "channel"}
                if event.get("thread_ts") == event["ts"]:  # a thread grew from it later
                    del event["thread_ts"]
                if _time(event["ts"]) > since and (message := self._message("events_api", {"event": event})):
                    missed.append(Timed(_time(event["ts"]), message))
        return missed

    async def _said_in(self, chat: str, threads: set[str], since: int) -> list[Json]:
        """A chat's history has the newest first. It has no replies, but says when each thread last got one."""
        web, oldest = self._socket.web_client, f"{since // _MICROSECONDS}.{since % _MICROSECONDS:06}"
        events = await self._list(
            web.conversations_history, "messages", lambda last: _time(last["ts"]) <= since, channel=chat
        )
        grown = {one["ts"] for one in events if _time(one.get("latest_reply", "0")) > since}
        for thread in grown | (threads - {one["ts"] for one in events}):
            events += await self._list(
                web.conversations_replies, "messages", channel=chat, ts=thread, oldest=oldest
            )
        return events

    async def _list(
        self,
        method: Callable[..., Awaitable[Any]],
        key: str,
        is_enough: Callable[[Json], bool] = lambda last: False,
        **arguments: str,
    ) -> list[Json]:
        """Read a list page by page. It is empty if the app may not read it, or has left the chat."""
        found: list[Json] = []
        cursor = None
        while True:
            try:
                with _translated(self._account):
                    page = await method(limit=_PAGE, cursor=cursor, **arguments)
            except SlowDown as error:
                await asyncio.sleep(error.seconds)
                continue
            except Undeliverable as error:
                log.info("cannot look for missed %s on slack: %s", key, error)
                return found
            found += page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor or len(found) >= MOST_MESSAGES or (found and is_enough(found[-1])):
                return found

    def _message(self, kind: str, payload: Json) -> IncomingMessage | None:
        match kind, payload:
            case "events_api", {"event": {"type": "message" | "app_mention", "user": user} as event}:
                if event.get("bot_id") or user == self._user or event.get("subtype") not in _SAID:
                    return None
                text, us = event.get("text", ""), f"<@{self._user}>"
                return IncomingMessage(
                    f"{event['channel']} {event['ts']}",  # a mention comes as both kinds of event
                    Chat("slack", event["channel"], event.get("thread_ts", "")),
                    user,
                    _as_typed(text.removeprefix(us)),
                    direct=event.get("channel_type") == "im",
                    mentioned=us in text,
                    unreadable=ONLY_TEXT if event.get("files") else "",
                )
            case "interactive", {"type": "block_actions", "actions": [action], "channel": {"id": channel}}:
                chat = Chat("slack", channel, payload.get("message", {}).get("thread_ts", ""))
                name = f"{channel} {action['action_ts']}"
                return IncomingMessage(name, chat, payload["user"]["id"], pressed=action["value"])
            case "slash_commands", {"command": command, "channel_id": channel, "user_id": user}:
                words = _as_typed(payload.get("text", ""))
                text = f"/{words or 'help'}" if command == "/baton" else f"{command} {words}"
                return IncomingMessage(
                    payload["trigger_id"], Chat("slack", channel), user, text, mentioned=True
                )
        return None

    async def send(self, chat: Chat, post: Post) -> str:
        web, text = self._socket.web_client, markup.styled(post.text, _STYLE)
        # `verbatim` keeps Slack from turning a bare @here or #channel into a link.
        blocks: list[Json] = [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}]
        buttons = [
            {
                "type": "button",
                "action_id": b.option,
                "value": b.data,
                "text": {"type": "plain_text", "text": b.label},
            }
            for b in post.buttons
        ]
        blocks += [{"type": "actions", "elements": buttons}] if buttons else []
        with _translated(self._account):
            if post.message:
                await web.chat_update(
                    channel=chat.id, ts=post.message, text=text, blocks=blocks, parse="none"
                )
                return post.message
            sent = await web.chat_postMessage(
                channel=chat.id,
                thread_ts=chat.thread or None,
                text=text,
                blocks=blocks,
                unfurl_links=False,  # a preview would fetch any link that a model writes
                unfurl_media=False,
            )
        return str(sent["ts"])

    async def show_typing(self, chat: Chat) -> None:
        """Slack's Web API has no such call for an ordinary bot."""


def _time(ts: str) -> int:
    """`ts` is seconds, with six decimals."""
    return int(ts.replace(".", ""))


def _as_typed(text: str) -> str:
    """Slack wraps links in angle brackets, and escapes three characters."""
    bare = re.sub(r"<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>", _link, text)
    return bare.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _link(found: re.Match[str]) -> str:
    url, label = found[1], found[2]
    if not label:
        return url
    return label if url.endswith(label) else f"{label} ({url})"  # as when it takes main.py for a host
