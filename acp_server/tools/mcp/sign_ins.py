"""The OAuth tokens of MCP servers, kept in the home by each server's address."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from acp_server.config import MCP_SIGN_INS, read_optional, write_private
from acp_server.errors import BatonError


class SignIn(msgspec.Struct):
    """A server's OAuth client and tokens, both in the SDK's own form."""

    client: dict[str, Any]
    tokens: dict[str, Any]

    @property
    def secrets(self) -> list[str]:
        values = (*map(self.tokens.get, ("access_token", "refresh_token")), self.client.get("client_secret"))
        return [value for value in values if isinstance(value, str)]


class SignInKeeper(NamedTuple):
    home: Path
    masked: list[str]  # the process's own list; a token that is renewed during a turn is masked from then on

    def keep(self, url: str, sign_in: SignIn) -> None:
        self.masked.extend(sign_in.secrets)
        store(self.home, url, sign_in)


def stored(home: Path) -> dict[str, SignIn]:
    try:
        return msgspec.json.decode(read_optional(home / MCP_SIGN_INS) or "{}", type=dict[str, SignIn])
    except msgspec.DecodeError as error:
        raise BatonError(
            f"Cannot read {home / MCP_SIGN_INS}", str(error), "remove it and sign in again"
        ) from None


def store(home: Path, url: str, sign_in: SignIn | None) -> None:
    kept = {address: one for address, one in (stored(home) | {url: sign_in}).items() if one}
    write_private(home / MCP_SIGN_INS, msgspec.json.encode(kept).decode())


def secrets(home: Path) -> list[str]:
    return [value for one in stored(home).values() for value in one.secrets]
