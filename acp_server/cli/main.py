"""The entry point: choose the subcommand, load only that, and show any failure in the standard shape."""

import argparse
import gc
import os
import sys
from collections.abc import Collection, Coroutine, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from acp_server import __version__
from acp_server.errors import BatonError, explained

COMMANDS = {
    "acp": "Serve an editor over the Agent Client Protocol",
    "lsp": "Show waiting approvals as code actions, and serve the editor panels",
    "chat": "Run one prompt and print the reply",
    "sessions": "List, search, export and manage sessions",
    "tasks": "List what is running, needs an answer or is ready for review",
    "approvals": "List, show and answer waiting approvals",
    "grants": 'List and revoke "always" grants',
    "audit": "Show what was proposed, who decided and what came of it",
    "roles": "List and show roles",
    "gateway": "Run the resident process for scripts and chat apps",
    "setup": "Choose a model",
    "doctor": "Say what is wrong and what to do",
    "install": "Install an editor plugin",
    "completion": "Print a shell completion script",
    "demo": "Watch Baton fix a failing test in a scratch project",
}
# These may come before the subcommand.
_LEADING_OPTIONS = ("--home", "--profile", "--role", "--model", "--mode")


class Parser(argparse.ArgumentParser):
    implied = ""  # the subcommand that is meant when only options are given
    subcommands: Collection[str] = ()

    def parse_words(self, words: Sequence[str]) -> argparse.Namespace:
        named = not {*self.subcommands, "-h", "--help"}.isdisjoint(words)
        implied = self.implied and not named and (not words or words[0].startswith("-"))
        return self.parse_args([self.implied, *words] if implied else words)

    def error(self, message: str) -> NoReturn:
        raise BatonError(
            f"Cannot understand that `{self.prog}` command", message, f"see `{self.prog} --help`", "usage"
        )


def add_home_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose the home. Every parser needs them, also those of nested subcommands."""
    unset = argparse.SUPPRESS
    parser.add_argument(
        "--home", metavar="PATH", default=unset, help="Baton's home (default: $BATON_HOME or ~/.baton)"
    )
    parser.add_argument("--profile", metavar="NAME", default=unset, help="a separate home beneath that one")


def parser_for(name: str | None) -> Parser:
    """None is `baton` alone, the interactive terminal."""
    module = import_module(f"acp_server.cli.commands.{name or 'terminal'}")
    listing = "commands:\n" + "".join(f"  {command:12}{about}\n" for command, about in COMMANDS.items())
    parser = Parser(
        prog=f"baton {name}" if name else "baton",
        description=module.__doc__,
        epilog=None if name else listing,
        # Given no width, argparse loads shutil to measure the terminal, even with no help to print.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=80),
        allow_abbrev=False,
    )
    add_home_options(parser)
    if name is None:
        parser.add_argument("--version", action="version", version=f"baton {__version__}")
    parser.set_defaults(run=module.run)
    module.configure(parser)
    return parser


def dispatch(words: Sequence[str]) -> int:
    from acp_server.cli.logs import start_logging
    from acp_server.home import find_home

    at = 0
    while at < len(words) and words[at].partition("=")[0] in _LEADING_OPTIONS:
        at += 1 if "=" in words[at] else 2
    name = words[at] if at < len(words) and words[at] in COMMANDS else None
    args = parser_for(name).parse_words([*words[:at], *words[at + 1 :]] if name else words)
    args.home = find_home(getattr(args, "home", None), getattr(args, "profile", None))
    start_logging(args.home)
    result: int | Coroutine[Any, Any, int] = args.run(args)
    if isinstance(result, int):
        return result
    import asyncio

    return asyncio.run(result)


def error_block(error: BatonError, sign: str = "✗") -> str:
    from acp_server.text import printable

    parts = [f"{sign} {error.summary}"]
    for heading, text in (
        ("Reason", error.reason or "no more is known"),
        ("Next", error.next or "run `baton doctor`"),
    ):
        parts.append("\n  ".join([f"{heading}:", *text.splitlines()]))
    return printable("\n\n".join(parts))


def acp() -> int:
    """`baton-acp`. It has the package's name, so that `uvx baton-acp` serves an editor."""
    sys.argv.insert(1, "acp")
    return main()


def main() -> int:
    # Start-up makes many objects and almost no garbage, so collecting rarely saves time and costs no memory.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # as Git Bash expects too
    try:
        if "_ARGCOMPLETE" in os.environ:  # set by the script that `baton completion` prints
            import_module("acp_server.cli.commands.completion").complete()
        code = dispatch(sys.argv[1:])
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it exits
        return 141
    except Exception as error:
        problem = explained(error)
        print(error_block(problem), file=sys.stderr)
        return 2 if problem.kind == "usage" else 1
