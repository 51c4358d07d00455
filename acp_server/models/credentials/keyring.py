"""Fetches credentials when they are first needed, and keeps them in memory until they expire."""

import asyncio
import logging
import time
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from acp_server.models.credentials.credential import Credential, needing_extra
from acp_server.models.endpoints import Endpoint, section
from acp_server.settings import ProviderSettings, Settings

EARLY_SECONDS = 120  # a token is renewed this long before it expires


class Keyring:
    def __init__(self, home: Path, fetched: list[str]) -> None:
        """Every secret is added to `fetched`, so that it can be masked."""
        self._home, self._fetched = home, fetched
        self._credentials: dict[str, tuple[ProviderSettings, Credential]] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._mark)

    def _mark(self, record: logging.LogRecord) -> bool:
        """The log masks keys from files and variables by itself. These are in memory alone."""
        record.fetched_keys = (*getattr(record, "fetched_keys", ()), *self._fetched)
        return True

    async def unlocked(self, settings: Settings, endpoint: Endpoint, rejected: bool = False) -> Endpoint:
        """The endpoint with its credentials; with new ones if those that it holds were `rejected`."""
        name, own = f"{endpoint.provider} {endpoint.base_url}", section(settings, endpoint.provider)
        async with self._locks[name]:  # so that a password manager asks once
            made_for, credential = self._credentials.get(name, (None, Credential()))
            stale = credential.expires < time.time() + EARLY_SECONDS or (
                rejected and credential.key == endpoint.key
            )
            if stale or made_for != own:
                credential = await self._fetch(settings, endpoint, endpoint.key if rejected else "")
                self._credentials[name] = own, credential
                self._fetched += {credential.key, *credential.secrets} - {"", *self._fetched}
        return replace(
            endpoint, key=credential.key, sign=credential.sign, headers=endpoint.headers | credential.headers
        )

    async def _fetch(self, settings: Settings, endpoint: Endpoint, rejected: str) -> Credential:
        own = section(settings, endpoint.provider)
        if endpoint.login == "command":
            from acp_server.models.credentials import command

            return await command.fetch(own.api_key_command, self._home)
        if endpoint.login == "chatgpt":
            from acp_server.models.credentials import chatgpt

            return await chatgpt.fetch(self._home, settings.network, rejected)
        return await asyncio.to_thread(_from_cloud, settings, endpoint)


def _from_cloud(settings: Settings, endpoint: Endpoint) -> Credential:
    with needing_extra(endpoint.login):
        if endpoint.login == "bedrock":
            from acp_server.models.credentials.bedrock import fetch
        elif endpoint.login == "vertex":
            from acp_server.models.credentials.vertex import fetch
        else:
            from acp_server.models.credentials.azure import fetch
    return fetch(settings, endpoint)
