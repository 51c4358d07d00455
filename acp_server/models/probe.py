"""Finding out whether a provider works, for `baton setup` and `baton doctor`."""

import asyncio
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice, Said, Thought
from acp_server.messages import ModelRef, Text, UserMessage
from acp_server.models.dialects import load_dialect
from acp_server.models.embedded.process import Embedded
from acp_server.models.endpoints import Endpoint, require_key
from acp_server.models.exchange import Exchanges, check_status, read_up_to
from acp_server.models.request import Request
from acp_server.models.transport import Transport
from acp_server.settings import Settings

LISTING_SECONDS = 10
MAX_LISTING_BYTES = 16 * 2**20


class Listed(Struct):
    id: str


class ModelListing(Struct):
    data: list[Listed] | None = None


class _Answered(Exception):
    pass


async def list_models(settings: Settings, endpoint: Endpoint) -> list[str]:
    transport, headers = Transport(), load_dialect(endpoint.dialect).headers(endpoint.key)
    try:
        async with (
            asyncio.timeout(LISTING_SECONDS),
            transport.open(settings.network, endpoint, "/models", headers, None) as response,
        ):
            await check_status(endpoint, response)
            body = await read_up_to(response.chunks(), MAX_LISTING_BYTES)
        listing = msgspec.json.decode(body, type=ModelListing)
    except (TimeoutError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BatonError(f"{endpoint.base_url} did not list its models", next="check the address") from error
    finally:
        await transport.close()
    return [model.id.removeprefix("models/") for model in listing.data or ()]  # Gemini adds the prefix


async def try_model(settings: Settings, endpoint: Endpoint, model: ModelRef) -> None:
    """Send one real request, and hang up at the first word of the reply."""

    def hang_up(delta: Said | Thought | Notice) -> None:
        if not isinstance(delta, Notice):
            raise _Answered

    require_key(settings, endpoint)
    once = replace(settings, network=replace(settings.network, retries=0))
    request = Request("", [UserMessage((Text("Reply with the one word: ready"),))])
    exchanges, embedded = Exchanges(set()), Embedded()
    try:
        if endpoint.dialect == "local":
            endpoint = await embedded.serve(settings, model)
        with suppress(_Answered):
            await exchanges.ask(once, endpoint, model, request, hang_up)
    finally:
        await exchanges.close()
        await embedded.close()
