"""List what is running, needs an answer or is ready for review, and act on it."""

from argparse import Namespace
from collections.abc import Coroutine
from typing import Any

from acp_server.cli.main import Parser, parser_for
from acp_server.cli.manage import options
from acp_server.cli.manage.options import add_json, words

_TASK_HELP = "its id, the start or the last six characters of that, or its title"


def configure(parser: Parser) -> None:
    add = options.actions(parser)
    listing = add("list", "task_commands.list_tasks", "List the tasks")
    options.add_workspace(listing)
    add_json(listing)
    listing.add_argument("--watch", action="store_true", help="keep the list up to date until Ctrl-C")
    for name, about in (
        ("open", "Open a task's session in this terminal"),
        ("review", "Show a task's draft, hunk by hunk"),
        ("stop", "Stop a task, keeping its draft"),
        ("continue", "Have a task go on in the background"),
        ("discard", "Stop a task, reject its draft and take it off the list"),
    ):
        action = add(name, "task_commands.act", about)
        action.add_argument("task", type=words, help=_TASK_HELP)
        action.set_defaults(verb=name)


def run(args: Namespace) -> int | Coroutine[Any, Any, int]:
    if getattr(args, "verb", "") != "open":
        return options.run_action(args)
    import asyncio

    from acp_server.cli.manage.task_commands import id_of

    terminal = parser_for(None).parse_words(["--resume", asyncio.run(id_of(args))])
    terminal.home = args.home
    result: int | Coroutine[Any, Any, int] = terminal.run(terminal)
    return result
