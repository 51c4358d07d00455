"""One module for each provider API. Each writes a request and reads the streamed reply."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol, cast

from acp_server.models.endpoints import Endpoint
from acp_server.models.history import History, Target, Unit
from acp_server.models.request import OnDelta, Request
from acp_server.models.stream import Reader
from acp_server.settings import Dialect

_MODULES = {
    "openai": "chat_completions",
    "local": "chat_completions",
    "anthropic": "anthropic",
    "responses": "responses",
    "converse": "converse",
}


class DialectModule(Protocol):
    ROUTE: str
    Reader: Callable[[OnDelta, Request], Reader]

    def headers(self, key: str) -> dict[str, str]: ...
    def body(self, request: Request, history: History) -> bytes: ...
    def translate(self, unit: Unit, target: Target) -> list[Any]: ...


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    dialect, key, name = load_dialect(endpoint.dialect), endpoint.key, endpoint.key_header
    if not (key and name):
        return dialect.headers(key)
    return dialect.headers("") | {name: f"Bearer {key}" if name == "authorization" else key}


def load_dialect(dialect: Dialect) -> DialectModule:
    """Only the one in use is imported, for start-up time."""
    return cast(DialectModule, import_module(f"{__name__}.{_MODULES[dialect]}"))
