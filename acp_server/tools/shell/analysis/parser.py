"""What a shell command line would run.

A plain line is one that fits a small grammar on which every shell agrees, so nothing that is allowed
unasked rests on a parser that might differ from bash. All other lines are searched with tree-sitter.
"""

import re
from typing import NamedTuple

from acp_server.tools.shell.analysis import syntax_tree
from acp_server.tools.shell.analysis.syntax_tree import PastLimit, unquote
from acp_server.tools.shell.analysis.wrappers import SHELLS, Words, program, wrapped

MAX_LENGTH = 100_000  # characters, counting again each script or command found inside another
MAX_NESTING = 16  # substitutions, wrappers and scripts inside one another

_QUOTED = r"""'[^']*'|"(?:[^"\\$`]|\\.)*+"|\\."""
_WORD = rf"(?:[\w@%+=:,./^!-]|(?<=[\w^}}])[~#]|\{{\w*\}}|{_QUOTED})++"
_HARMLESS = r"(?:[12]?>&[12]|(?:[12&]?>>?|<)[ \t]*/dev/null)"
_SIMPLE = re.compile(
    rf"[ \t\n]*+(?P<words>{_WORD}(?:[ \t]++(?!{_HARMLESS}){_WORD})*+)(?:[ \t]++{_HARMLESS})*+[ \t]*+"
    r"(?:(?:&&|\|\|?)(?![ \t\n]*\Z)|[;\n](?:[ \t\n]*\Z)?|\Z)"
)
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Keywords, and builtins that set variables or change what later words mean.
_SYNTAX = re.compile(
    r"if|then|elif|else|fi|for|while|until|do|done|case|esac|in|select|function|coproc|time|!|%.*|.*=.*|"
    r"export|declare|typeset|local|readonly|unset|let|read|readarray|mapfile|getopts|set|shopt|alias|hash|"
    r"enable|trap|",
    re.DOTALL,
)


class Parsed(NamedTuple):
    commands: tuple[Words, ...]  # every simple command found anywhere, unquoted
    plain: bool  # only literal words, joined by && || ; | and with harmless redirections
    outer: tuple[Words, ...] = ()  # of a plain line, the commands that the shell itself starts
    mentions: Words = ()  # words outside commands: redirection targets, assigned values, loop lists
    unchecked: bool = False  # past a limit, so `commands` is not all of them


def parse(command: str) -> Parsed:
    search = _CommandSearch()
    try:
        outer = search.script(command, 0)
    except PastLimit:
        return Parsed(tuple(search.commands), plain=False, unchecked=True)
    return Parsed(tuple(search.commands), search.plain, outer if search.plain else (), tuple(search.mentions))


def _plain_commands(line: str) -> tuple[Words, ...]:
    """The line's commands if all of it fits the plain grammar; otherwise nothing."""
    commands, at = [], 0
    while at < len(line):
        found = _SIMPLE.match(line, at)
        if not found:
            return ()
        words = tuple(map(unquote, re.findall(_WORD, found["words"])))
        # `printf -v` assigns, and `test -v` evaluates an array index.
        if _SYNTAX.fullmatch(words[0]) or (
            words[0] in ("printf", "test", "[") and any(word.startswith("-v") for word in words)
        ):
            return ()
        commands.append(words)
        at = found.end()
    return () if _UNSEEN.search(line) else tuple(commands)


class _CommandSearch:
    def __init__(self) -> None:
        self.commands: list[Words] = []
        self.mentions: list[str] = []
        self.plain = True
        self._length = 0

    def _spend(self, length: int, depth: int) -> None:
        self._length += length
        if self._length > MAX_LENGTH or depth > MAX_NESTING:
            raise PastLimit

    def script(self, text: str, depth: int) -> tuple[Words, ...]:
        self._spend(len(text), depth)
        first, fed = len(self.commands), list[str]()
        outer = _plain_commands(text)
        for words in outer:
            self._command(words, depth)
        if not outer:
            self.plain = False
            fed = self._tree(text, depth)
        found = self.commands[first:]
        if any(program(words) in SHELLS and set(words[1:]) <= {"-", "-s", "-e", "-x"} for words in found):
            for script in fed + [
                words[-1] for words in found if words[0] in ("echo", "printf") and words[1:]
            ]:
                self.script(script, depth + 1)
        return outer

    def _command(self, words: Words, depth: int) -> None:
        self.commands.append(words)
        for inner in wrapped(words):
            if isinstance(inner, str):
                self.script(inner, depth + 1)
            elif inner:
                self._spend(sum(map(len, inner)), depth + 1)
                self._command(inner, depth + 1)

    def _tree(self, text: str, depth: int) -> list[str]:
        """Gives the here-documents and here-strings, which are scripts if a shell reads them."""
        fed: list[str] = []
        for kind, words, level in syntax_tree.search(text):
            self._spend(sum(map(len, words)) if level else 0, depth + level)
            if kind == "command" and words:
                self._command(words, depth + level)
            elif kind == "script":
                for script in words:
                    self.script(script, depth + level + 1)
            else:
                (fed if kind == "input" else self.mentions).extend(words)
        return fed
