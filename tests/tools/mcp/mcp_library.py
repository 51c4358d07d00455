"""An MCP server with a prompt and a resource. Given a port, it serves HTTP behind the SDK's own OAuth server."""

import secrets
import sys
import time

from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Accounts:
    """Everyone is let in at once. A refresh token works one time."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        kept = params.model_dump(exclude={"state", "scopes"})
        code = secrets.token_hex()
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 600, client_id=client.client_id, **kept
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[], resource=URL)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


accounts, guard = Accounts(), {}
if sys.argv[1:]:
    ORIGIN = f"http://127.0.0.1:{sys.argv[1]}"
    URL, anyone = f"{ORIGIN}/mcp", ClientRegistrationOptions(enabled=not sys.argv[2:])
    for redirect in sys.argv[2:]:  # then there is one client, which was registered by hand
        accounts.clients["by-hand"] = OAuthClientInformationFull(
            client_id="by-hand", redirect_uris=[redirect], token_endpoint_auth_method="none"
        )
    settings = AuthSettings(issuer_url=ORIGIN, resource_server_url=URL, client_registration_options=anyone)
    guard = {"auth_server_provider": accounts, "auth": settings}
server = MCPServer("library", instructions="Shelves are counted from one.", **guard)


@server.tool()
def expire() -> str:
    """Ends every access token, and tells what they were."""
    tokens = " ".join(accounts.access)
    accounts.access.clear()
    return f"Ended {tokens}"


@server.prompt()
def review(book: str, focus: str = "all") -> str:
    """Review a book"""
    return f"Review {book} for {focus}."


@server.resource("shelf://one")
def shelf() -> str:
    return "Three atlases."


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
