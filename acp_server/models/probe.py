"""Finding out whether a provider works, for `baton setup` and `baton doctor`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice, Said, Thought
from acp_server.messages import Message, ModelRef, Text, ToolResult, ToolSpec, UserMessage
from acp_server.models.client import Models
from acp_server.models.dialects import headers_for
from acp_server.models.endpoints import Endpoint, known
from acp_server.models.exchange import check_status, read_up_to
from acp_server.models.listings import Listing, save_listing
from acp_server.models.request import Request
from acp_server.models.transport import HttpTransport
from acp_server.settings import Settings

LISTING_SECONDS = 10
MAX_LISTING_BYTES = 16 * 2**20
MOST_CHARACTERS = 2000  # of text in place of the call; a small model may never stop

_WORD = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_CHECK = ToolSpec("check_connection", "Shows that tool calls work.", _WORD)
_PROMPT = UserMessage((Text(f"Call {_CHECK.name} with the word `ready`, then reply with that word."),))


class Listed(Struct):
    id: str = ""
    slug: str = ""  # a ChatGPT plan's list has these two instead
    visibility: str = "list"
    # The context window, as Anthropic, OpenRouter, Groq and Mistral name it.
    max_input_tokens: Any = None
    context_length: Any = None
    context_window: Any = None
    max_context_length: Any = None

    @property
    def window(self) -> int:
        sizes = (self.max_input_tokens, self.context_length, self.context_window, self.max_context_length)
        return next((size for size in sizes if isinstance(size, int) and size > 0), 0)


class ModelListing(Struct):
    data: list[Listed] | None = None
    models: list[Listed] | None = None


class _HeardEnough(Exception):
    pass


async def list_models(home: Path, settings: Settings, endpoint: Endpoint) -> Listing:
    """A hosted provider's answer is also saved. A server of the user's own changes too often for that."""
    endpoint, transport = await Models(home).unlocked(settings, endpoint), HttpTransport()
    route = "/models?limit=1000" if endpoint.host == "api.anthropic.com" else "/models"
    try:
        async with (
            asyncio.timeout(LISTING_SECONDS),
            transport.open(settings.network, endpoint, route, headers_for(endpoint), None) as response,
        ):
            await check_status(endpoint, response)
            body = await read_up_to(response.chunks(), MAX_LISTING_BYTES)
        listing = msgspec.json.decode(body, type=ModelListing)
    except (TimeoutError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BatonError(f"{endpoint.base_url} did not list its models", next="check the address") from error
    finally:
        await transport.close()
    found = {
        (model.id or model.slug).removeprefix("models/"): model.window  # Gemini adds the prefix
        for model in listing.data or listing.models or ()
        if model.visibility == "list" and (model.id or model.slug)
    }
    if _is_hosted(settings, endpoint):
        save_listing(home, endpoint.provider, endpoint.base_url, found)
    return found


async def refresh_listing(home: Path, settings: Settings, endpoint: Endpoint) -> None:
    if _is_hosted(settings, endpoint):
        with suppress(BatonError):  # some keys may use models but not list them
            await list_models(home, settings, endpoint)


def _is_hosted(settings: Settings, endpoint: Endpoint) -> bool:
    return bool(known(settings, endpoint.provider).keys_page) or endpoint.provider == "chatgpt"


async def try_model(
    home: Path, settings: Settings, endpoint: Endpoint, model: ModelRef, tools: Sequence[ToolSpec]
) -> list[str]:
    """Have the model call a tool and read its result, with a turn's settings. No call is run.

    Raises if the provider refuses either request, and otherwise gives what the user should know.
    """
    doubts: list[str] = []
    heard = 0

    def listen(delta: Said | Thought | Notice) -> None:
        nonlocal heard
        if isinstance(delta, Notice):
            doubts.append(delta.text)
        elif isinstance(delta, Said) and ((heard := heard + len(delta.text)) > MOST_CHARACTERS or not tools):
            raise _HeardEnough

    once, models = replace(settings, network=replace(settings.network, retries=0)), Models(home)
    messages: list[Message] = [_PROMPT]
    request = (
        Request("You are a coding agent.", messages, (*tools, _CHECK), "check")
        if tools
        else Request("", messages)
    )
    try:
        reply = (await models.ask_at(once, endpoint, model, request, listen)).reply
        if reply.calls:
            messages += (reply, *(ToolResult(call.id, "It works.") for call in reply.calls))
            await models.ask_at(once, endpoint, model, request, listen)
    except _HeardEnough:
        pass
    finally:
        await models.close()
    if tools and len(messages) == 1:
        doubts.append(
            f"{model} did not call a tool when asked to, so it may be unable to read or edit files."
        )
    return list(dict.fromkeys(doubts))
