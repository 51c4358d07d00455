"""What providers said of their models when `baton setup` or `baton doctor` last asked. No turn waits to ask."""

from contextlib import suppress
from pathlib import Path

import msgspec

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError

FILE = "models.json"

Listing = dict[str, int]  # each model's context window, or 0 where the provider gives none


def saved_listings(home: Path) -> dict[str, Listing]:
    """The saved model lists, by provider and base URL. A damaged file counts as empty."""
    with suppress(BatonError, msgspec.DecodeError):
        return msgspec.json.decode(read_optional(home / FILE) or "{}", type=dict[str, Listing])
    return {}


def listing_key(provider: str, base_url: str) -> str:
    return f"{provider} {base_url}"


def save_listing(home: Path, provider: str, base_url: str, listing: Listing) -> None:
    listings = saved_listings(home) | {listing_key(provider, base_url): listing}
    with suppress(OSError):
        write_private(home / FILE, msgspec.json.encode(listings).decode())


def still_served(names: tuple[str, ...], listing: Listing) -> list[str]:
    """Those of the names that the list has. It may give only a dated one, such as `model-20270101` for `model`."""
    return [name for name in names if not listing or any(each.startswith(name) for each in listing)]
