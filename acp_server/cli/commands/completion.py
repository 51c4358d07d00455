"""Print a shell completion script. Make the folder first, if it is not there.

bash:  baton completion bash > ~/.local/share/bash-completion/completions/baton
zsh:   baton completion zsh > ~/.zfunc/_baton      (with ~/.zfunc in your fpath)
fish:  baton completion fish > ~/.config/fish/completions/baton.fish
"""

import os
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

import argcomplete
from argcomplete.completers import BaseCompleter, DirectoriesCompleter, FilesCompleter

from acp_server.cli.commands import terminal
from acp_server.cli.main import COMMANDS, add_home_options, parser_for


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell to write it for")


def run(args: Namespace) -> int:
    print(argcomplete.shellcode(["baton"], use_defaults=False, shell=args.shell))
    return 0


def complete() -> None:
    """Answers the script, which runs `baton` at each Tab, and exits."""
    whole = ArgumentParser(prog="baton")
    add_home_options(whole)
    whole.add_argument("--version", action="store_true", help="show the version")
    terminal.add_options(whole)
    commands, typed = whole.add_subparsers(), os.environ.get("COMP_LINE", "").split()
    for name, about in COMMANDS.items():
        parents = [parser_for(name)] if name in typed else []  # loading every command would slow each Tab
        commands.add_parser(name, help=about, parents=parents, add_help=False)
    argcomplete.autocomplete(whole, always_complete_options=False, default_completer=_Paths())


class _Paths(BaseCompleter):
    """What an argument is called in the help says whether it is a path."""

    def __call__(self, *, prefix: str, action: Action, **_: Any) -> Iterable[str]:
        if action.metavar in ("FILE", "PATH"):
            return FilesCompleter()(prefix)
        return DirectoriesCompleter()(prefix) if action.metavar in ("DIR", "NAME_OR_PATH") else ()
