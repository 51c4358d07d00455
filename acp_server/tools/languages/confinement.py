"""A language server can run a project's code, so it runs in the sandbox, or else with the user's permission."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from acp_server.plans import Grant, Use
from acp_server.tools.languages.table import KnownServer
from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.tools.tool import Need
from acp_server.workspace.draft.namespace import Namespace
from acp_server.workspace.programs import without_credentials


class Allowed(set[tuple[str, Grant]]):
    """The servers that may run without a sandbox while this process lives, by root."""

    async def close(self) -> None:
        self.clear()


def grant_for(known: KnownServer) -> Grant:
    return Grant("lookup", f"language server {shlex.join(known.command)}")


def need_to_run(known: KnownServer) -> Need:
    command = shlex.join(known.command)
    summary = f"{command}\n(there is no sandbox here, and a language server can run this project's code)"
    title = f"Start the language server {known.name}"
    return Need("access", title, summary, (Use("lookup", command),), "medium", grants=(grant_for(known),))


def command_line(
    known: KnownServer, root: str, home: Path, scratch: Path, guarded: GuardedFiles, view: Namespace | None
) -> list[str]:
    """The command that starts a server.

    In the sandbox it reads the root, secrets aside, and writes only in `scratch`. This blocks, so call it in a
    thread.
    """
    if not launch.available():
        return list(known.command)
    sandbox = launch.Sandbox(guarded, (), [root], home, scratch, home / "languages", launch.Sharing(view))
    # The sandbox gives its commands no input, so the server's goes in by another descriptor.
    confined = sandbox.wrap(["/bin/sh", "-c", 'exec "$@" <&7 7<&-', "sh", *known.command], root)
    return ["/bin/sh", "-c", 'exec "$@" 7<&0', "sh", *confined]


def environment_for(known: KnownServer, inherited: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """A server's environment. It keeps build output out of the project, where nothing may change without approval."""
    own = {"CARGO_TARGET_DIR": str(scratch / "target"), "XDG_CACHE_HOME": str(scratch / "cache")}
    return without_credentials(inherited) | own | known.environment
