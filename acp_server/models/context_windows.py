"""Asking a server of the user's own how large a window it really gives a model.

That is set when the model is loaded, often far below what it was trained for, and Ollama drops what does not fit
without a word. So the question comes after a reply, when the model is sure to be loaded.
"""

import asyncio
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.catalog import BUILT_IN, LOCAL_SERVERS
from acp_server.models.dialects import headers_for
from acp_server.models.endpoints import Endpoint, find_endpoint, section
from acp_server.settings import Settings

_TIMEOUT_SECONDS, _KEPT_SECONDS = 1, 60
_MOST_BYTES = 4 * 2**20
_OWNERS = {"library": "ollama", "organization_owner": "lmstudio", "llamacpp": "llamacpp"}
_PORTS = {11434: "ollama", 1234: "lmstudio"}


class ServedWindows:
    def __init__(self) -> None:
        self._known: dict[ModelRef, tuple[int, float]] = {}

    async def of(self, home: Path, settings: Settings, model: ModelRef) -> int:
        """The window that the server reports; 0 if it reports none or the user set one.

        It can change when the server restarts.
        """
        if section(settings, model.provider).context_window:
            return 0
        window, until = self._known.get(model, (0, 0))
        if time.monotonic() >= until:
            window = await _ask(settings, find_endpoint(home, settings, model), model.name) or window
            again = window or model.provider in LOCAL_SERVERS
            self._known[model] = (window, time.monotonic() + _KEPT_SECONDS if again else float("inf"))
        return window

    async def close(self) -> None:
        self._known.clear()


async def _ask(settings: Settings, endpoint: Endpoint, name: str) -> int:
    from acp_server.models.exchange import read_up_to
    from acp_server.models.transport import HttpTransport

    hosted = (one.base_url for one in BUILT_IN.values() if one.key_variables)
    if endpoint.dialect == "local" or endpoint.login or endpoint.base_url in hosted:
        return 0
    transport, headers = HttpTransport(), headers_for(endpoint)
    root = replace(endpoint, base_url=endpoint.base_url.removesuffix("/v1"))

    async def get(base: Endpoint, route: str) -> Any:
        async with transport.open(settings.network, base, route, headers, None) as response:
            body = await read_up_to(response.chunks(), _MOST_BYTES)
        return msgspec.json.decode(body) if response.status == 200 else None

    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            models = _at(await get(endpoint, "/models"), "data")
            entry = _named(models, "id", name) or (_at(models, 0) if _at(models, 1) is None else None)
            if window := _count(_at(entry, "max_model_len")) or _count(_at(entry, "meta", "n_ctx")):
                return window  # vLLM, and a recent llama.cpp
            server = _OWNERS.get(str(_at(entry, "owned_by"))) or _PORTS.get(urlsplit(root.base_url).port or 0)
            match server or endpoint.provider:
                case "ollama":
                    loaded = _at(await get(root, "/api/ps"), "models")
                    return _count(_at(_named(loaded, "name", name), "context_length"))
                case "lmstudio":
                    listed = _at(await get(root, "/api/v0/models"), "data")
                    return _count(_at(_named(listed, "id", name), "loaded_context_length"))
                case "llamacpp":
                    return _count(_at(await get(root, "/props"), "default_generation_settings", "n_ctx"))
    except (BatonError, TimeoutError, ValueError, RecursionError):
        pass  # the usual window is assumed, until a refusal names another
    finally:
        await transport.close()
    return 0


def _named(entries: Any, key: str, name: str) -> Any:
    listed = entries if isinstance(entries, list) else []
    return next((entry for entry in listed if _at(entry, key) in (name, f"{name}:latest")), None)


def _at(value: Any, *keys: str | int) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _count(value: Any) -> int:
    return value if isinstance(value, int) and 256 <= value < 10**9 else 0
