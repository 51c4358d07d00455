"""Signing in with ChatGPT in a browser. Each user registers a client of their own, so Baton has no client id."""

import base64
import hashlib
import secrets
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jwt
from msgspec.structs import replace

from acp_server import browser_redirect
from acp_server.errors import BatonError
from acp_server.models.credentials import chatgpt
from acp_server.models.keys import ChatGptAccount, store_account, stored_account
from acp_server.settings import NetworkSettings
from acp_server.text import printable

ISSUER = "https://auth.openai.com"
USAGE_PAGE = "https://chatgpt.com/settings/usage"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPES = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
_NEW_CLIENT = "dynamic_agent_client"  # OpenAI's entry point for a first registration
_CALLBACK = "/auth/callback"


async def sign_in(
    home: Path,
    network: NetworkSettings,
    issuer: str,
    base_url: str,
    show: Callable[[str], object],
    anew: bool,
) -> ChatGptAccount:
    """`show` takes the user to a page. With `anew` they may choose another account or workspace."""
    saved = stored_account(home)
    if not saved.host_id:
        store_account(home, saved := ChatGptAccount(f"urn:uuid:{uuid.uuid4()}"))
    account = ChatGptAccount(saved.host_id, issuer) if anew or saved.issuer != issuer else saved
    server = await chatgpt.discover(network, issuer)
    verifier, nonce = secrets.token_urlsafe(48), secrets.token_urlsafe()
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    query = {
        "client_id": account.client_id or _NEW_CLIENT,
        "ext_agent_host_id": account.host_id,
        "response_type": "code",
        "scope": _SCOPES,
        "resource": chatgpt.RESOURCE,
        "nonce": nonce,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    } | ({} if account.client_id else {"agent_name_hint": "Baton"})
    redirect, answer = await _authorize(server.authorization_endpoint, query, show)
    client_id = answer.get("client_id", account.client_id)
    if client_id in ("", _NEW_CLIENT) or account.client_id not in ("", client_id):
        raise _failure("OpenAI issued no client id, or another than before")
    account = replace(account, client_id=client_id)
    if not saved.client_id:  # so that a second try does not register again
        store_account(home, account)
    form = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    tokens = await chatgpt.get_tokens(network, server, client_id, form | {"redirect_uri": redirect})
    claims = _verified(tokens.id_token, await chatgpt.request(network, server.jwks_uri), issuer, client_id)
    if claims["nonce"] != nonce or account.subject not in ("", claims["sub"]):
        raise _failure("the answer is for another sign-in or another account")
    if PLAN_SCOPE not in tokens.scope.split() or not tokens.refresh_token:
        advice = "run `baton setup --provider chatgpt --new-account` and allow it, or use an API key"
        raise BatonError("Baton was not allowed to use your ChatGPT plan", next=advice, kind="auth")
    account = replace(account, subject=claims["sub"], email=str(claims.get("email", "")), base_url=base_url)
    store_account(home, account := chatgpt.with_tokens(account, tokens))
    return account


async def _authorize(
    page: str, query: dict[str, str], show: Callable[[str], object]
) -> tuple[str, dict[str, str]]:
    """The address that the browser came back to, and what it brought."""
    async with browser_redirect.listening(_CALLBACK) as redirect:
        state, address = secrets.token_urlsafe(), f"http://127.0.0.1:{redirect.port}{_CALLBACK}"
        redirect.states.append(state)
        show(f"{page}?{urlencode(query | {'state': state, 'redirect_uri': address})}")
        try:
            return address, await redirect.answer()
        except BatonError as error:
            raise _failure(printable(error.summary)) from None


def _verified(token: str, keys: bytes, issuer: str, client_id: str) -> dict[str, Any]:
    try:
        key = jwt.PyJWKSet.from_json(keys.decode())[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(
            token,
            key,
            ["RS256"],
            {"require": ["exp", "sub", "nonce"]},
            audience=client_id,
            issuer=issuer,
            leeway=60,
        )
    except (jwt.PyJWTError, KeyError, ValueError) as error:
        raise _failure(f"its ID token is not valid: {error}") from None


def _failure(reason: str) -> BatonError:
    return BatonError("The sign-in with ChatGPT failed", reason, chatgpt.SIGN_IN, "auth")
