"""Asking a model: the one way in, with retries. Dialects and HTTP load on first use."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.endpoints import Endpoint, find_endpoint, require_key
from acp_server.models.request import Completion, OnDelta, Request
from acp_server.settings import Settings

if TYPE_CHECKING:
    from acp_server.models.embedded.process import Embedded
    from acp_server.models.exchange import Exchanges


class Models:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._embedded: Embedded | None = None
        self.resting: set[str] = set()  # sessions whose request waits to be tried again

    @cached_property
    def _exchanges(self) -> "Exchanges":
        from acp_server.models.exchange import Exchanges

        return Exchanges(self.resting)

    async def ask(
        self, settings: Settings, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        endpoint = find_endpoint(self._home, settings, model)
        if endpoint.dialect == "local":
            endpoint = await self._serve(settings, model)
        require_key(settings, endpoint)
        return await self._exchanges.ask(settings, endpoint, model, request, on_delta)

    def warm_up(self, settings: Settings, model: ModelRef) -> None:
        """Load what `ask` will need. Whatever is wrong is left for `ask` to report."""
        with suppress(BatonError):
            self._exchanges.warm_up(settings, find_endpoint(self._home, settings, model))

    async def close(self) -> None:
        if "_exchanges" in vars(self):
            await self._exchanges.close()
        if self._embedded:
            await self._embedded.close()

    async def _serve(self, settings: Settings, model: ModelRef) -> Endpoint:
        from acp_server.models.embedded.process import Embedded

        self._embedded = self._embedded or Embedded()
        return await self._embedded.serve(settings, model)
