"""Signing in to an MCP server. The SDK speaks OAuth; this keeps the tokens and hears the browser come back."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from mcp import Client, types
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import (
    AuthorizationCodeResult,
    OAuthClientInformationFull,
    OAuthClientMetadata,
    OAuthToken,
)

from acp_server import __version__
from acp_server.errors import BatonError
from acp_server.settings import McpServer, NetworkSettings
from acp_server.tools.mcp import sign_ins
from acp_server.tools.mcp.transport import Process, Unauthorized, connect

WAIT_SECONDS = 600
_CALLBACK = "/callback"


class _Storage:
    """The client is saved only with its tokens, so a sign-in that is given up spoils no earlier one."""

    def __init__(
        self,
        keeper: sign_ins.SignInKeeper,
        url: str,
        client: OAuthClientInformationFull | None,
        *,
        anew: bool,
    ) -> None:
        self._keeper, self._url, self._client, self._anew = keeper, url, client, anew

    async def get_tokens(self) -> OAuthToken | None:
        saved = None if self._anew else sign_ins.stored(self._keeper.home).get(self._url)
        return OAuthToken.model_validate(saved.tokens) if saved else None

    async def set_tokens(self, tokens: OAuthToken) -> None:
        assert self._client
        both = (one.model_dump(mode="json", exclude_none=True) for one in (self._client, tokens))
        self._keeper.keep(self._url, sign_ins.SignIn(*both))
        self._anew = False

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self._client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self._client = client_info


def _about_us(redirect: str) -> dict[str, object]:
    return {
        "client_name": "Baton",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_method": "none",
    }


def signed_in(keeper: sign_ins.SignInKeeper, url: str, saved: sign_ins.SignIn) -> OAuthClientProvider:
    """The OAuth client for a saved sign-in. It renews tokens by itself, and fails if the user must sign in again."""

    async def refuse() -> AuthorizationCodeResult:
        raise Unauthorized

    async def show(_: str) -> None:
        raise Unauthorized

    storage = _Storage(keeper, url, OAuthClientInformationFull.model_validate(saved.client), anew=False)
    about = OAuthClientMetadata.model_validate(_about_us(f"http://localhost{_CALLBACK}"))
    return OAuthClientProvider(url, about, storage, show, refuse)


async def sign_in(
    keeper: sign_ins.SignInKeeper, server: McpServer, network: NetworkSettings, show: Callable[[str], None]
) -> None:
    """`show` gets the page that the user must open."""
    answers, states = asyncio.Queue[dict[str, str]](), list[str]()

    async def visit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(
            OSError, ValueError, IndexError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError
        ):
            address = urlsplit((await reader.readuntil(b"\r\n\r\n")).decode().split()[1])
            answer = dict(parse_qsl(address.query))
            if address.path == _CALLBACK and answer.get("state") in states:
                writer.write(
                    b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\nYou can go back to Baton now."
                )
                answers.put_nowait(answer)
            else:
                writer.write(b"HTTP/1.0 404 Not Found\r\n\r\n")
        writer.close()

    async def send_user(page: str) -> None:
        if urlsplit(page).scheme not in ("http", "https"):
            raise BatonError("its sign-in page is not a web address")
        states.append(dict(parse_qsl(page.rpartition("?")[2]))["state"])
        show(page)

    async def wait_for_user() -> AuthorizationCodeResult:
        try:
            answer = await asyncio.wait_for(answers.get(), WAIT_SECONDS)
        except TimeoutError:
            raise BatonError(f"the browser did not come back within {WAIT_SECONDS // 60} minutes") from None
        if "code" not in answer:
            raise BatonError(answer.get("error_description") or answer.get("error", "no code came back"))
        return AuthorizationCodeResult(code=answer["code"], state=answer["state"], iss=answer.get("iss"))

    listener = await asyncio.start_server(visit, "127.0.0.1", server.callback_port)
    try:
        # Servers that want a client registered by hand tell their users to enter `localhost`.
        host = "localhost" if server.callback_port else "127.0.0.1"
        about = _about_us(f"http://{host}:{listener.sockets[0].getsockname()[1]}{_CALLBACK}")
        known = about | {"client_id": server.client_id}
        client = OAuthClientInformationFull.model_validate(known) if server.client_id else None
        storage, metadata = (
            _Storage(keeper, server.url, client, anew=True),
            OAuthClientMetadata.model_validate(about),
        )
        provider = OAuthClientProvider(server.url, metadata, storage, send_user, wait_for_user)
        baton = types.Implementation(name="baton", version=__version__)
        mode = "legacy" if server.transport == "sse" else "auto"
        async with Client(
            connect(server, "", Process(), network, provider), client_info=baton, mode=mode
        ) as met:
            if not states:  # some let anyone connect, and ask only then
                await met.list_tools()
    finally:
        listener.close()
