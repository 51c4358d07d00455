"""What a file defines, from its syntax alone. It needs no server and runs nothing of the project's."""

import asyncio
import os
from collections.abc import Sequence
from importlib import import_module

from acp_server.errors import BatonError
from acp_server.text import shorten
from acp_server.tools.tool import ToolContext
from acp_server.workspace.files.holders import not_found

MOST_ROWS = 300
LARGEST_PARSED = 2_000_000  # characters
# The package of each grammar, and its function there.
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), ("cpp", "language")),
    **dict.fromkeys((".sh", ".bash"), ("bash", "language")),
    ".tsx": ("typescript", "language_tsx"),
    ".c": ("c", "language"),
    ".go": ("go", "language"),
    ".java": ("java", "language"),
    ".rb": ("ruby", "language"),
    ".rs": ("rust", "language"),
}
# Kinds of nodes, over all the grammars. What a container holds is listed too.
_CONTAINERS = frozenset(
    (
        *("class_definition", "class_declaration", "abstract_class_declaration", "class", "module"),
        *("interface_declaration", "internal_module", "record_declaration", "enum_declaration"),
        *("impl_item", "trait_item", "mod_item", "namespace_definition"),
        *("class_specifier", "struct_specifier", "union_specifier", "enum_specifier"),
    )
)
_DEFINITIONS = frozenset(
    (
        *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
        *("method_definition", "method_declaration", "constructor_declaration", "method", "singleton_method"),
        *("function_signature", "method_signature", "abstract_method_signature", "function_signature_item"),
        *("type_alias_declaration", "type_alias_statement", "type_spec", "type_item", "type_definition"),
        *(
            "struct_item",
            "enum_item",
            "const_item",
            "static_item",
            "const_spec",
            "var_spec",
            "macro_definition",
        ),
        *("lexical_declaration", "variable_declaration", "assignment", "declaration", "field_declaration"),
        *("preproc_def", "preproc_function_def"),
    )
)
_ANONYMOUS = frozenset(("arrow_function", "function_expression", "lambda"))

Entry = tuple[int, int, int]  # the depth, and the first and last line from 0


def has_grammar(path: str) -> bool:
    return os.path.splitext(path)[1] in _GRAMMARS


async def from_syntax(context: ToolContext, path: str) -> str:
    if (snapshot := await context.files.read(path)) is None:
        raise not_found(path)
    if len(snapshot.text) > LARGEST_PARSED:
        raise BatonError(f"{path} is too large to outline", next="use grep")
    return render(context, snapshot.text, await asyncio.to_thread(_entries, path, snapshot.text))


def _entries(path: str, text: str) -> list[Entry]:
    from tree_sitter import Language, Parser

    package, function = _GRAMMARS[os.path.splitext(path)[1]]
    language = Language(getattr(import_module(f"tree_sitter_{package}"), function)())
    tree = Parser(language).parse(text.encode(errors="replace"))
    entries, todo = [], [(node, 0) for node in reversed(tree.root_node.named_children)]
    while todo:
        node, depth = todo.pop()
        if node.type in _CONTAINERS or node.type in _DEFINITIONS:
            name = node.child_by_field_name("name") or node.child_by_field_name("declarator") or node
            row, column = node.end_point
            entries.append((depth, name.start_point[0], row - (column == 0)))
            depth += 1
        if node.type not in _DEFINITIONS and node.type not in _ANONYMOUS:
            todo += ((child, depth) for child in reversed(node.named_children))
    return entries


def render(context: ToolContext, text: str, entries: Sequence[Entry]) -> str:
    """Each definition's lines and its first line's text. Where they are too many, the innermost go first."""
    lines, by_line = text.split("\n"), {entry[1]: entry for entry in reversed(entries)}
    kept = sorted(sorted(by_line.values())[:MOST_ROWS], key=lambda entry: entry[1])
    rows = []
    for depth, first, last in kept:
        span = f"{first + 1}-{last + 1}" if last > first else str(first + 1)
        heading = shorten(context.secrets.mask("".join(lines[first : first + 1])).strip(), 140)
        rows.append(f"{span}\t{'  ' * depth}{heading}")
    if len(by_line) > MOST_ROWS:
        rows.append(f"[{MOST_ROWS} of {len(by_line)} definitions]")
    return "\n".join(rows) or "The file defines nothing."
