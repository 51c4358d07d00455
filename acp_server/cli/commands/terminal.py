"""A coding agent whose sessions pass between editors, terminals, scripts and chat.

With no command, Baton works here in the terminal.
"""

import os
import re
import sys
from argparse import ArgumentParser, Namespace

from acp_server.cli.main import COMMANDS, dispatch, parser_for
from acp_server.errors import BatonError
from acp_server.text import well_formed


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="a first prompt, in quotes")
    add_options(parser)


def add_options(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        *("-c", "--continue"),
        dest="go_on",
        nargs="?",
        const="",
        metavar="NAME",
        help="go on with this terminal's last session, else the latest, or the one named",
    )
    which.add_argument(
        *("-r", "--resume"),
        nargs="?",
        const="",
        metavar="NAME",
        help="go on with a session: an id or its start, a title or `latest`; alone, pick one",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--in", dest="folder", metavar="DIR", help="work in DIR, and pin the session there")
    where.add_argument(
        "--no-restore-cwd", action="store_true", help="work here this once, not in the session's folder"
    )
    parser.add_argument("--model", help="the model, as NAME or PROVIDER/NAME")
    parser.add_argument("--role", help="the role of a new session")
    parser.add_argument(
        "--mode", choices=("ask", "accept-edits", "auto", "draft", "plan"), help="what needs approval"
    )


def run(args: Namespace) -> int:
    if args.prompt[:1] == ["help"] and set(args.prompt[1:]) <= COMMANDS.keys() and "--" not in sys.argv:
        parser_for(next(iter(args.prompt[1:]), None)).print_help()
        return 0
    _check(args)
    args.prompt = well_formed(" ".join(args.prompt).strip())
    import asyncio

    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        from acp_server.terminal import piped

        return asyncio.run(piped.run(args))
    from acp_server.terminal import interactive

    while True:
        try:
            return interactive.run(args)
        except interactive.SetupWanted:
            if failed := dispatch(["setup", "--home", str(args.home)]):
                return failed


def _check(args: Namespace) -> None:
    resuming = args.go_on is not None or args.resume is not None
    if args.role and resuming:
        flag = "-c" if args.resume is None else "--resume"
        advice = f"drop --role, or drop {flag} to start a new session"
        reason = "a role is chosen when a session is created"
        raise BatonError(f"Cannot combine --role and {flag}", reason, advice, "usage")
    if args.no_restore_cwd and not resuming:
        reason = "a new session starts here anyway"
        raise BatonError("--no-restore-cwd needs a session", reason, "add -c or --resume", "usage")
    # A bare word is as likely a mistyped command as a prompt, and a prompt sets the agent to work.
    if args.prompt and re.fullmatch(r"[A-Za-z][\w-]*", word := args.prompt[0], re.A) and "--" not in sys.argv:
        if word in COMMANDS:
            reason = "only the terminal does"
            raise BatonError(
                f"`baton {word}` does not take those options", reason, f"see `baton {word} --help`", "usage"
            )
        from difflib import get_close_matches

        close = get_close_matches(word.lower(), COMMANDS, n=1, cutoff=0.7)
        guess = f"did you mean `baton {close[0]}`?" if close else "see `baton --help` for the commands"
        advice = f"{guess}\nto send it as a prompt: baton -- {' '.join(args.prompt)}"
        raise BatonError(f"No command {word!r}", "nothing was sent to the model", advice, "usage")
