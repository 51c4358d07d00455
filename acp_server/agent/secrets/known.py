"""The secrets that Baton knows by value: its own keys, and those in the environment, the settings and `.env`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from acp_server.config import MCP_SIGN_INS, load_settings, read_optional
from acp_server.errors import BatonError
from acp_server.models.keys import stored_account, stored_keys
from acp_server.models.providers import secret_variables
from acp_server.settings import McpServer, Settings
from acp_server.workspace.secrets.masking import Secrets, is_distinctive

_ENV_FILES = (".env", ".env.local", ".envrc")
_ENDINGS = (
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "_PASS",
    "_PAT",
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
)


def known_secrets(
    home: Path, root: str = "", more: Iterable[str] = (), fetched_keys: Iterable[str] = ()
) -> Secrets:
    """Collect the known secrets.

    A broken file is skipped: it must not stop a log line or an export, and is reported elsewhere.
    """
    settings, keys, others = Settings(), list(fetched_keys), list(more)
    with suppress(BatonError):
        settings = load_settings(home, root)
    with suppress(BatonError):
        keys += stored_keys(home).values()
    with suppress(BatonError):
        account = stored_account(home)
        keys += (account.access_token, account.refresh_token)
    if (home / MCP_SIGN_INS).exists():
        from acp_server.tools.mcp import sign_ins

        with suppress(BatonError):
            keys += sign_ins.secrets(home)
    variables = secret_variables(settings) | settings.gateway.token_variables()
    keys += (os.environ.get(name, "").strip() for name in variables if name)
    for provider in settings.providers.values():
        keys += _credentials(provider.headers)
    others += credentials_of(os.environ, settings.mcp)
    for name in _ENV_FILES if root else ():
        with suppress(BatonError):
            lines = (line.partition("=") for line in read_optional(Path(root, name)).splitlines())
            others += _credentials({setting.strip(): value for setting, _, value in lines})
    return Secrets(home, _distinctive(keys), _distinctive(others))


def credentials_of(environment: Mapping[str, str], servers: Mapping[str, McpServer]) -> list[str]:
    tables = [environment, *(table for server in servers.values() for table in (server.env, server.headers))]
    return [value for table in tables for value in _credentials(table)]


def _credentials(table: Mapping[str, str]) -> Iterator[str]:
    for name in table:
        if name.upper().endswith(_ENDINGS):
            value = table[name].partition(" #")[0].strip().strip("\"'")
            yield value.removeprefix("Bearer ").removeprefix("Basic ")


def _distinctive(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(is_distinctive, dict.fromkeys(values)))
