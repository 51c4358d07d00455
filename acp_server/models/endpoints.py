"""Where a model's requests go, and which key may go with them."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.catalog import BUILT_IN, Login, Provider
from acp_server.models.clouds import CLOUDS, NEEDS, cloud_address, routed
from acp_server.models.keys import stored_account, stored_keys
from acp_server.settings import Dialect, ProviderSettings, Settings

_UNCHANGED = ProviderSettings()
_ROUTES = ("/chat/completions", "/responses", "/messages")
_WORKSPACE = "anthropic-workspace-id"
_BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_LOGINS = {
    "command": "the key from `api_key_command`",
    "chatgpt": "your ChatGPT sign-in",
    "bedrock": "your AWS credentials",
    "vertex": "your Google credentials",
    "azure": "your Azure credentials",
}


class Endpoint(Struct, frozen=True):
    provider: str
    dialect: Dialect
    base_url: str
    key: str = ""
    key_source: str = ""  # in words, for errors
    headers: dict[str, str] = field(default_factory=dict)
    login: Login = ""  # where the key must be fetched from, before it can be sent
    key_header: str = ""  # where it is not the dialect's own
    route: str = ""  # likewise
    address: str = ""  # the provider's; a cloud's `base_url` is made from it and the model's name
    sign: Callable[[str, bytes | None], dict[str, str]] | None = None

    @property
    def credentials(self) -> str:
        """A description of the credentials that its requests carry; empty if there are none."""
        return self.key_source if self.login else self.key and f"the key from {self.key_source}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    def __repr__(self) -> str:  # keeps the key out of logs
        return f"Endpoint({self.provider}, {self.base_url})"


def variable(name: str) -> str:
    return os.environ.get(name, "").strip() if name else ""


def section(settings: Settings, provider: str) -> ProviderSettings:
    return settings.providers.get(provider, _UNCHANGED)


def known(settings: Settings, provider: str) -> Provider:
    if provider in BUILT_IN:
        return BUILT_IN[provider]
    if provider in settings.providers:
        return Provider(provider)
    names = ", ".join(BUILT_IN | settings.providers)
    advice = f"use one of {names}, or add [providers.{provider}] to config.toml"
    raise BatonError(f"There is no provider {provider!r}", next=advice, kind="usage")


def has_model_list(settings: Settings, provider: str) -> bool:
    """Whether it is a hosted service that lists the models which it serves."""
    return bool(known(settings, provider).keys_page) or provider in ("chatgpt", "bedrock")


def dialect_of(settings: Settings, provider: str) -> Dialect:
    return section(settings, provider).dialect or known(settings, provider).dialect


def chosen_provider(settings: Settings) -> str:
    """The provider that `BATON_BASE_URL` and `BATON_API_KEY` belong to, if any."""
    by_address = "openai" if variable("BATON_BASE_URL") else ""
    return variable("BATON_PROVIDER") or settings.model.provider or by_address


def current_address(settings: Settings, provider: str, overrides: bool = True) -> str:
    """Where a new session on this provider would go."""
    dialect = dialect_of(settings, provider)
    if dialect == "local":
        return ""
    given = variable("BATON_BASE_URL") if overrides and provider == chosen_provider(settings) else ""
    if address := given or configured_address(settings, provider):
        return tidy_address(address, dialect)
    advice = NEEDS.get(provider, f"set `providers.{provider}.base_url`")
    raise BatonError(f"Provider {provider!r} has no address", next=advice)


@lru_cache
def tidy_address(address: str, dialect: Dialect) -> str:
    """A base URL from what people paste: a bare server, or the address of one of its routes."""
    parts = urlsplit(address.strip()) if origin(address) else None
    if parts is None or parts.username is not None:
        reason = "it must be an http:// or https:// URL, with no user name or password"
        advice = "correct BATON_BASE_URL or the provider's `base_url`, as in http://127.0.0.1:8080/v1"
        raise BatonError(f"Bad model address {address.rpartition('@')[2]!r}", reason, advice, "usage")
    path = given = parts.path.rstrip("/")
    for route in _ROUTES:
        path = path.removesuffix(route)
    # Anthropic's own tools take addresses without the version.
    if path == given and (not path or (dialect == "anthropic" and not path.endswith("/v1"))):
        path += "/v1"
    return parts._replace(path=path, fragment="").geturl()


def find_endpoint(home: Path, settings: Settings, model: ModelRef, overrides: bool = True) -> Endpoint:
    """The address and key for a model. Without `overrides`, the BATON_ variables are ignored."""
    provider, dialect = model.provider, dialect_of(settings, model.provider)
    if dialect == "local":
        return Endpoint(provider, dialect, "")
    address = current_address(settings, provider, overrides)
    if model.base_url and model.base_url != address and not _same_machine(model.base_url, address):
        address = model.base_url
    own, vendor, server, route = section(settings, provider), known(settings, provider), origin(address), ""
    keys = _keys(home, settings, provider, overrides)
    key, source = next(
        ((key, source) for url, key, source in keys if key and origin(url) == server), ("", "")
    )
    login: Login = ""
    is_configured = origin(configured_address(settings, provider)) == server
    if provider == "chatgpt":  # an API key for the same host must not be billed in its place
        account, key, source = stored_account(home), "", ""
        is_signed_in = account.access_token or account.refresh_token
        login = "chatgpt" if is_signed_in and origin(account.base_url) == server else ""
    elif own.api_key_command and is_configured and source not in ("BATON_API_KEY", own.api_key_env or None):
        key, login = "", "command"
    elif not key and is_configured:
        login = vendor.login
    base_url = address
    if provider in CLOUDS or dialect == "converse":
        dialect, base_url, route = routed(provider, address, model.name, own.dialect)
    # Headers often hold keys too.
    headers = _anthropic_headers(source, server) if provider == "anthropic" else {}
    if is_configured:
        headers |= ({_WORKSPACE: own.workspace_id} if own.workspace_id else {}) | own.headers
    key_header = _key_header(provider, dialect, source, login)
    return Endpoint(
        provider,
        dialect,
        base_url,
        key,
        _LOGINS.get(login, source),
        headers,
        login,
        key_header,
        route,
        address,
    )


def other_route(endpoint: Endpoint, complaint: str) -> Endpoint | None:
    """Where to ask for a model that, by the provider's complaint, is served under another of its APIs."""
    wrong_route = "supported on this route" in complaint or "does not support the '/" in complaint
    if endpoint.provider == "bedrock" and wrong_route and endpoint.dialect in ("openai", "responses"):
        other: Dialect = "responses" if endpoint.dialect == "openai" else "openai"
        dialect, base_url, _ = routed("bedrock", endpoint.address, "", other)
        return replace(endpoint, dialect=dialect, base_url=base_url)
    # OpenAI's newer models take tools only on its Responses API.
    only_responses = endpoint.dialect == "openai" and "v1/responses" in complaint
    return replace(endpoint, dialect="responses") if only_responses else None


def with_key(endpoint: Endpoint, key: str, source: str) -> Endpoint:
    """The endpoint as it will be once `key` is stored for it."""
    header = _key_header(endpoint.provider, endpoint.dialect, source, "")
    return replace(endpoint, key=key, key_source=source, login="", key_header=header)


def _key_header(provider: str, dialect: Dialect, key_source: str, login: Login) -> str:
    if key_source == _BEARER_VARIABLE or provider in ("bedrock", "vertex") or login == "azure":
        return "authorization"
    return "api-key" if provider == "azure" and dialect != "anthropic" else ""


def _anthropic_headers(key_source: str, server: tuple[str, str, int] | None) -> dict[str, str]:
    """What Anthropic's own tools take from the environment, for the address that they would use."""
    if origin(_vendor_address("anthropic", BUILT_IN["anthropic"], _UNCHANGED)) != server:
        return {}
    lines = (line.partition(":") for line in variable("ANTHROPIC_CUSTOM_HEADERS").splitlines())
    headers = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    if key_source == "ANTHROPIC_API_KEY" and (token := variable(_BEARER_VARIABLE)):
        headers.setdefault("authorization", f"Bearer {token}")
    if workspace := variable("ANTHROPIC_WORKSPACE_ID"):
        headers.setdefault(_WORKSPACE, workspace)
    return headers


def lacks_key(settings: Settings, endpoint: Endpoint) -> bool:
    """Whether a key is known to be needed, and there is none."""
    if endpoint.key or endpoint.login or endpoint.headers.keys() - {_WORKSPACE}:
        return False
    return endpoint.provider == "chatgpt" or bool(_key_variable(settings, endpoint))


def require_key(settings: Settings, endpoint: Endpoint) -> None:
    if lacks_key(settings, endpoint):
        if endpoint.provider == "chatgpt":
            advice = "run `baton setup --provider chatgpt`"
            raise BatonError("You are not signed in with ChatGPT", "", advice, "auth")
        advice = f"run `baton setup`, or set {_key_variable(settings, endpoint)}"
        raise BatonError(f"There is no key for {endpoint.provider} at {endpoint.host}", "", advice, "auth")


def _key_variable(settings: Settings, endpoint: Endpoint) -> str:
    vendor, own = known(settings, endpoint.provider), section(settings, endpoint.provider).api_key_env
    if own and origin(endpoint.base_url) == origin(configured_address(settings, endpoint.provider)):
        return own
    return vendor.key_variables[0] if vendor.key_variables and endpoint.base_url == vendor.base_url else ""


def _keys(home: Path, settings: Settings, provider: str, overrides: bool) -> Iterator[tuple[str, str, str]]:
    """Each key in order of precedence: the address that it is for, the key, and where it came from."""
    if overrides and provider == chosen_provider(settings):
        yield current_address(settings, provider), variable("BATON_API_KEY"), "BATON_API_KEY"
    if name := section(settings, provider).api_key_env:
        yield configured_address(settings, provider), variable(name), name
    # One host may serve several providers, each under its own path and key.
    configured = configured_address(settings, provider)
    own = configured and tidy_address(configured, dialect_of(settings, provider))
    for address, key in sorted(stored_keys(home).items(), key=lambda entry: entry[0] != own):
        yield address, key, "`baton setup`"
    vendor = known(settings, provider)
    usual = _vendor_address(provider, vendor, section(settings, provider))
    for name in vendor.key_variables:  # a cloud has no one address, so its key is for the one that is set
        yield usual if not vendor.login or variable(vendor.url_variable) else configured, variable(name), name


def configured_address(settings: Settings, provider: str) -> str:
    own = section(settings, provider)
    return own.base_url or _vendor_address(provider, known(settings, provider), own)


def _vendor_address(provider: str, vendor: Provider, own: ProviderSettings) -> str:
    return variable(vendor.url_variable) or vendor.base_url or cloud_address(provider, own)


@lru_cache
def origin(address: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(address.strip())
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    return (parts.scheme, parts.hostname, port) if parts.hostname and parts.scheme[:4] == "http" else None


def _same_machine(stored: str, current: str) -> bool:
    """Whether a session may follow this change of address.

    Port and path may change, but not the host, nor https to http.
    """
    before, now = urlsplit(stored), urlsplit(current)
    return before.hostname == now.hostname and (before.scheme, now.scheme) != ("https", "http")
