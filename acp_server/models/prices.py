"""Prices and context windows, from the table that comes with `genai-prices`. No network is used."""

import asyncio
import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from acp_server.messages import ModelRef, Usage
from acp_server.models.catalog import LOCAL_SERVERS
from acp_server.models.endpoints import section
from acp_server.settings import Settings

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Models that only their makers serve, so that a gateway to one costs about the list price.
_HOSTED_ONLY = r"claude-|gpt-\d|gemini-|o\d\b"
_CLOUDS = {"bedrock": "aws", "vertex": "google", "azure": "azure"}  # as the table names them


async def cost_of(settings: Settings, model: ModelRef, usage: Usage) -> float | None:
    """In US dollars, by the user's own prices if there are any; None where no price is known."""
    if own := section(settings, model.provider).price:
        cached = own.input if own.cached is None else own.cached
        fresh = usage.input - usage.cached
        return (fresh * own.input + usage.cached * cached + usage.output * own.output) / 1e6
    if not (usage.input and may_be_in_table(model)):
        return None
    found = await asyncio.to_thread(_look_up, model, usage)  # the table takes 0.1 s to load
    return float(found.total_price) if found else None


@lru_cache(maxsize=64)
def window_in_table(model: ModelRef) -> int:
    """0 where the table has none. The first call loads it, which must not delay a first token."""
    found = _look_up(model, Usage()) if may_be_in_table(model) else None
    return (found and found.model.context_window) or 0


def may_be_in_table(model: ModelRef) -> bool:
    if model.provider in ("local", *LOCAL_SERVERS):
        return False
    return (
        model.provider in _CLOUDS
        or model.base_url.startswith("https:")
        or bool(re.match(_HOSTED_ONLY, model.name))
    )


def _look_up(model: ModelRef, usage: Usage) -> "PriceCalculation | None":
    import genai_prices

    with suppress(LookupError, ValueError):  # an unknown model, or counts that do not add up
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cached,
            cache_write_tokens=usage.cache_written,
        )
        with suppress(LookupError):
            if cloud := _CLOUDS.get(model.provider):
                return genai_prices.calc_price(counts, model.name.rpartition("/")[2], provider_id=cloud)
            return genai_prices.calc_price(counts, model.name, provider_api_url=model.base_url)
        if re.match(_HOSTED_ONLY, model.name):
            return genai_prices.calc_price(counts, model.name)
    return None
