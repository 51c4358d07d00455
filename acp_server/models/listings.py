"""What providers last said of their models, and which of those is the newest of a family. No turn waits to ask."""

import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError

FILE = "models.json"
FRESH_SECONDS = 7 * 86400
_SNAPSHOT = r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4})$"
_NUMBER = r"v?\d+"

# Each model's context window, or 0 where the provider gives none. The newest models come first.
Listing = dict[str, int]


class _Saved(msgspec.Struct):
    at: float = 0
    models: Listing = {}


def _all_saved(home: Path) -> dict[str, _Saved]:
    with suppress(BatonError, msgspec.DecodeError):  # a damaged file counts as empty
        return msgspec.json.decode(read_optional(home / FILE) or "{}", type=dict[str, _Saved])
    return {}


def saved_listing(home: Path, provider: str, base_url: str) -> Listing:
    return _all_saved(home).get(f"{provider} {base_url}", _Saved()).models


def is_stale(home: Path, provider: str, base_url: str) -> bool:
    return not 0 <= time.time() - _all_saved(home).get(f"{provider} {base_url}", _Saved()).at < FRESH_SECONDS


def save_listing(home: Path, provider: str, base_url: str, listing: Listing) -> None:
    listings = _all_saved(home) | {f"{provider} {base_url}": _Saved(time.time(), listing)}
    with suppress(OSError):
        write_private(home / FILE, msgspec.json.encode(listings).decode())


def is_served(name: str, listing: Listing) -> bool:
    """A list may give only a snapshot, such as `model-20270101` for `model`."""
    return not listing or name in listing or any(_undated(each) == name for each in listing)


def newest_like(name: str, listing: Listing) -> str:
    """The newest listed model whose name differs from this one only in its version; empty if there is none."""
    family = [each for each in listing if _words(each) == _words(name)]
    newest = next((each for each in family if _version(each) >= _version(name)), family[0] if family else "")
    return _undated(newest) if _undated(newest) in listing else newest


def brought_up_to_date(names: tuple[str, ...], listing: Listing) -> tuple[str, ...]:
    """The newest of each name's family, without the families that are no longer listed."""
    return tuple(filter(None, (newest_like(name, listing) for name in names))) if listing else names


def _undated(name: str) -> str:
    return re.sub(_SNAPSHOT, "", name)


def _parts(name: str) -> list[str]:
    return re.split(r"[-./]", _undated(name))


def _words(name: str) -> list[str]:
    return [part for part in _parts(name) if not re.fullmatch(_NUMBER, part)]


def _version(name: str) -> list[int]:
    return [int(part.lstrip("v")[:9]) for part in _parts(name) if re.fullmatch(_NUMBER, part)]
