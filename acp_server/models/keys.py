"""What `baton setup` stored: keys, each under the address that it is for, and a sign-in with ChatGPT."""

from pathlib import Path

import msgspec

from acp_server.config import read_optional, write_private
from acp_server.errors import BatonError

FILE = "credentials.json"
ACCOUNT_FILE = f"chatgpt/{FILE}"


class ChatGptAccount(msgspec.Struct, frozen=True):
    """Signing out empties the tokens. The rest is kept, so that the next sign-in registers nothing anew."""

    host_id: str = ""
    issuer: str = ""
    client_id: str = ""
    subject: str = ""
    email: str = ""
    base_url: str = ""  # where the access token may go
    access_token: str = ""
    refresh_token: str = ""
    expires: float = 0


def stored_account(home: Path) -> ChatGptAccount:
    try:
        return msgspec.json.decode(read_optional(home / ACCOUNT_FILE) or "{}", type=ChatGptAccount)
    except msgspec.DecodeError as error:
        advice = "remove it and run `baton setup`"
        raise BatonError(f"Cannot read {home / ACCOUNT_FILE}", str(error), advice, "auth") from error


def store_account(home: Path, account: ChatGptAccount) -> None:
    write_private(home / ACCOUNT_FILE, msgspec.json.encode(account).decode())


def stored_keys(home: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode(read_optional(home / FILE) or "{}", type=dict[str, str])
    except msgspec.DecodeError as error:
        advice = "remove it and run `baton setup`"
        raise BatonError(f"Cannot read {home / FILE}", str(error), advice, "auth") from error


def store_key(home: Path, base_url: str, key: str) -> None:
    keys = stored_keys(home) | {base_url: key}
    write_private(home / FILE, msgspec.json.format(msgspec.json.encode(keys)).decode() + "\n")


def forget_keys(home: Path) -> None:
    (home / FILE).unlink(missing_ok=True)
