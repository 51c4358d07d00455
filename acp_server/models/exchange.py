"""One request to a provider and its streamed reply, repeated while that is safe and may help."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.messages import ModelRef
from acp_server.models.dialects import DialectModule, load_dialect
from acp_server.models.endpoints import Endpoint, section
from acp_server.models.failures import ErrorEvent, Feature, Refused, Retryable, redacted, refusal
from acp_server.models.history import History, Target
from acp_server.models.http import Response
from acp_server.models.providers import context_window
from acp_server.models.request import Completion, ContextTooLong, OnDelta, Request, StreamBroken
from acp_server.models.stream import Events, Reader, is_json
from acp_server.models.transport import Transport
from acp_server.settings import NetworkSettings, Settings

FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 16
LONGEST_WAIT = 90  # a provider that asks for more seconds than this is not waited for
LINGER_SECONDS = 0.5  # to wait for the response's end after its last event, so that the connection is reused
MAX_ERROR_BYTES = 2**16
MOST_TOOLS = 128  # OpenAI's limit on Chat Completions; built-in tools come first, so they stay

_FEATURE_NAMES = {
    "images": "images",
    "effort": "the reasoning settings",
    "many_tools": f"the tools after the {MOST_TOOLS}th",
}


class _UseResponses(Exception):
    pass


class Exchanges:
    def __init__(self, resting: set[str]) -> None:
        self._resting = resting
        self._transport = Transport()
        self._windows: dict[ModelRef, int] = {}  # context sizes that providers named in their errors
        self._responses_only: set[tuple[str, str]] = set()  # addresses and models

    def warm_up(self, settings: Settings, endpoint: Endpoint) -> None:
        load_dialect(endpoint.dialect)
        if endpoint.base_url:
            self._transport.origin(settings.network, endpoint.base_url)

    async def close(self) -> None:
        await self._transport.close()

    async def ask(
        self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        """OpenAI's newer models take tools only on its Responses API, and say so."""
        served = (endpoint.base_url, model.name)
        if served not in self._responses_only:
            try:
                return await self._ask(settings, endpoint, model, request, on_delta)
            except _UseResponses:
                self._responses_only.add(served)
        return await self._ask(settings, replace(endpoint, dialect="responses"), model, request, on_delta)

    async def _ask(
        self, settings: Settings, endpoint: Endpoint, model: ModelRef, request: Request, on_delta: OnDelta
    ) -> Completion:
        dialect, failures = load_dialect(endpoint.dialect), 0
        effort = settings.model.effort if request.session else "default"
        target = Target(
            endpoint.dialect, endpoint.host, model.name, effort, section(settings, model.provider).max_output
        )
        history = request.memo.get(History)
        if history is None or replace(history.target, without=frozenset()) != target:
            history = History(target, dialect.translate)
        request.memo[History] = history
        given_up: list[Feature] = []
        while True:
            reader = dialect.Reader(on_delta, request)
            if "many_tools" in history.target.without:
                request = replace(request, tools=request.tools[:MOST_TOOLS])
            try:
                await self._exchange(
                    settings.network, endpoint, dialect, dialect.body(request, history), reader
                )
                break
            except ContextTooLong as error:
                if error.window:
                    self._windows[model] = error.window
                raise
            except Refused as error:
                if endpoint.dialect == "openai" and "v1/responses" in error.reason:
                    raise _UseResponses from None
                untried = [
                    each for each in error.features if each not in (*given_up, *history.target.without)
                ]
                if not untried or reader.text or reader.thought:
                    raise
                given_up.append(untried[0])
                history = history.without(untried[0])
            except Retryable as error:
                if reader.text or reader.thought:
                    raise StreamBroken(error.summary, error.reason, error.next) from None
                failures += 1
                self._resting.add(request.session)
                try:
                    await _back_off(error, failures, settings.network.retries, on_delta)
                finally:
                    self._resting.discard(request.session)
        request.memo[History] = history  # only a request that succeeded shows what to leave out
        for name in filter(None, map(_FEATURE_NAMES.get, given_up)):
            on_delta(Notice(f"{model} refused {name}, so they are left out.", "warning"))
        reply = reader.reply(target.issuer, history.call_ids)
        window = self._windows.get(model) or context_window(settings, model)
        if reader.why_refused:
            on_delta(Notice(f"{model} refused: {redacted(endpoint, reader.why_refused)}", "warning"))
        unmade = reader.meant_a_call and not reply.calls and bool(request.tools)
        return Completion(reply, reader.usage, reader.stop or "completed", window, meant_a_call=unmade)

    async def _exchange(
        self,
        network: NetworkSettings,
        endpoint: Endpoint,
        dialect: DialectModule,
        body: bytes,
        reader: Reader,
    ) -> None:
        headers, events = dialect.headers(endpoint.key), Events()
        try:
            async with self._transport.open(network, endpoint, dialect.ROUTE, headers, body) as response:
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


async def _back_off(error: Retryable, failures: int, retries: int, on_delta: OnDelta) -> None:
    """Wait before the next try, or raise if there is to be none."""
    if error.wait is not None and error.wait > LONGEST_WAIT:
        advice = f"try again in {_duration(error.wait)}, or choose another model with /model"
        raise BatonError(error.summary, error.reason, advice) from None
    retries = min(retries, error.most_retries)
    if failures > retries:
        raise error
    backoff = min(FIRST_BACKOFF * 2 ** (failures - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1)
    wait = backoff if error.wait is None else error.wait
    cause = f"{error.summary}: {error.reason}" if error.reason else error.summary
    on_delta(
        Notice(f"{cause.rstrip('.')}. Retrying in {_duration(wait)} ({failures} of {retries}).", "warning")
    )
    await asyncio.sleep(wait)


def _duration(seconds: float) -> str:
    if seconds <= LONGEST_WAIT:
        return f"{round(seconds, 1):g} s"
    return f"{round(seconds / 60)} minutes" if seconds < 7200 else f"{round(seconds / 3600, 1):g} hours"
