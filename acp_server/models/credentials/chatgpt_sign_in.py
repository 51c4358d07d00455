"""Signing in with ChatGPT in a browser. Each user registers a client of their own, so Baton has no client id."""

import asyncio
import base64
import hashlib
import secrets
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.models.credentials import chatgpt
from acp_server.models.keys import ChatGptAccount, store_account, stored_account
from acp_server.settings import NetworkSettings
from acp_server.text import printable

ISSUER = "https://auth.openai.com"
USAGE_PAGE = "https://chatgpt.com/settings/usage"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
WAIT_SECONDS = 600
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
    if "code" not in answer:
        raise _failure(printable(answer.get("error_description") or answer.get("error", "no code came back")))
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
    state = secrets.token_urlsafe()
    answers = asyncio.Queue[dict[str, str]]()

    async def visit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(
            OSError, ValueError, IndexError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError
        ):
            address = urlsplit((await reader.readuntil(b"\r\n\r\n")).decode().split()[1])
            answer = dict(parse_qsl(address.query))
            if address.path == _CALLBACK and answer.get("state") == state:
                writer.write(
                    b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\nYou can go back to Baton now."
                )
                answers.put_nowait(answer)
            else:
                writer.write(b"HTTP/1.0 404 Not Found\r\n\r\n")
        writer.close()

    listener = await asyncio.start_server(visit, "127.0.0.1", 0)
    try:
        redirect = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}{_CALLBACK}"
        show(f"{page}?{urlencode(query | {'state': state, 'redirect_uri': redirect})}")
        return redirect, await asyncio.wait_for(answers.get(), WAIT_SECONDS)
    except TimeoutError:
        raise _failure(f"the browser did not come back within {WAIT_SECONDS // 60} minutes") from None
    finally:
        listener.close()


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
