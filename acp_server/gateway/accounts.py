"""The platforms that config.toml names, checked as far as that goes without a network."""

import logging
import os
import re
from importlib.util import find_spec

from acp_server.agent.door.core import Engine
from acp_server.agent.door.providers import origin
from acp_server.agent.door.settings import check_role
from acp_server.errors import BatonError
from acp_server.gateway.chat_session import configured_root
from acp_server.gateway.platforms import Account
from acp_server.network import proxy_for, trust
from acp_server.settings import SLACK_APP_TOKEN_VARIABLE, TOKEN_VARIABLES, PlatformSettings
from acp_server.workspace.roots import real_folder

_SDKS = {
    "telegram": ("httpx2",),
    "matrix": ("nio",),
    "slack": ("slack_sdk", "aiohttp"),
    "discord": ("discord",),
}
_SERVERS = {
    "telegram": "https://api.telegram.org",
    "slack": "https://slack.com",
    "discord": "https://discord.com",
}


def configured(engine: Engine) -> list[Account]:
    gateway = engine.settings().gateway
    return [_account(engine, name, found) for name in TOKEN_VARIABLES if (found := getattr(gateway, name))]


def _account(engine: Engine, name: str, settings: PlatformSettings) -> Account:
    for sdk in _SDKS[name]:
        if find_spec(sdk) is None:
            advice = f"run `uv tool install '.[{name}]'` in Baton's checkout"
            raise BatonError(f"Cannot connect to {name}", f"the Python package {sdk} is missing", advice)
        logging.getLogger(sdk).setLevel(logging.CRITICAL + 1)  # their messages can hold tokens
    if (settings.url or name == "matrix") and not origin(settings.url):
        advice = f"set `url` under [gateway.{name}], as in https://{name}.example.org"
        raise BatonError(f"Cannot connect to {name}", "it needs an http:// or https:// address", advice)
    if root := configured_root(engine, name):
        real_folder(root)
    if settings.role:
        check_role(engine, settings.role)
    token = _token(name, settings.token_env or TOKEN_VARIABLES[name])
    app_token = _token(name, settings.app_token_env or SLACK_APP_TOKEN_VARIABLE) if name == "slack" else ""
    network = engine.settings().network
    proxy = proxy_for(network, settings.url or _SERVERS[name]).replace("socks5h:", "socks5:", 1)
    scheme = proxy.partition(":")[0].lower()
    if scheme == "https" or (scheme == "socks5" and name in ("slack", "discord")):
        kind = "an https://" if scheme == "https" else "a SOCKS"
        advice = "give it an http:// proxy, or list the platform's host in NO_PROXY"
        raise BatonError(f"Cannot connect to {name}", f"it cannot use {kind} proxy", advice)
    return Account(name, settings.url.rstrip("/"), token, app_token, proxy or None, trust(network))


def _token(platform: str, variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable) or variable.startswith("syt_"):
        reason = "`token_env` takes the name of a variable, not the token"  # so the value is not shown
        raise BatonError(f"No token for {platform}", reason, f"correct it under [gateway.{platform}]", "auth")
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[\w:.=+/~-]+", token, re.ASCII):
        reason = f"{variable} {'has characters that no token has' if token else 'is not set'}"
        raise BatonError(f"No token for {platform}", reason, "set it where the gateway is started", "auth")
    return token
