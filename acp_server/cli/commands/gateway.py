"""Run the resident process that serves `baton chat` and connects sessions to chat apps."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from acp_server import __version__
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.cli.main import add_home_options, error_block
from acp_server.errors import BatonError
from acp_server.gateway import control
from acp_server.resident import address, workers
from acp_server.settings import TOKEN_VARIABLES
from acp_server.text import printable

NOT_RUNNING = 3  # as `systemctl status` exits


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, about: str) -> ArgumentParser:
        added: ArgumentParser = actions.add_parser(name, help=about, description=about, allow_abbrev=False)
        add_home_options(added)
        return added

    action("start", "start it in the background")
    action("stop", "stop it; waiting approvals and unsent replies are kept")
    action("status", "say how it is; exits 1 if a platform fails, 3 if it is not running").add_argument(
        "--json", action="store_true", help="print one JSON object"
    )
    action("run", "run it in the foreground, as under systemd or launchd").add_argument(
        "--worker", action="store_true", help="only run background tasks, detached, and end when idle"
    )
    action("pair", "let a chat user in by their code, or list who is paired").add_argument("code", nargs="?")
    unpair = action("unpair", "stop hearing a paired user")
    unpair.add_argument("platform", choices=list(TOKEN_VARIABLES))
    unpair.add_argument("user")


def run(args: Namespace) -> int:
    if sys.platform == "win32":
        advice = "use WSL; `baton chat` works without a gateway"
        raise BatonError("The gateway does not run on Windows", "it needs a Unix socket", advice)
    if args.action in ("start", "run"):
        refuse_the_agent("start a gateway")
    actions = {"start": _start, "stop": _stop, "status": _status, "run": _run}
    return actions.get(args.action, _pairing)(args)


def _start(args: Namespace) -> int:
    if said := control.greeting(args.home):
        return _describe(args, said, "The gateway is already running")
    try:
        return _describe(args, control.start(args.home), "Started the gateway")
    except control.StartFailed as failure:
        unknown = BatonError(
            "The gateway did not start", "it ended at once", "run `baton gateway run` to watch it"
        )
        print(str(failure).rstrip() or error_block(unknown), file=sys.stderr)
        return 1


def _stop(args: Namespace) -> int:
    print("Stopped the gateway." if control.stop(args.home) else "No gateway is running.")
    if [folder for folder in workers.folders(args.home) if control.stop(folder)]:
        print("Stopped the process for background tasks. `baton tasks` lists any that were interrupted.")
    return 0


def _status(args: Namespace) -> int:
    said = control.greeting(args.home)
    if said is None and (pid := control.running_pid(args.home)):
        reason = f"process {pid} is starting, stopping or stuck, or its socket was removed"
        raise BatonError("The gateway does not answer", reason, "look again, or stop and start it")
    pids = [pid for folder in workers.folders(args.home) if (pid := control.running_pid(folder))]
    if args.json:
        facts = said and {
            "pid": said["pid"],
            "version": said["version"],
            "socket": str(address.socket_path(args.home)),
            "platforms": said["platforms"],
        }
        listed = {"workers": [{"pid": pid} for pid in pids]} if pids else {}
        print(json.dumps({"running": bool(said), **(facts or {}), **listed}, indent=2))
        return _show_failures(said) if said else NOT_RUNNING
    if said is None:
        print("No gateway is running.")
    code = _describe(args, said, "The gateway is running") if said else NOT_RUNNING
    for pid in pids:
        print(f"A worker (pid {pid}) runs background tasks, and ends when idle. `baton tasks` lists them.")
    return code


def _describe(args: Namespace, said: address.Greeting, heading: str) -> int:
    print(printable(f"{heading} (pid {said['pid']}) at {address.socket_path(args.home)}"))
    for platform in said["platforms"]:
        print(f"  {platform['name']}: {platform['state']}")
    if said["version"] != __version__:
        print(f"It is version {said['version']}. Stop and start it to run {__version__}.")
    elif address.fingerprint(said["variables"]) != said["fingerprint"]:
        print(
            "Its model variables, keys, proxy or umask differ from this shell's, so `baton chat` here goes without it."
        )
    return _show_failures(said)


def _show_failures(said: address.Greeting) -> int:
    failed = [platform for platform in said["platforms"] if platform["state"] == "failed"]
    for platform in failed:
        _tell(BatonError(platform["summary"], platform["reason"], platform["next"]))
    return 1 if failed else 0


def _tell(news: str | BatonError) -> None:
    with suppress(OSError):  # a reader that went away must not disturb the platforms
        if isinstance(news, str):
            print(printable(news), flush=True)
        else:
            print(error_block(news), file=sys.stderr, flush=True)


def _run(args: Namespace) -> int:
    import asyncio

    from acp_server.gateway import process

    if not args.worker:
        asyncio.run(process.run(args.home, _tell))
    elif sys.platform != "win32" and os.fork() == 0:  # an editor that quits may kill all its descendants
        asyncio.run(process.run_worker(args.home))
    return 0


def _pairing(args: Namespace) -> int:
    import asyncio

    print(printable(asyncio.run(_change_pairings(args))))
    return 0


async def _change_pairings(args: Namespace) -> str:
    from acp_server.agent.engine import Engine
    from acp_server.store.gateway import pairing

    async with Engine(args.home) as engine:
        if args.action == "unpair":
            await engine.store.write(pairing.unpair, args.platform, args.user)
            return f"Unpaired {args.user} on {args.platform}."
        if args.code is None:
            rows = await engine.store.read(pairing.everyone)
            lines = [f"{row.platform:10}{'paired' if row.paired else 'waiting':9}{row.user}" for row in rows]
            return "\n".join(lines) or "Nobody is paired or waiting."
        refuse_the_agent("pair a user")
        paired = await engine.store.write(pairing.pair, args.code)
        return f"Paired {paired.user} on {paired.platform}. They can now prompt and approve as you."
