"""Baton's proxy and certificate authorities, for the cloud libraries that speak through `requests`."""

from typing import Any

from requests import Session
from requests.adapters import HTTPAdapter

from acp_server.network import proxy_for, trust
from acp_server.settings import NetworkSettings


def session_for(network: NetworkSettings) -> Session:
    """A session with Baton's network settings for https only.

    A cloud's metadata server speaks plain HTTP, and is not behind the proxy.
    """

    class Adapter(HTTPAdapter):
        def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
            host, pool = super().build_connection_pool_key_attributes(*args, **options)
            return host, {**pool, "ssl_context": trust(network)}

        def send(self, request: Any, *args: Any, **options: Any) -> Any:
            proxy = proxy_for(network, request.url)
            options["proxies"] = {"https": proxy} if proxy else {}
            return super().send(request, *args, **options)

    session = Session()
    session.mount("https://", Adapter())
    return session
