"""A Jupyter notebook as one text of cells, and changes to that text as changes to the notebook's JSON.

Only the source of a changed cell is written anew, so outputs, metadata and layout keep their bytes.
"""

import json
import re
from typing import Any, NamedTuple

from acp_server.errors import BatonError
from acp_server.text import digest, lines_of, well_formed

HOW_TO_EDIT = "Edit this as text. A line <code cell> or <markdown cell> starts a new cell."
_HEADING = re.compile(r"(?m)^<(code|markdown|raw) cell(?: ([\w-]+))?>(?:\n|\Z)")
_BETWEEN = re.compile(r"[\s,:]*")
_LONGEST_OUTPUT = 1000


class _Value(NamedTuple):
    start: int
    end: int
    value: Any


class _Cell(NamedTuple):
    name: str
    kind: str
    source: str
    json: _Value


class Notebook(NamedTuple):
    raw: str
    array: _Value
    cells: list[_Cell]
    has_ids: bool

    @property
    def text(self) -> str:
        return "".join(f"<{cell.kind} cell {cell.name}>\n{cell.source}\n" for cell in self.cells)


def parse(path: str, raw: str) -> Notebook | None:
    """None for what is no notebook, or one that cannot be shown as cells; that is then plain text."""
    if not path.lower().endswith(".ipynb"):
        return None
    try:
        has_ids = json.loads(raw).get("nbformat_minor", 0) >= 5
        array = _members(raw, raw.index("{"))["cells"]
        values = _values(raw, array.start)
        ids = [str(one.value.get("id", "")) for one in values]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", name) for name in ids):
            ids = [str(number) for number in range(1, len(ids) + 1)]
        cells = [
            _Cell(name, one.value["cell_type"], "".join(one.value["source"]), one)
            for name, one in zip(ids, values, strict=True)
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    book = Notebook(raw, array, cells, has_ids)
    faithful = _HEADING.findall(book.text) == [(cell.kind, cell.name) for cell in cells]
    return book if faithful and well_formed(book.text) == book.text else None


def has_cells(text: str) -> bool:
    return bool(_HEADING.match(text))


def empty() -> str:
    return json.dumps({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"


def outputs(book: Notebook) -> list[tuple[str, str]]:
    """The cells' outputs, each with its cell's name. Pictures and other rich forms are only named."""
    found = []
    for cell in book.cells:
        stored = cell.json.value.get("outputs")
        if isinstance(stored, list) and stored:
            found.append(
                (cell.name, well_formed("\n".join(_output(one) for one in stored if isinstance(one, dict))))
            )
    return found


def abridged(output: str) -> str:
    half = _LONGEST_OUTPUT // 2
    return output if len(output) <= _LONGEST_OUTPUT else f"{output[:half]}\n[…]\n{output[-half:]}"


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    text = output.get("text") or data.get("text/plain") or ""
    shown = "".join(map(str, text)) if isinstance(text, list) else str(text)
    return " ".join([shown.rstrip(), *(f"[{kind}]" for kind in data if kind != "text/plain")]).strip()


def with_text(book: Notebook, text: str) -> str:
    """The notebook's JSON, once its cells read as `text`."""
    before, *parts = _HEADING.split(text)
    if before.strip():
        raise BatonError("Nothing changed", "text would stand outside any cell", HOW_TO_EDIT)
    raw, (start, end, _) = book.raw, book.array
    known = {cell.name: cell for cell in book.cells}
    unit = found[1] if (found := re.match(r"\s*\{\n([ \t]+)", raw)) else None
    cells = []
    for kind, name, source in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        source = source.removesuffix("\n")
        if (cell := known.pop(name, None)) and cell.kind == kind:
            cells.append(_with_source(raw, cell, source, unit))
            continue
        fields: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": lines_of(source)}
        if book.has_ids:
            fields["id"] = digest(f"{len(cells)}{raw}")[:8]
        if cell:
            fields |= {key: cell.json.value[key] for key in ("id", "metadata") if key in cell.json.value}
        if kind == "code":
            fields |= {"execution_count": None, "outputs": []}
        cells.append(_dumped(dict(sorted(fields.items())), unit, depth=2))
    opening, closing = (f"[\n{unit * 2}", f"\n{unit}]") if unit else ("[", "]")
    between = f",{opening[1:]}"
    if book.cells:
        opening, closing = raw[start : book.cells[0].json.start], raw[book.cells[-1].json.end : end]
    if book.cells[1:]:
        between = raw[book.cells[0].json.end : book.cells[1].json.start]
    return raw[:start] + (opening + between.join(cells) + closing if cells else "[]") + raw[end:]


def _with_source(raw: str, cell: _Cell, source: str, unit: str | None) -> str:
    if source == cell.source:
        return raw[cell.json.start : cell.json.end]
    old = _members(raw, cell.json.start)["source"]
    value = source if isinstance(old.value, str) else lines_of(source)
    escaped = raw[old.start : old.end].isascii() and not cell.source.isascii()
    return raw[cell.json.start : old.start] + _dumped(value, unit, 3, escaped) + raw[old.end : cell.json.end]


def _dumped(value: Any, unit: str | None, depth: int, escaped: bool = False) -> str:
    return json.dumps(value, indent=unit, ensure_ascii=escaped).replace("\n", "\n" + (unit or "") * depth)


def _values(raw: str, opening: int) -> list[_Value]:
    """The items of the array, or the keys and values of the object, that opens there in valid JSON."""
    decoder, values, at = json.JSONDecoder(), [], opening + 1
    while (gap := _BETWEEN.match(raw, at)) and raw[gap.end()] not in "]}":
        value, at = decoder.raw_decode(raw, gap.end())
        values.append(_Value(gap.end(), at, value))
    return values


def _members(raw: str, opening: int) -> dict[str, _Value]:
    values = _values(raw, opening)
    return {key.value: value for key, value in zip(values[::2], values[1::2], strict=True)}
