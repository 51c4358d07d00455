"""Whether a change broke a file's syntax. Each parser loads when a file of its kind is first changed."""

import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

LARGEST_CHECKED = 500_000  # characters
_MOST_TOLD = 3
_JSON_WITH_COMMENTS = r"(?:[jt]sconfig[^/]*|devcontainer|\.eslintrc|deno|/\.(?:vscode|zed)/[^/]*)\.json$"


class SyntaxFault(NamedTuple):
    line: int
    message: str


def is_checked(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _PARSERS


def new_faults(path: str, before: str, after: str) -> list[SyntaxFault]:
    """The syntax errors, but only if there are more than before.

    A parser may not know a project's dialect or macros, so old errors prove nothing.
    """
    parse = _PARSERS.get(os.path.splitext(path)[1].lower())
    if not parse or max(len(before), len(after)) > LARGEST_CHECKED or not after.strip():
        return []
    if re.search(_JSON_WITH_COMMENTS, path.replace(os.sep, "/")):
        return []
    try:
        faults = parse(after)
        known = parse(before) if faults and before.strip() else []
    # Beyond the parser, or a clash with another thread's parse (CPython gh-106905). Neither tells of the syntax.
    except (RecursionError, MemoryError, ValueError, SystemError):
        return []
    if len(faults) <= len(known):
        return []

    def line_of(fault: SyntaxFault, lines: list[str]) -> str:
        return "".join(lines[fault.line - 1 : fault.line])

    old_lines, new_lines = before.split("\n"), after.split("\n")
    old = Counter(line_of(fault, old_lines) for fault in known)
    return [fault for fault in dict.fromkeys(faults) if not old[line_of(fault, new_lines)]][:_MOST_TOLD]


def _python(text: str) -> list[SyntaxFault]:
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        version = ".".join(map(str, sys.version_info[:2]))
        return [SyntaxFault(error.lineno or 1, f"{error.msg} (for Python {version})")]
    return []


def _json(text: str) -> list[SyntaxFault]:
    import json

    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return [SyntaxFault(error.lineno, error.msg)]
    return []


def _toml(text: str) -> list[SyntaxFault]:
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError

    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        return [SyntaxFault(error.line if isinstance(error, ParseError) else 1, str(error))]
    return []


def _yaml(text: str) -> list[SyntaxFault]:
    import yaml

    try:
        # Parsing builds no objects, so any tag will do.
        list(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.YAMLError as error:
        is_template = re.search(r"(?<!\$)\{[{%]", text)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark and not is_template:
            return [SyntaxFault(error.problem_mark.line + 1, error.problem or "not YAML")]
    return []


def _tree(grammar: str, text: str, function: str = "language") -> list[SyntaxFault]:
    from tree_sitter import Language, Parser

    language = Language(getattr(import_module(f"tree_sitter_{grammar}"), function)())
    faults, nodes = [], [Parser(language).parse(f"{text}\n".encode(errors="replace")).root_node]
    while nodes:
        node = nodes.pop()
        if inner := [child for child in node.children if child.has_error]:
            nodes += reversed(inner)
        elif node.has_error:
            message = f"missing {node.type}" if node.is_missing else "cannot be parsed from here"
            faults.append(SyntaxFault(node.start_point[0] + 1, message))
    return faults


_PARSERS: dict[str, Callable[[str], list[SyntaxFault]]] = {
    **dict.fromkeys((".py", ".pyi"), _python),
    **dict.fromkeys((".json", ".ipynb"), _json),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    ".toml": _toml,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), partial(_tree, "javascript")),
    **dict.fromkeys((".ts", ".mts", ".cts"), partial(_tree, "typescript", function="language_typescript")),
    ".tsx": partial(_tree, "typescript", function="language_tsx"),
    **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"), partial(_tree, "cpp")),
    **dict.fromkeys((".sh", ".bash"), partial(_tree, "bash")),
    ".c": partial(_tree, "c"),
    ".go": partial(_tree, "go"),
    ".java": partial(_tree, "java"),
    ".rb": partial(_tree, "ruby"),
    ".rs": partial(_tree, "rust"),
}
