"""Subcommands and options that several managing commands have, and finding what they name."""

import argparse
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from importlib import import_module

from acp_server.cli.main import Parser, add_home_options
from acp_server.errors import BatonError
from acp_server.events import SOURCES
from acp_server.store import sessions, stats
from acp_server.store.database import Store
from acp_server.store.sessions import SessionRow
from acp_server.workspace.roots import workspace_of

AddAction = Callable[[str, str, str], argparse.ArgumentParser]
SESSION_HELP = "an id, the start of one, a title, or `latest`"
# Not "m": whoever prunes what is older than 6m means months, and would lose all but the last six minutes.
_UNITS = {"min": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400}


def actions(parser: Parser) -> AddAction:
    """Returns `add(name, "module.function", about)`. With no action named, `list` runs."""
    group = parser.add_subparsers(title="commands", metavar="COMMAND")
    parser.implied, parser.subcommands = "list", group.choices

    def add(name: str, function: str, about: str) -> argparse.ArgumentParser:
        action = group.add_parser(name, help=about, description=about, allow_abbrev=False)
        action.set_defaults(action=function)
        add_home_options(action)
        return action

    return add


async def run_action(args: argparse.Namespace) -> int:
    """Loads only the module of the action that was chosen."""
    module, _, name = args.action.partition(".")
    action: Callable[[argparse.Namespace, Store], Awaitable[int | None]]
    action = getattr(import_module(f"acp_server.cli.manage.{module}"), name)
    store = Store(args.home)
    try:
        return await action(args, store) or 0
    finally:
        await store.close()


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=count, default=20, metavar="N", help="how many to show (default: 20)")


def add_workspace(parser: argparse.ArgumentParser) -> None:
    about = "only this workspace: a path, or its folder's name"
    parser.add_argument("--workspace", type=words, metavar="NAME_OR_PATH", help=about)


def add_filters(parser: argparse.ArgumentParser) -> None:
    about = "only this source, such as cli, acp or telegram; may be repeated"
    parser.add_argument("--source", action="append", type=str.lower, choices=SOURCES, metavar="S", help=about)
    add_workspace(parser)


def words(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise argparse.ArgumentTypeError("it is not valid UTF-8")
    return text


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


def moment(text: str) -> float:
    """Parse a time given as an age or a date."""
    if span := re.fullmatch("([0-9]{1,6})(min|[hdw]?)", text.lower()):
        return time.time() - int(span[1]) * _UNITS[span[2]]
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).timestamp()
    raise argparse.ArgumentTypeError(
        f"{text!r} is neither an age (90, 45min, 12h, 30d, 2w) nor a date (2026-01-31)"
    )


async def find_session(store: Store, name: str) -> SessionRow:
    return await store.read(sessions.find, name, workspace_of(".") if name == "latest" else None)


async def find_workspace(store: Store, name: str | None) -> str | None:
    if name is None:
        return None
    path = os.path.expanduser(name)
    if os.path.basename(path) != name or name in (".", ".."):
        return workspace_of(path) if os.path.isdir(path) else os.path.realpath(path)
    known = await store.read(stats.workspaces)
    found = [w for w in known if os.path.basename(w) == name]
    found = found or [w for w in known if os.path.basename(w).casefold() == name.casefold()]
    if len(found) > 1:
        reason = "\n".join(["it could be:", *found])
        raise BatonError(f"{name!r} names several workspaces", reason, "give its path", "usage")
    if not found and not os.path.isdir(name):
        reason = "no session's folder has that name"
        raise BatonError(f"No workspace {name!r}", reason, "give its path, or `.` for this one", "not_found")
    return found[0] if found else workspace_of(name)
