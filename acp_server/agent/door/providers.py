"""What front ends may know of model providers: signing in and out, and the variables that choose one."""

from contextlib import suppress

from acp_server.agent.engine import Engine
from acp_server.errors import BatonError
from acp_server.models.catalog import ACCOUNT_VARIABLES, BUILT_IN, LOCAL_SERVERS, Provider
from acp_server.models.endpoints import origin
from acp_server.models.providers import auth_status, default_model, logout, secret_variables

__all__ = ["auth_status", "logout", "origin"]


def simple_to_set_up() -> dict[str, Provider]:
    """The providers that need no more than a key or an address."""
    return {name: one for name, one in BUILT_IN.items() if one.keys_page or name in LOCAL_SERVERS}


def variables(engine: Engine) -> set[str]:
    """The environment variables that hold providers' addresses and keys."""
    names = {
        provider.url_variable for provider in BUILT_IN.values() if provider.url_variable
    } | ACCOUNT_VARIABLES
    with suppress(BatonError):  # the first request reports a bad setting
        names |= secret_variables(engine.settings())
    return names


def warm_up(engine: Engine) -> None:
    """Load what a turn needs, so that a server's first one need not wait for it."""
    from acp_server.agent.turn import runner  # noqa: F401

    with suppress(BatonError):  # the first prompt reports it
        engine.models.warm_up(engine.settings(), default_model(engine.home, engine.settings()))


def is_backing_off(engine: Engine, session_id: str) -> bool:
    """Whether the session waits to try a failed request again."""
    return session_id in engine.models.backing_off
