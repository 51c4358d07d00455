"""Renewing and ending a sign-in with ChatGPT.

It follows OpenAI's flow for open-source clients: https://developers.openai.com/siwc/token-sharing-open-source
"""

import asyncio
import time
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acp_server.concurrency import uninterrupted
from acp_server.errors import BatonError
from acp_server.models.credentials.credential import Credential
from acp_server.models.keys import ChatGptAccount, store_account, stored_account
from acp_server.network import httpx_transport
from acp_server.settings import NetworkSettings
from acp_server.store.locks import Lock, try_lock
from acp_server.text import printable, shorten

RESOURCE = "https://api.openai.com/v1"
SIGN_IN = "run `baton setup --provider chatgpt`"
RENEW_SECONDS = 180  # before the token expires
_ENDED = ("invalid_grant", "invalid_refresh_token", "token_expired", "refresh_token_")

T = TypeVar("T")


class Discovery(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    revocation_endpoint: str = ""


class Tokens(Struct):
    access_token: str
    expires_in: float
    refresh_token: str = ""
    id_token: str = ""
    scope: str = ""


class SignInEnded(BatonError):
    """The code or refresh token will never work again."""


async def fetch(home: Path, network: NetworkSettings, rejected: str) -> Credential:
    account = stored_account(home)
    if _is_stale(account, rejected):
        # Each refresh token works once, so its successor must be stored even if the turn is cancelled.
        with await _lock(home):
            account = await uninterrupted(_renew(home, network, rejected))
    return Credential(account.access_token, account.expires, secrets=(account.refresh_token,))


async def sign_out(home: Path, network: NetworkSettings) -> bool:
    """Forgets the tokens. False if OpenAI did not confirm that they are revoked."""
    if not stored_account(home).refresh_token:
        return True
    with await _lock(home):
        account = stored_account(home)
        store_account(home, replace(account, access_token="", refresh_token=""))
    form = {
        "token": account.refresh_token,
        "token_type_hint": "refresh_token",
        "client_id": account.client_id,
    }
    try:
        await request(network, (await discover(network, account.issuer)).revocation_endpoint, form)
    except BatonError:
        return False
    return True


def _is_stale(account: ChatGptAccount, rejected: str) -> bool:
    return account.access_token in ("", rejected) or account.expires < time.time() + RENEW_SECONDS


async def _lock(home: Path) -> Lock:
    while not (lock := try_lock(home / "chatgpt" / "lock")):
        await asyncio.sleep(0.05)
    return lock


async def _renew(home: Path, network: NetworkSettings, rejected: str) -> ChatGptAccount:
    account = stored_account(home)
    if not account.refresh_token:
        raise BatonError("You are not signed in with ChatGPT", next=SIGN_IN, kind="auth")
    if not _is_stale(account, rejected):  # another process has just renewed it
        return account
    form = {"grant_type": "refresh_token", "refresh_token": account.refresh_token}
    try:
        tokens = await get_tokens(network, await discover(network, account.issuer), account.client_id, form)
    except SignInEnded:
        store_account(home, replace(account, access_token="", refresh_token=""))
        raise
    store_account(home, account := with_tokens(account, tokens))
    return account


def with_tokens(account: ChatGptAccount, tokens: Tokens) -> ChatGptAccount:
    return replace(
        account,
        access_token=tokens.access_token,
        refresh_token=tokens.refresh_token or account.refresh_token,
        expires=time.time() + tokens.expires_in,
    )


async def discover(network: NetworkSettings, issuer: str) -> Discovery:
    return _decoded(await request(network, f"{issuer}/.well-known/openid-configuration"), Discovery)


async def get_tokens(
    network: NetworkSettings, server: Discovery, client_id: str, form: dict[str, str]
) -> Tokens:
    form = form | {"client_id": client_id, "resource": RESOURCE}
    return _decoded(await request(network, server.token_endpoint, form), Tokens)


async def request(network: NetworkSettings, url: str, form: dict[str, str] | None = None) -> bytes:
    import httpx2

    try:
        async with httpx2.AsyncClient(transport=httpx_transport(network, url), timeout=30) as client:
            response = await client.request("POST" if form else "GET", url, data=form)
    except httpx2.HTTPError as error:
        raise BatonError(f"Cannot reach {url}", str(error) or type(error).__name__, "try again") from None
    if response.status_code == 200:
        return response.content
    if response.status_code < 500 and any(code in response.text for code in _ENDED):
        reason = "it expired or was withdrawn, or the account's plan cannot be used in other apps"
        raise SignInEnded("OpenAI does not accept the ChatGPT sign-in", reason, SIGN_IN, "auth")
    raise BatonError(f"{url} answered HTTP {response.status_code}", next="try again later")


def _decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError as error:
        raise BatonError("OpenAI's answer cannot be read", shorten(printable(str(error)), 200)) from None
