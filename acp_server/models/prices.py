"""What a request cost, by the user's own prices or the table that comes with `genai-prices`. No network is used."""

import asyncio
import re
from contextlib import suppress

from acp_server.messages import ModelRef, Usage
from acp_server.models.catalog import LOCAL_SERVERS
from acp_server.models.endpoints import section
from acp_server.settings import Settings

# Models that only their makers serve, so that a gateway to one costs about the list price.
_HOSTED_ONLY = r"claude-|gpt-\d|gemini-|o\d\b"


async def cost_of(settings: Settings, model: ModelRef, usage: Usage) -> float | None:
    """In US dollars; None where no price is known."""
    if own := section(settings, model.provider).price:
        cached = own.input if own.cached is None else own.cached
        fresh = usage.input - usage.cached
        return (fresh * own.input + usage.cached * cached + usage.output * own.output) / 1e6
    if model.provider in ("local", *LOCAL_SERVERS) or not usage.input:
        return None
    if not (model.base_url.startswith("https:") or re.match(_HOSTED_ONLY, model.name)):
        return None
    return await asyncio.to_thread(_list_price, model, usage)  # the table takes 0.1 s to load


def _list_price(model: ModelRef, usage: Usage) -> float | None:
    import genai_prices

    with suppress(LookupError, ValueError):  # an unknown model, or counts that do not add up
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cached,
            cache_write_tokens=usage.cache_written,
        )
        with suppress(LookupError):
            return float(
                genai_prices.calc_price(counts, model.name, provider_api_url=model.base_url).total_price
            )
        if re.match(_HOSTED_ONLY, model.name):
            return float(genai_prices.calc_price(counts, model.name).total_price)
    return None
