"""HTTP to providers, with its failures in words that say what to do."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.client import HTTPException
from urllib.parse import quote, urlsplit

from acp_server import __version__
from acp_server.errors import BatonError
from acp_server.models.connections import Origin, PlainOrigin, Unreachable
from acp_server.models.endpoints import Endpoint
from acp_server.models.failures import Retryable, redacted
from acp_server.models.http import Response
from acp_server.network import is_loopback, proxy_for
from acp_server.settings import NetworkSettings


class HttpTransport:
    def __init__(self) -> None:
        self._origins: dict[tuple[str, str, str], Origin] = {}

    def origin(self, network: NetworkSettings, base_url: str) -> Origin:
        key = (base_url, network.proxy, network.ca_file)
        if key not in self._origins:
            try:
                self._origins[key] = _origin(network, base_url)
            except ValueError:  # its text may hold the proxy's password
                advice = "correct the provider's `base_url`, or the proxy"
                raise BatonError("Bad address", "it is not a valid URL", advice) from None
        return self._origins[key]

    @asynccontextmanager
    async def open(
        self,
        network: NetworkSettings,
        endpoint: Endpoint,
        route: str,
        headers: dict[str, str],
        body: bytes | None,
    ) -> AsyncIterator[Response]:
        """A POST of `body`, or a GET without one. Leaving before the response's end drops the connection."""
        sent = {"user-agent": f"baton/{__version__}", "content-type": "application/json"} | headers
        sent |= {name.lower(): value for name, value in endpoint.headers.items()}
        base = urlsplit(endpoint.base_url)
        path = quote(base.path + route + (f"?{base.query}" if base.query else ""), safe="%/:?=&@[]+,;")
        if endpoint.sign:
            sent |= endpoint.sign(f"{base.scheme}://{base.netloc}{path}", body)
        for name, value in sent.items():
            if not ((name + value).isascii() and (name + value).isprintable()):
                reason = f"the {name!r} header would hold a line break or a character outside ASCII"
                raise BatonError("Bad key or header", reason, "copy it again, or run `baton setup`", "auth")
        response = Response(self.origin(network, endpoint.base_url), path, sent, body, network.stall_seconds)
        try:
            try:
                await response.begun()
            except ValueError as error:
                raise BatonError(
                    "Bad address or header", redacted(endpoint, str(error)), "correct it"
                ) from None
            yield response
        except (Unreachable, OSError, HTTPException) as error:
            raise _failure(error, network, endpoint) from None
        finally:
            response.drop()

    async def close(self) -> None:
        while self._origins:
            self._origins.popitem()[1].close()


def _origin(network: NetworkSettings, url: str) -> Origin:
    if urlsplit(url).scheme == "http" and not proxy_for(network, url):
        return PlainOrigin(url)
    from acp_server.models.pooled import PooledOrigin

    return PooledOrigin(network, url)


def _failure(error: Exception, network: NetworkSettings, endpoint: Endpoint) -> BatonError:
    cause = error.__cause__ if isinstance(error, Unreachable) else error
    name = f"{endpoint.provider} at {urlsplit(endpoint.base_url).netloc}"
    if proxy := proxy_for(network, endpoint.base_url):
        name += f" through the proxy {urlsplit(proxy).netloc.rpartition('@')[2]}"
    reason = redacted(endpoint, str(cause) or type(cause).__name__)
    if isinstance(cause, ssl.SSLCertVerificationError):
        advice = "if your network has its own certificate authority, set `network.ca_file`"
        return BatonError(f"Cannot trust {name}", reason, advice)
    if reason.startswith("Tunnel connection failed: 4"):
        return BatonError(f"Cannot reach {name}", reason, "check the proxy's settings")
    if isinstance(error, Unreachable):
        unreached = Retryable(f"Cannot reach {name}", reason, "check that it is up and the address is right")
        if is_loopback(endpoint.host):  # a server on this machine is down, and waiting will not help
            unreached.most_retries = 1
        return unreached
    if isinstance(error, TimeoutError):
        reason = f"nothing came for {network.stall_seconds:g} s"
        return Retryable(f"{name} stalled", reason, "try again, or raise `network.stall_seconds`")
    return Retryable(f"The connection to {name} broke", reason, "try again")
