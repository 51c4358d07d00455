"""Asking a model: the one way in, with retries. Dialects and HTTP load on first use."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.endpoints import Endpoint, find_endpoint, require_key, section
from acp_server.models.request import Completion, KeyRejected, OnDelta, Request
from acp_server.settings import Settings

if TYPE_CHECKING:
    from acp_server.models.credentials.keyring import Keyring
    from acp_server.models.embedded.process import Embedded
    from acp_server.models.exchange import Exchanges


class Models:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._embedded: Embedded | None = None
        self.backing_off: set[str] = set()  # sessions whose request waits to be tried again
        self.list_checked: set[ModelRef] = set()  # models whose provider's list was checked for its age
        self.fetched_keys: list[str] = []  # from commands and clouds; it only grows

    @cached_property
    def _exchanges(self) -> "Exchanges":
        from acp_server.models.exchange import Exchanges

        return Exchanges(self.home, self.backing_off)

    @cached_property
    def _keyring(self) -> "Keyring":
        from acp_server.models.credentials.keyring import Keyring

        return Keyring(self.home, self.fetched_keys)

    async def ask(
        self, settings: Settings, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        return await self.ask_at(
            settings, find_endpoint(self.home, settings, model), model, request, on_delta
        )

    async def ask_at(
        self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        if endpoint.dialect == "local":
            endpoint = await self._serve(settings, model)
        endpoint = await self.unlocked(settings, endpoint)
        try:
            return await self._exchanges.ask(settings, endpoint, model, request, on_delta)
        except KeyRejected:  # it may have expired or been replaced since it was fetched
            endpoint = await self._keyring.unlocked(settings, endpoint, rejected=True)
        return await self._exchanges.ask(settings, endpoint, model, request, on_delta)

    async def unlocked(self, settings: Settings, endpoint: Endpoint) -> Endpoint:
        """The endpoint with its credentials filled in."""
        require_key(settings, endpoint)
        return await self._keyring.unlocked(settings, endpoint) if endpoint.login else endpoint

    async def fetch_key(self, settings: Settings, model: ModelRef) -> None:
        """Run the key's command now, so that the key is masked even in the prompt and in what follows it."""
        if section(settings, model.provider).api_key_command:
            await self.unlocked(settings, find_endpoint(self.home, settings, model))

    def warm_up(self, settings: Settings, model: ModelRef) -> None:
        """Load what `ask` will need. Whatever is wrong is left for `ask` to report."""
        with suppress(BatonError):
            self._exchanges.warm_up(settings, find_endpoint(self.home, settings, model))

    async def close(self) -> None:
        if "_exchanges" in vars(self):
            await self._exchanges.close()
        if self._embedded:
            await self._embedded.close()

    async def _serve(self, settings: Settings, model: ModelRef) -> Endpoint:
        from acp_server.models.embedded.process import Embedded

        self._embedded = self._embedded or Embedded()
        return await self._embedded.serve(settings, model)
