"""Choosing a model, from flags, the environment and the settings. Only logging out uses the network."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from acp_server.config import load_settings
from acp_server.errors import BatonError
from acp_server.events import Origin
from acp_server.messages import ModelRef, Value
from acp_server.models.catalog import BUILT_IN, DEFAULT_WINDOW, LOCAL_SERVERS, LOCAL_WINDOW
from acp_server.models.endpoints import (
    chosen_provider,
    configured_address,
    current_address,
    find_endpoint,
    known,
    lacks_key,
    section,
    variable,
)
from acp_server.models.keys import forget_keys
from acp_server.models.listings import Listing, brought_up_to_date, is_served, newest_like, saved_listing
from acp_server.models.prices import window_in_table
from acp_server.settings import Settings

LONGEST_MENU = 30  # a provider with more models than this lists many that cannot chat


class AuthStatus(Value, frozen=True):
    state: Literal["authenticated", "unauthenticated", "not_required"]
    label: str


def default_model(home: Path, settings: Settings, flag: str | None = None) -> ModelRef:
    """The model of a new session."""
    provider = chosen_provider(settings) or _provider_by_key(home, settings)
    if flag:
        return _named(home, settings, flag, provider)
    name = variable("BATON_MODEL")
    if name and variable("BATON_PROVIDER"):
        return _reference(home, settings, provider, name)
    if name:
        return _named(home, settings, name, provider)
    if settings.model.name and not settings.model.provider and not variable("BATON_PROVIDER"):
        return _named(home, settings, settings.model.name, provider)
    if not provider:
        reason = "neither BATON_PROVIDER, config.toml nor a provider's key variable names one"
        raise BatonError("No model is set up", reason, "run `baton setup`", "auth")
    return _reference(home, settings, provider, "")


def find_model(home: Path, settings: Settings, name: str, current: ModelRef | None) -> ModelRef:
    """The model that a user means by `provider/name`, or by a bare name on the current provider."""
    if current is None:
        return default_model(home, settings, name)
    if name == str(current):
        return current
    found = _named(home, settings, name, current.provider, "/" in current.name)
    if found.provider == current.provider:
        return ModelRef(current.provider, found.name, current.base_url)
    return found


def model_choices(home: Path, settings: Settings, current: ModelRef | None) -> list[ModelRef]:
    """The models to offer in a picker, the current one first."""
    choices = [current] if current else []
    with suppress(BatonError):
        choices.append(default_model(home, settings))
    for provider in BUILT_IN | settings.providers:
        # `openai` and `responses` serve the same models, so `openai` is listed only if the user set it up.
        unasked = provider == "openai" and provider not in (chosen_provider(settings), *settings.providers)
        with suppress(BatonError):
            if not unasked and _is_set_up(home, settings, provider):
                staying = current and current.provider == provider and current.base_url
                address = staying or current_address(settings, provider)
                names = _for_picker(settings, provider, address, saved_listing(home, provider, address))
                choices += [ModelRef(provider, name, address) for name in names]
    unique: dict[str, ModelRef] = {}
    for choice in choices:
        unique.setdefault(str(choice), choice)
    return list(unique.values())


def _for_picker(settings: Settings, provider: str, address: str, listing: Listing) -> list[str]:
    names = offered_models(settings, provider, address, listing)
    if section(settings, provider).models:
        return list(names)
    served = (name for name in names if is_served(name, listing))
    return [*served, *(listing if len(listing) <= LONGEST_MENU else ())]


def may_prompt(origin: Origin | None, model: ModelRef | None) -> bool:
    """Whether a request from there may use the model.

    OpenAI's terms keep a ChatGPT plan to its owner, and anyone may write in a chat app.
    """
    return not (model and model.provider == "chatgpt" and origin == "chat")


def require_owner(origin: Origin | None, model: ModelRef | None) -> None:
    if not may_prompt(origin, model):
        reason = "OpenAI's terms allow no requests for other people"
        raise BatonError(
            "A ChatGPT plan cannot be used from a chat app", reason, "choose another model with /model"
        )


def auxiliary_model(home: Path, settings: Settings, main: ModelRef) -> ModelRef:
    """The model for titles. Only the user's own setting takes it to another provider."""
    if settings.model.auxiliary:
        return find_model(home, settings, settings.model.auxiliary, main)
    vendor = known(settings, main.provider)
    if vendor.small and main.base_url == vendor.base_url:
        listing = saved_listing(home, main.provider, main.base_url)
        small = newest_like(vendor.small, listing) if listing else vendor.small
        return ModelRef(main.provider, small or main.name, main.base_url)
    return main


def auth_status(home: Path, settings: Settings) -> AuthStatus:
    try:
        model = default_model(home, settings)
        endpoint = find_endpoint(home, settings, model)
    except BatonError as error:
        return AuthStatus("unauthenticated", error.summary)
    if endpoint.credentials:
        return AuthStatus("authenticated", f"{model}, with {endpoint.credentials}")
    if lacks_key(settings, endpoint):
        return AuthStatus("unauthenticated", f"{model} has no key")
    return AuthStatus("not_required", str(model))


async def logout(home: Path) -> None:
    from acp_server.models.credentials import chatgpt

    forget_keys(home)
    settings = Settings()
    with suppress(BatonError):  # a broken setting must not keep anyone signed in
        settings = load_settings(home)
    await chatgpt.sign_out(home, settings.network)


def secret_variables(settings: Settings) -> frozenset[str]:
    """The environment variables that may hold a provider's key."""
    usual = (name for provider in BUILT_IN.values() for name in provider.key_variables)
    own = (provider.api_key_env for provider in settings.providers.values() if provider.api_key_env)
    return frozenset(("BATON_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", *usual, *own))


def context_window(home: Path, settings: Settings, model: ModelRef) -> int:
    """By the settings, the provider's list or the table. Loading the table is slow; `assumed_window` is not."""
    return (
        section(settings, model.provider).context_window
        or saved_listing(home, model.provider, model.base_url).get(model.name)
        or window_in_table(model)
        or assumed_window(settings, model)
    )


def assumed_window(settings: Settings, model: ModelRef) -> int:
    is_local = model.provider in ("local", *LOCAL_SERVERS)
    return section(settings, model.provider).context_window or (LOCAL_WINDOW if is_local else DEFAULT_WINDOW)


def _named(home: Path, settings: Settings, name: str, provider: str, slashes: bool = False) -> ModelRef:
    name = name.strip()
    prefix, slash, rest = name.partition("/")
    if slash and (prefix in BUILT_IN or prefix in settings.providers):
        # On OpenRouter and its like, `anthropic/...` is a model's name, unless Anthropic is set up too.
        nested = slashes or provider in ("openrouter", "lmstudio", "groq")
        if prefix == provider or not nested or _is_set_up(home, settings, prefix):
            return _reference(home, settings, prefix, rest)
    if not provider:
        advice = f"run `baton setup`, or name it as PROVIDER/{name}"
        raise BatonError(f"No provider is set up for the model {name!r}", next=advice, kind="auth")
    return _reference(home, settings, provider, name)


def _reference(home: Path, settings: Settings, provider: str, name: str) -> ModelRef:
    address = current_address(settings, provider)
    if not name:
        listing = {} if _chosen_name(settings, provider) else saved_listing(home, provider, address)
        name = next(iter(offered_models(settings, provider, address, listing)), "")
    if not name:
        advice = "run `baton setup`, or set BATON_MODEL"
        raise BatonError(f"No model is chosen for {provider} at {address}", next=advice, kind="auth")
    return ModelRef(provider, name, address)


def offered_models(settings: Settings, provider: str, address: str, listing: Listing) -> tuple[str, ...]:
    """The user's own choices as they are, and then the newest of the vendor's usual families."""
    name = _chosen_name(settings, provider)
    chosen: tuple[str, ...] = (name,) if name else ()
    own, vendor = section(settings, provider).models, known(settings, provider)
    # A gateway to Anthropic serves the usual models; a server that only speaks OpenAI's dialect may not.
    usual = provider == "anthropic" or address == vendor.base_url or bool(vendor.login)
    if vendor.dialect == "local":  # its default is of no use until it is downloaded
        usual = not chosen
    if own or not usual:
        return chosen + own
    return chosen + (brought_up_to_date(vendor.models, listing) or vendor.models)


def _chosen_name(settings: Settings, provider: str) -> str:
    if settings.model.provider == provider and settings.model.name:
        return settings.model.name
    # Gateways to Anthropic tell their users to set both.
    return variable("ANTHROPIC_MODEL") if provider == "anthropic" and variable("ANTHROPIC_BASE_URL") else ""


def _is_set_up(home: Path, settings: Settings, provider: str) -> bool:
    if provider == chosen_provider(settings) or provider in settings.providers:
        return not lacks_key(settings, find_endpoint(home, settings, ModelRef(provider, "")))
    return _has_key(home, settings, provider)


def _has_key(home: Path, settings: Settings, provider: str) -> bool:
    """Whether the provider has a key.

    Cloud credentials do not count, as many people have them and use no model there.
    """
    if not configured_address(settings, provider):
        return False
    endpoint = find_endpoint(home, settings, ModelRef(provider, ""))
    return bool(endpoint.key) or endpoint.login in ("command", "chatgpt")


def _provider_by_key(home: Path, settings: Settings) -> str:
    for name, provider in BUILT_IN.items():
        # Servers that OPENAI_BASE_URL points to seldom speak Responses.
        if name == "responses" and variable(provider.url_variable):
            continue
        if provider.key_variables and _has_key(home, settings, name):
            return name
    return ""
