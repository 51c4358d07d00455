"""The credential that every source of credentials returns."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from acp_server.errors import BatonError


class Credential(Struct, frozen=True):
    key: str = ""
    expires: float = math.inf  # by the wall clock
    headers: dict[str, str] = field(default_factory=dict)
    sign: Callable[[str, bytes | None], dict[str, str]] | None = None  # from a URL and a body to headers
    secrets: tuple[str, ...] = ()  # what else must be masked

    def __repr__(self) -> str:  # keeps the key out of logs
        return "Credential()"


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = f"install it, as in: uv tool install 'baton-acp[{extra}]'"
        raise BatonError(
            f"This provider needs Baton's `{extra}` extra", str(error), advice, "auth"
        ) from error
