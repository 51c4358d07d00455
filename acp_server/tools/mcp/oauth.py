"""Signing in to an MCP server. The SDK speaks OAuth; this keeps the tokens and sends the user to the browser."""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlsplit

from mcp import Client, types
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import (
    AuthorizationCodeResult,
    OAuthClientInformationFull,
    OAuthClientMetadata,
    OAuthToken,
)

from acp_server import __version__, browser_redirect
from acp_server.errors import BatonError
from acp_server.settings import McpServer, NetworkSettings
from acp_server.tools.mcp import sign_ins
from acp_server.tools.mcp.transport import Process, Unauthorized, connect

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
    async with browser_redirect.listening(_CALLBACK, server.callback_port) as redirect:

        async def send_user(page: str) -> None:
            if urlsplit(page).scheme not in ("http", "https"):
                raise BatonError("its sign-in page is not a web address")
            redirect.states.append(dict(parse_qsl(page.rpartition("?")[2]))["state"])
            show(page)

        async def wait_for_user() -> AuthorizationCodeResult:
            answer = await redirect.answer()
            return AuthorizationCodeResult(code=answer["code"], state=answer["state"], iss=answer.get("iss"))

        # Servers that want a client registered by hand tell their users to enter `localhost`.
        host = "localhost" if server.callback_port else "127.0.0.1"
        about = _about_us(f"http://{host}:{redirect.port}{_CALLBACK}")
        known = about | {"client_id": server.client_id}
        client = OAuthClientInformationFull.model_validate(known) if server.client_id else None
        storage = _Storage(keeper, server.url, client, anew=True)
        metadata = OAuthClientMetadata.model_validate(about)
        provider = OAuthClientProvider(server.url, metadata, storage, send_user, wait_for_user)
        transport = connect(server, "", Process(), network, provider)
        baton = types.Implementation(name="baton", version=__version__)
        mode = "legacy" if server.transport == "sse" else "auto"
        async with Client(transport, client_info=baton, mode=mode) as connected:
            if not redirect.states:  # some let anyone connect, and ask only then
                await connected.list_tools()
