"""ACP authentication, which for Baton means having a model set up."""

import sys
from pathlib import Path

from acp_server.acp import wire
from acp_server.acp.client import AcpClient
from acp_server.acp.connection import Json
from acp_server.agent.door import providers
from acp_server.agent.door.core import Engine
from acp_server.errors import BatonError


def method(params: wire.Initialize, home: Path) -> Json:
    if params.offers("auth", "terminal"):
        about = "Choose a hosted provider, a local server or the embedded model"
        return {
            "type": "terminal",
            "id": "setup",
            "name": "Set up a model",
            "description": about,
            "args": ["--setup"],
        }
    by_hand: Json = {
        "id": "setup",
        "name": "Set up a model",
        "description": "Run `baton setup` in a terminal, then choose this",
    }
    if not params.offers("_meta", "terminal-auth"):
        return by_hand
    # The form that came before ACP's own. -P keeps a project's files from standing in for our modules.
    arguments = ["-P", "-m", "acp_server", "setup", "--home", str(home)]
    return by_hand | {
        "_meta": {"terminal-auth": {"command": sys.executable, "args": arguments, "label": "baton setup"}}
    }


async def status(engine: Engine) -> Json:
    found = providers.auth_status(engine.home, engine.settings())
    accounts = [{"label": found.label, "active": True}] if found.state != "unauthenticated" else []
    return {"state": found.state, "accounts": accounts}


async def authenticate(engine: Engine, client: AcpClient, params: wire.Authenticate) -> Json:
    if params.method_id != "setup":
        raise wire.bad_params(f"there is no authentication method {params.method_id!r}")
    now = await status(engine)
    if now["state"] == "unauthenticated":
        raise BatonError(
            "No model is set up",
            "Baton found no provider with a key",
            "run `baton setup` in a terminal",
            "auth",
        )
    client.connection.notify("auth/status_update", now)
    return {}


async def logout(engine: Engine, client: AcpClient) -> Json:
    before = await status(engine)
    await providers.logout(engine.home)
    if (now := await status(engine)) != before:
        client.connection.notify("auth/status_update", now)
    return {}
