"""One request to a provider and its streamed reply, repeated while that is safe and may help."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.messages import ModelRef
from acp_server.models.catalog import quirks_of
from acp_server.models.dialects import DialectModule, headers_for, load_dialect
from acp_server.models.endpoints import Endpoint, other_route, section
from acp_server.models.failures import ErrorEvent, Refused, Retryable, Unaffordable, redacted, refusal
from acp_server.models.fallbacks import MOST_TOOLS, Fallbacks
from acp_server.models.history import History, Target
from acp_server.models.http import Response
from acp_server.models.prices import may_be_in_table
from acp_server.models.providers import assumed_window, context_window
from acp_server.models.request import Completion, ContextTooLong, OnDelta, Request, StreamBroken
from acp_server.models.retries import Retries
from acp_server.models.stream import Events, Reader, is_json
from acp_server.models.transport import HttpTransport
from acp_server.settings import Dialect, NetworkSettings, Settings

LINGER_SECONDS = 0.5  # to wait for the response's end after its last event, so that the connection is reused
MAX_ERROR_BYTES = 2**16


class _WrongRoute(Exception):
    def __init__(self, instead: Endpoint) -> None:
        self.instead = instead


class Exchanges:
    def __init__(self, home: Path, backing_off: set[str]) -> None:
        self._home, self._backing_off = home, backing_off
        self._transport = HttpTransport()
        self._windows: dict[ModelRef, int] = {}  # context sizes that providers named in their errors
        self._usual_windows: dict[ModelRef, int] = {}
        # By address and model: the dialect and base URL to use, where the usual ones were refused.
        self._routes: dict[tuple[str, str], tuple[Dialect, str]] = {}

    def warm_up(self, settings: Settings, endpoint: Endpoint) -> None:
        load_dialect(endpoint.dialect)
        if endpoint.base_url:
            self._transport.origin(settings.network, endpoint.base_url)

    async def close(self) -> None:
        await self._transport.close()

    async def ask(
        self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        served = (endpoint.address, model.name)
        if served not in self._routes:
            try:
                return await self._ask(settings, endpoint, model, request, on_delta)
            except _WrongRoute as wrong:
                self._routes[served] = wrong.instead.dialect, wrong.instead.base_url
        dialect, base_url = self._routes[served]
        endpoint = replace(endpoint, dialect=dialect, base_url=base_url)
        return await self._ask(settings, endpoint, model, request, on_delta)

    async def _ask(
        self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        dialect, target = load_dialect(endpoint.dialect), self._target(settings, endpoint, model, request)
        history = request.memo.get(History)
        if history is None or history.wanted != target:
            history = request.memo[History] = History(target, dialect.translate)
        retries, fallbacks, lasting = Retries(settings.network), Fallbacks(request.tools), True
        while True:
            reader = dialect.Reader(on_delta, request)
            body = dialect.body(_with_tools_for(history.target, request), history)
            try:
                await self._exchange(settings.network, endpoint, dialect, body, reader)
                break
            except ContextTooLong as error:
                if error.window:
                    self._windows[model] = error.window
                raise
            except Refused as error:
                is_first_route = (endpoint.address, model.name) not in self._routes
                if is_first_route and (other := other_route(endpoint, error.reason)):
                    raise _WrongRoute(other) from None
                if reader.text or reader.thought or not (reduced := fallbacks.reduced(history, error)):
                    raise
                history, lasting = reduced, lasting and not isinstance(error, Unaffordable)
            except Retryable as error:
                if reader.text or reader.thought:
                    raise StreamBroken(error.summary, error.reason, error.next) from None
                seconds, notice = retries.after(error)
                on_delta(notice)
                self._backing_off.add(request.session)
                try:
                    await asyncio.sleep(seconds)
                finally:
                    self._backing_off.discard(request.session)
        if lasting:  # only a request that succeeded shows what to leave out, and a balance may be topped up
            request.memo[History] = history
        for words in fallbacks.told.values():
            on_delta(Notice(f"{model} {words}", "warning"))
        reply = reader.reply(target.issuer, history.call_ids)
        window = await self._window(settings, model)
        if reader.why_refused:
            on_delta(Notice(f"{model} refused: {redacted(endpoint, reader.why_refused)}", "warning"))
        unmade = reader.meant_a_call and not reply.calls and bool(request.tools)
        return Completion(reply, reader.usage, reader.stop or "completed", window, meant_a_call=unmade)

    async def _window(self, settings: Settings, model: ModelRef) -> int:
        if model not in self._usual_windows:
            look_up = partial(context_window, self._home, Settings(), model)
            self._usual_windows[model] = (
                await asyncio.to_thread(look_up) if may_be_in_table(model) else look_up()
            )
        return self._window_so_far(settings, model)

    def _window_so_far(self, settings: Settings, model: ModelRef) -> int:
        known = self._windows.get(model) or section(settings, model.provider).context_window
        return known or self._usual_windows.get(model) or assumed_window(settings, model)

    def _target(self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request) -> Target:
        quirks = quirks_of(model.provider, endpoint.host, model.name)
        limit = section(settings, model.provider).max_output
        if quirks.usual_output and not limit:  # it counts against the window too
            limit = min(quirks.usual_output, self._window_so_far(settings, model) // 4)
        effort = settings.model.effort if request.session else "default"
        return Target(
            endpoint.dialect, endpoint.host, model.name, effort, limit, quirks.refuses, model.provider
        )

    async def _exchange(
        self,
        network: NetworkSettings,
        endpoint: Endpoint,
        dialect: DialectModule,
        body: bytes,
        reader: Reader,
    ) -> None:
        headers, events = headers_for(endpoint), reader.framing()
        try:
            route = endpoint.route or dialect.ROUTE
            async with self._transport.open(network, endpoint, route, headers, body) as response:
                await check_status(endpoint, response)
                await _read(response.chunks(), events, reader)
            if reader.stop is None and is_json(events.stray):
                reader.read(events.stray)
        except ErrorEvent as event:
            raise refusal(endpoint, 200, msgspec.json.encode({"error": event.args[0]}), {}) from None
        except Retryable:
            if reader.stop is None:
                raise
        if reader.stop is None:
            raise _unfinished(endpoint, reader, events.stray)


def _with_tools_for(target: Target, request: Request) -> Request:
    tools = request.tools[:MOST_TOOLS] if "many_tools" in target.without else request.tools
    if "full_schemas" in target.without:
        from acp_server.models.schemas import in_words, plain_schema

        tools = [
            in_words(tool)
            if tool.name in target.loose_tools
            else replace(tool, parameters=plain_schema(tool.parameters))
            for tool in tools
        ]
    return replace(request, tools=tools)


async def check_status(endpoint: Endpoint, response: Response) -> None:
    if response.status != 200:
        raise refusal(
            endpoint, response.status, await read_up_to(response.chunks(), MAX_ERROR_BYTES), response.headers
        )


async def _read(chunks: AsyncIterator[bytes], events: Events, reader: Reader) -> None:
    async for chunk in chunks:
        for data in events.feed(chunk):
            reader.read(data)
        if reader.ended:
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER_SECONDS):
                    await read_up_to(chunks, MAX_ERROR_BYTES)
            return
    for data in events.finish():
        reader.read(data)


async def read_up_to(chunks: AsyncIterator[bytes], limit: int) -> bytes:
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) >= limit:
            break
    return bytes(data[:limit])


def _unfinished(endpoint: Endpoint, reader: Reader, stray: bytes) -> BatonError:
    name = f"{endpoint.provider} ({endpoint.host})"
    if reader.text or reader.thought or reader.calls:
        return Retryable(
            f"The reply from {name} broke off", "the stream ended before the reply did", "try again"
        )
    if stray.strip():
        reason = redacted(endpoint, stray.decode(errors="replace"))
        return BatonError(f"{name} did not answer with a model's reply", reason, "check the base URL")
    return Retryable(f"{name} sent an empty reply", next="try again, or choose another model with /model")
