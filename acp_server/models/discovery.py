"""Asking a provider which models it has, and what to tell a user whose model it no longer has."""

import asyncio
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.client import Models
from acp_server.models.clouds import routed
from acp_server.models.dialects import headers_for
from acp_server.models.endpoints import Endpoint, has_model_list
from acp_server.models.exchange import check_status, read_up_to
from acp_server.models.listings import Listing, is_served, newest_like, save_listing
from acp_server.models.request import NoSuchModel
from acp_server.models.transport import HttpTransport
from acp_server.settings import Settings
from acp_server.text import printable, shorten

LISTING_SECONDS = 10
MAX_LISTING_BYTES = 16 * 2**20
_MOST_NAMED = 8


class Listed(Struct):
    id: str = ""
    slug: str = ""  # a ChatGPT plan's list has these two instead
    visibility: str = "list"
    created: Any = None  # where it is missing, the newest come first already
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


async def list_models(models: Models, settings: Settings, endpoint: Endpoint) -> Listing:
    """A hosted provider's answer is also saved. A server of the user's own changes too often for that."""
    if endpoint.provider == "bedrock":  # its list is not on the route of any one model
        dialect, base_url, _ = routed("bedrock", endpoint.address, "", None)
        endpoint = replace(endpoint, dialect=dialect, base_url=base_url)
    endpoint, transport = await models.unlocked(settings, endpoint), HttpTransport()
    route = "/models?limit=1000" if endpoint.host == "api.anthropic.com" else "/models"
    try:
        async with (
            asyncio.timeout(LISTING_SECONDS),
            transport.open(settings.network, endpoint, route, headers_for(endpoint), None) as response,
        ):
            await check_status(endpoint, response)
            body = await read_up_to(response.chunks(), MAX_LISTING_BYTES)
        answer = msgspec.json.decode(body, type=ModelListing)
    except (TimeoutError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BatonError(f"{endpoint.base_url} did not list its models", next="check the address") from error
    finally:
        await transport.close()
    listed = answer.data or answer.models or []
    found = {
        (model.id or model.slug).removeprefix("models/"): model.window  # Gemini adds the prefix
        for model in sorted(listed, key=lambda one: -one.created if isinstance(one.created, int) else 0)
        if model.visibility == "list" and (model.id or model.slug)
    }
    if has_model_list(settings, endpoint.provider):
        save_listing(models.home, endpoint.provider, endpoint.address, found)
    return found


def can_list(endpoint: Endpoint) -> bool:
    """Vertex AI has no list, Azure's names no deployments, and Bedrock's leaves out what only Converse serves."""
    return endpoint.provider not in ("vertex", "azure") and endpoint.dialect != "converse"


async def listing_near(models: Models, settings: Settings, endpoint: Endpoint) -> Listing:
    """The list of the provider that has this endpoint. Empty if it gives none; some keys may not ask for it."""
    if not can_list(endpoint):
        return {}
    with suppress(BatonError):
        return await list_models(models, settings, endpoint)
    return {}


def with_alternatives(error: NoSuchModel, model: ModelRef, listing: Listing) -> BatonError:
    """The error, with what the user can choose in the model's place."""
    if is_served(model.name, listing):
        return error
    nearest = newest_like(model.name, listing) or get_close_matches(model.name, listing, 1, 0)[0]
    others = get_close_matches(model.name, listing, _MOST_NAMED, 0)
    names = printable(shorten(", ".join(dict.fromkeys([nearest, *others])), 400))
    advice = f"choose one of {names}: with `/model NAME` for this session, or with `baton setup` for good"
    return BatonError(f"{model.provider} has no model {model.name!r}", error.reason, advice)
