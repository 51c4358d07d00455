"""Which proxy and which certificate authorities a connection uses."""

import os
import ssl
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from acp_server.errors import BatonError
from acp_server.settings import NetworkSettings

if TYPE_CHECKING:
    import httpx2


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def proxy_for(network: NetworkSettings, url: str) -> str:
    """Empty for a direct connection."""
    parts = urlsplit(url)
    if is_loopback(parts.hostname or ""):  # a proxy's loopback is not ours
        return ""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = network.proxy or proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return ""
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        found = urlsplit(proxy)
        if found.scheme in ("http", "https", "socks5", "socks5h") and found.hostname and found.port != 0:
            return proxy
    except ValueError:
        pass
    advice = "correct `network.proxy` or HTTPS_PROXY, as in http://proxy.example:3128"
    raise BatonError("Bad proxy address", "it must be an http, https or socks5 URL", advice)


def trust(network: NetworkSettings) -> ssl.SSLContext:
    """The system's certificate authorities, with those of SSL_CERT_FILE and the settings on top."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for source in filter(None, (os.environ.get("SSL_CERT_FILE"), network.ca_file)):
        try:
            context.load_verify_locations(os.path.expanduser(source))
        except OSError as error:
            advice = "point `network.ca_file` or SSL_CERT_FILE to a PEM file"
            raise BatonError(f"Cannot load certificates from {source}", str(error), advice) from error
    return context


def httpx_transport(network: NetworkSettings, url: str) -> "httpx2.AsyncHTTPTransport":
    import httpx2

    address = proxy_for(network, url)
    # An https:// proxy has a certificate of its own to check.
    authorities = trust(network) if urlsplit(address).scheme == "https" else None
    proxy = httpx2.Proxy(address, ssl_context=authorities) if address else None
    return httpx2.AsyncHTTPTransport(trust(network), proxy=proxy)
