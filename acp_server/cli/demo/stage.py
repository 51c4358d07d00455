"""The demo's scratch project and home, and the model that it runs on."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import tomlkit
from msgspec.structs import replace

from acp_server.cli.demo.project import FILES
from acp_server.cli.demo.scripted import scripted_model
from acp_server.config import load_settings, read_optional, write_private
from acp_server.models.credentials import chatgpt
from acp_server.models.endpoints import find_endpoint
from acp_server.models.keys import store_account, stored_account
from acp_server.models.providers import auth_status, default_model

BATON = (sys.executable, "-m", "acp_server")


class Stage(NamedTuple):
    root: Path
    home: Path
    environment: dict[str, str]
    model: str | None  # None where the replies are scripted


@contextmanager
def set_stage(users_home: Path, *, scripted: bool) -> Iterator[Stage]:
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="baton-demo-"))).resolve()
        root, home = top / "shop", top / "home"
        root.mkdir()
        for name, text in FILES.items():
            (root / name).write_text(text)
        # Baton's own Python runs the project's test, so the demo needs no other.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        environment = dict(os.environ, BATON_HOME=str(home), PATH=path, PYTHONDONTWRITEBYTECODE="1")
        settings = None if scripted else load_settings(users_home)
        if settings is None or auth_status(users_home, settings).state == "unauthenticated":
            yield Stage(root, home, environment | stack.enter_context(scripted_model()), None)
        else:
            _copy_model_settings(users_home, home)
            yield Stage(root, home, environment, str(default_model(users_home, settings)))


async def lend_sign_in(users_home: Path, home: Path) -> None:
    """Give the scratch home a fresh ChatGPT token, if the user's model needs one.

    A refresh token works only once, so it stays in the user's home, where its successor is kept.
    """
    settings = load_settings(users_home)
    if find_endpoint(users_home, settings, default_model(users_home, settings)).login == "chatgpt":
        await chatgpt.fetch(users_home, settings.network, rejected=stored_account(users_home).access_token)
        store_account(home, replace(stored_account(users_home), refresh_token=""))


def _copy_model_settings(users_home: Path, home: Path) -> None:
    """Copy only the settings that reach the model, and none of the user's modes, servers or grants."""
    settings = tomlkit.parse(read_optional(users_home / "config.toml")).unwrap()
    kept = {name: table for name, table in settings.items() if name in ("model", "providers", "network")}
    write_private(home / "config.toml", tomlkit.dumps(kept))
    if keys := read_optional(users_home / "credentials.json"):
        write_private(home / "credentials.json", keys)
