"""Proxies, certificates and kept-alive connections, on servers that the tests start."""

import asyncio
import base64
import re
import socket
import ssl
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

import httpx2
import pytest
import trustme

from acp_server.errors import BatonError
from acp_server.models.request import ContextTooLong
from acp_server.network import httpx_transport, proxy_for
from tests.models.asking import settings, user

HOST = "model.invalid"  # only the tests' proxy knows where this is


async def pour(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()


class Relays:
    """Servers in front of the scripted model. `heads` has the start of each request to a proxy."""

    def __init__(self, model, stack):
        self.port, self.heads, self._stack = urlsplit(model.url).port, [], stack
        self.authority = trustme.CA()

    def _certified(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("127.0.0.1", HOST).configure_cert(context)
        return context

    async def tls(self):
        self.port = await self._listen(False, self._certified())
        return self.port

    async def https_proxy(self):
        return f"https://me:p%40ss@127.0.0.1:{await self._listen(True, self._certified())}"

    async def proxy(self):
        return f"127.0.0.1:{await self._listen(True, None)}"

    async def socks(self):
        behind = self.port

        async def relay(reader, writer):
            await reader.read(99)
            writer.write(b"\5\0")  # version 5, no login
            self.heads.append(await reader.read(999))
            writer.write(b"\5\0\0\1" + bytes(6))  # connected
            their_reader, their_writer = await asyncio.open_connection("127.0.0.1", behind)
            await asyncio.gather(pour(reader, their_writer), pour(their_reader, writer))

        server = await asyncio.start_server(relay, "127.0.0.1", 0)
        self._stack.callback(server.close)
        return f"socks5h://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _listen(self, as_proxy, context):
        behind = self.port

        async def relay(reader, writer):
            head = await reader.readuntil(b"\r\n\r\n") if as_proxy else b""
            own = re.match(rb"GET \w+://127\.0\.0\.1:(\d+)", head)  # a stand-in's own WebSocket
            their_reader, their_writer = await asyncio.open_connection(
                "127.0.0.1", int(own[1]) if own else behind
            )
            if as_proxy:
                self.heads.append(head)
                tunnel = head.startswith(b"CONNECT")
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n") if tunnel else their_writer.write(head)
            await asyncio.gather(pour(reader, their_writer), pour(their_reader, writer))

        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        self._stack.callback(server.close)
        return server.sockets[0].getsockname()[1]


@pytest.fixture
async def relays(model, tmp_path):
    model.otherwise = "Through."
    async with AsyncExitStack() as stack:
        made = Relays(model, stack)
        made.authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        made.ca_file = str(tmp_path / "ca.pem")
        yield made


@pytest.fixture(params=["plain", "pooled"])
def aim(request, asker):
    """Points the client at a server: directly, or with the server as its proxy, which takes urllib3."""
    if request.param == "plain":
        return lambda origin, dialect="openai": asker.use(dialect, BATON_BASE_URL=origin)
    return lambda origin, dialect="openai": asker.use(
        dialect, BATON_BASE_URL=f"http://{HOST}", HTTP_PROXY=origin
    )


async def test_one_connection_serves_many_requests(asker, aim, model, dialect):
    model.otherwise = "Again."
    await aim(model.origin, dialect).ask()
    first = set(model._server.connections)
    for _ in range(3):
        await asker.ask()
    assert model._server.connections == first and len(first) == 1


async def test_an_unknown_authority_is_refused_until_it_is_named(asker, model, relays):
    asker.use("openai", BATON_BASE_URL=f"https://127.0.0.1:{await relays.tls()}")
    with pytest.raises(BatonError, match=r"Cannot trust.*network\.ca_file"):
        await asker.ask()
    assert not model.requests and not asker.notices
    asker.settings = settings(f"network.ca_file = '{relays.ca_file}'")
    assert (await asker.ask()).reply.text == "Through."


async def test_a_proxy_and_an_authority_from_the_environment(asker, model, relays):
    await relays.tls()
    proxy = f"http://me:p%40ss@{await relays.proxy()}"
    asker.use("openai", BATON_BASE_URL=f"https://{HOST}", HTTPS_PROXY=proxy, SSL_CERT_FILE=relays.ca_file)
    assert (await asker.ask()).reply.text == "Through."
    [head] = relays.heads
    assert head.startswith(f"CONNECT {HOST}:443".encode())
    assert base64.b64encode(b"me:p@ss") in head and model.key.encode() not in head


async def test_a_proxy_from_the_settings(asker, relays):
    asker.settings = settings(f"network.proxy = '{await relays.proxy()}'")
    assert (await asker.use("openai", BATON_BASE_URL=f"http://{HOST}").ask()).reply.text == "Through."
    assert relays.heads[0].startswith(f"POST http://{HOST}/v1/chat/completions".encode())


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_an_https_proxy_is_used_once_its_certificate_is_trusted(asker, relays, scheme):
    if scheme == "https":
        await relays.tls()
    asker.use("openai", BATON_BASE_URL=f"{scheme}://{HOST}", ALL_PROXY=await relays.https_proxy())
    with pytest.raises(BatonError, match=r"Cannot trust.*through the proxy 127"):
        await asker.ask()
    assert not relays.heads
    asker.settings = settings(f"network.ca_file = '{relays.ca_file}'")
    for _ in range(2):
        assert (await asker.ask()).reply.text == "Through."
    [head] = relays.heads  # so the connection was kept
    assert head.startswith(b"CONNECT" if scheme == "https" else b"POST http://")
    assert base64.b64encode(b"me:p@ss") in head


async def test_pages_and_mcp_servers_are_reached_through_an_https_proxy(model, relays):
    await relays.tls()
    given = settings(f"network.ca_file = '{relays.ca_file}'\nnetwork.proxy = '{await relays.https_proxy()}'")
    url = f"https://{HOST}/v1/models"
    async with httpx2.AsyncClient(transport=httpx_transport(given.network, url)) as client:
        assert (await client.get(url, headers={"authorization": f"Bearer {model.key}"})).is_success
    assert relays.heads[0].startswith(f"CONNECT {HOST}:443".encode())


@pytest.mark.parametrize(
    "sent", [b"", b"HTTP/1.1 200 OK\r\n\r\n: thinking\n\n"], ids=["no-headers", "headers"]
)
@pytest.mark.parametrize("route", ["direct", "socks", "https_proxy"])
async def test_cancelling_hangs_up_on_a_silent_server(asker, relays, route, sent):
    asked, hung_up = asyncio.Event(), asyncio.Event()

    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(sent)
        asked.set()
        with suppress(OSError):
            await reader.read()
        hung_up.set()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        relays.port = server.sockets[0].getsockname()[1]
        asker.use(
            "openai", BATON_BASE_URL=f"https://127.0.0.1:{await relays.tls()}", SSL_CERT_FILE=relays.ca_file
        )
        if route != "direct":
            asker.use("openai", BATON_BASE_URL=f"https://{HOST}", ALL_PROXY=await getattr(relays, route)())
        asking = asyncio.create_task(asker.ask())
        await asked.wait()
        asking.cancel()
        await asyncio.wait_for(hung_up.wait(), 30)
    assert asking.cancelled()


async def test_a_kept_connection_that_closes_under_a_request_is_replaced_without_a_word(asker, aim):
    body = b'{"choices": [{"message": {"content": "Again."}, "finish_reason": "stop"}]}'

    async def answer_once(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(answer_once, "127.0.0.1", 0) as server:
        aim(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        for _ in range(3):
            assert (await asker.ask()).reply.text == "Again." and not asker.notices
        await asker.models.close()


async def test_a_socks_proxy_is_given_the_hosts_name(asker, relays):
    await relays.tls()
    variables = {"ALL_PROXY": await relays.socks(), "SSL_CERT_FILE": relays.ca_file}
    assert (
        await asker.use("openai", BATON_BASE_URL=f"https://{HOST}", **variables).ask()
    ).reply.text == "Through."
    assert HOST.encode() in relays.heads[0]


async def test_a_connection_closed_while_idle_is_replaced_without_a_word(asker, aim, model):
    aim(model.origin)
    model.otherwise = "Again."
    await asker.ask()
    for connection in list(model._server.connections):
        connection.shutdown(socket.SHUT_RDWR)
    assert (await asker.ask()).reply.text == "Again." and not asker.notices


async def test_loopback_is_never_proxied(asker, relays):
    assert (await asker.use("openai", HTTP_PROXY=await relays.proxy()).ask()).reply.text == "Through."
    assert not relays.heads


def test_no_proxy_is_honoured(monkeypatch):
    network = settings("network.proxy = 'proxy.invalid:3128'").network
    monkeypatch.setenv("NO_PROXY", "other.invalid, .inside.invalid")
    assert proxy_for(network, "https://llm.inside.invalid:8443/v1") == ""
    assert proxy_for(network, f"https://{HOST}/v1") == "http://proxy.invalid:3128"


async def test_certificates_are_loaded_only_for_https(asker, relays):
    asker.settings = settings("network.ca_file = '/no/such/file.pem'")
    assert (await asker.ask()).reply.text == "Through."
    with pytest.raises(BatonError, match="Cannot load certificates from /no/such/file"):
        await asker.use("openai", BATON_BASE_URL=f"https://127.0.0.1:{await relays.tls()}").ask()


async def test_a_bad_proxy_is_named_without_its_password(asker):
    asker.settings = settings("network.proxy = 'gopher://me:hidden@127.0.0.1:1'")
    with pytest.raises(BatonError, match="Bad proxy address") as caught:
        await asker.use("openai", BATON_BASE_URL=f"http://{HOST}").ask()
    assert "hidden" not in str(caught.value)


@asynccontextmanager
async def answering_at_once(aim, answer):
    """A server that answers a request's head, and hangs up without reading its body."""

    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield aim(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")


async def test_a_refusal_that_comes_before_the_request_is_sent_whole_is_heard(asker, aim):
    async with answering_at_once(aim, b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n"):
        with pytest.raises(ContextTooLong):
            await asker.ask(user("x" * 2**24))


async def test_an_interim_status_is_passed_over(asker, aim):
    answer = b"HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"
    async with answering_at_once(aim, answer):
        with pytest.raises(BatonError, match="rejected the key"):
            await asker.ask()


async def test_no_connection_from_before_the_machine_slept_is_used(asker, aim, model, monkeypatch):
    aim(model.origin)
    model.otherwise = "Again."
    await asker.ask()
    before, now = set(model._server.connections), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    await asker.ask()
    assert model._server.connections - before
