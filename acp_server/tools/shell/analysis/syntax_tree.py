"""Searching any command line with tree-sitter, and making up for where its grammar is not bash's."""

import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from acp_server.tools.shell.analysis.wrappers import Words

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_PIPES = 2_000  # the parser recurses on each, and some thousands overflow its stack
MAX_SECONDS = 1.0  # of processor time; recovering from many syntax errors is quadratic

_C_ESCAPE = r"""\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|[abfnrtv\\'"])"""
_BACKTICKS = r"(?s)\\.|`((?:[^`\\]|\\.)*+)`"
_COMMANDS = ("command", "declaration_command", "unset_command")
_NESTED = ("command_substitution", "process_substitution")
_SEQUENCES = ("program", "subshell", "compound_statement")
_IGNORING_FAILURE = ("pipeline", "||", "&", "do_group", "if_statement")

# "input" is a here-document or here-string; a "mention" is a word that is no command's argument.
Kind = Literal["command", "script", "input", "mention"]


class PastLimit(Exception):
    pass


def unquote(word: str) -> str:
    """Expansions stay as they are written."""

    def inside(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "\\":
            return text[1].strip("\n")
        if text.startswith("$'"):
            return re.sub(_C_ESCAPE, lambda escape: escape[0].encode().decode("unicode_escape"), text[2:-1])
        if text[0] == "'":
            return text[1:-1]
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", text.removeprefix("$")[1:-1])

    return re.sub(r"""(?s)\\.|\$'(?:[^'\\]|\\.)*+'|'[^']*'|\$?"(?:[^"\\]|\\.)*+\"""", inside, word)


def search(script: str) -> Iterator[tuple[Kind, Words, int]]:
    """What the script holds, each with the number of substitutions around it."""
    # The grammar splits a word at a continued line, and joins a line that starts with `\` to the last.
    script = re.sub(r"(\\.|(?<!\S)#.*)|\\\n", r"\1", script).replace("\n\\", "\n \\")

    def text(node: "Node") -> str:
        return script[node.start_byte : node.end_byte]

    todo: list[tuple[Node, int, list[Node]]] = [(_parse(script), 0, [])]
    while todo:
        node, level, more = todo.pop()
        children = node.children
        if node.type in _COMMANDS:
            skipped = ("variable_assignment", "_redirect") if node.type == "command" else ("_redirect",)
            words = [child for child in children if not child.type.endswith(skipped)] + more
            yield "command", tuple(unquote(text(word)) for word in words), level
        elif node.type in ("file_redirect", "variable_assignment", "for_statement"):
            named = node.children_by_field_name("destination") + node.children_by_field_name("value")
            yield "mention", tuple(unquote(text(word)) for word in named), level
        elif node.type == "herestring_redirect":
            yield "input", (unquote(text(children[-1])),), level
        elif node.type == "heredoc_redirect":
            parts = {child.type: text(child) for child in children if child.type.startswith("heredoc_")}
            yield "input", (body := parts.get("heredoc_body", ""),), level
            if not re.search(r"""['"\\]""", parts.get("heredoc_start", "")):
                yield "script", _backticks(body), level
        elif node.type == "command_substitution" and re.match(r"(?s)`.*\\`", text(node)):
            yield "script", _backticks(text(node)), level
        owner, more = _stray_words(node, more)
        todo += [
            (child, level + (node.type in _NESTED), more if child == owner else [])
            for child in children[::-1]
        ]


def may_hide_failure(script: str) -> bool:
    """Whether it can exit with 0 although a part of it failed, as `pytest | tail` and `pytest; echo done` can."""
    try:
        todo = [_parse(script)] if re.search("[|;&\n]", script) else []
    except PastLimit:
        return True
    for node in todo:
        statements = [child for child in node.named_children if child.type != "comment"]
        if node.type in _IGNORING_FAILURE or (node.type in _SEQUENCES and len(statements) > 1):
            return True
        todo += () if node.type in _NESTED else node.children
    return False


def _stray_words(node: "Node", inherited: list["Node"]) -> tuple["Node | None", list["Node"]]:
    """The grammar takes arguments after a redirection for its targets. Gives them, and whose they are."""
    if node.type in ("list", "pipeline", "negated_command"):
        return node.children[-1], inherited
    if node.type != "redirected_statement":
        return None, []
    words = []
    for redirect in node.children_by_field_name("redirect"):
        words += redirect.children_by_field_name("destination")[1:]
        words += redirect.children_by_field_name("argument")
    return node.child_by_field_name("body"), words + inherited


def _backticks(text: str) -> Words:
    """The grammar sees neither those in a here-document nor nested ones."""
    return tuple(re.sub(r"\\([`$\\])", r"\1", script) for script in re.findall(_BACKTICKS, text) if script)


def _parse(script: str) -> "Node":
    import tree_sitter
    import tree_sitter_bash

    if script.count("|") > MAX_PIPES:
        raise PastLimit
    # The scanner crashes on `{` before an emoji. With one ASCII byte for each character, offsets fit too.
    source = re.sub("[^\x01-\x7f]", "_", script).encode()
    deadline = time.thread_time() + MAX_SECONDS
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    tree = parser.parse(lambda at, _: source[at : at + 256] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise PastLimit
    return tree.root_node
