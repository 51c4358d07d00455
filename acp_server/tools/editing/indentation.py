"""Converting a model's indentation to a file's. An ambiguous case is not converted."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from acp_server.errors import BatonError

UNCLEAR = "its indentation differs from the file's, and it is not clear how deep the new lines should be"
_CLOSER = re.compile(r"[)\]}]|</|(?:else|elif|elsif|except|finally|end|fi|done|esac|case|when|rescue)\b")
Indents = dict[str, str]  # the file's for each of the model's


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def opens_block(line: str) -> bool:
    unclosed = line.count("(") > line.count(")")
    return unclosed or bool(re.search(r"[:{\[]$|\b(?:do|then)$|^\s*(?:if|for|while) ?\(.*\)$", line.rstrip()))


def continued(text: str, start: int, old: str, new: str) -> str:
    """`new`, for a quotation that starts at `start`, after the indentation of its line.

    Only a second quoted line shows whether the model counts the indentation that it left out.
    """
    first, *rest = new.split("\n")
    filled = [line for line in rest if line.strip()]
    if "\n" in old.strip() or not filled or not old.partition("\n")[0].strip():
        return new
    left_out = text[text.rfind("\n", 0, start) + 1 : start]
    if opens_block(first) and 0 < len(indent_of(filled[0])) <= len(left_out):
        return "\n".join([first, *(left_out + line if line.strip() else line for line in rest)])
    outer = next((line for line in filled if len(indent_of(line)) < len(left_out)), None)
    if outer is None or (indent_of(outer) and _CLOSER.match(outer.lstrip())):
        return new
    # As written it leaves the block. That is plain if the block ends here, and such lines stand only at that depth.
    below = re.compile(r"\n([ \t]*)\S").search(text, start + len(old.rstrip()))
    opening = re.escape(re.findall(r"^\s*(?:\w+|\S)", outer)[0])
    as_written, deeper = (re.search(rf"(?m)^{more}{opening}(?!\w)", text) for more in ("", left_out))
    if (below and len(below[1]) > len(indent_of(outer))) or deeper or not (as_written or "\n\n\n" in new):
        raise BatonError(UNCLEAR)
    return new


def translation(
    text: str, pairs: Sequence[tuple[str, str]], old: list[str], new: list[str]
) -> Indents | None:
    """Map the indents in `new` to the file's, given the quoted and the real indentation of each line of `old`.

    None if no one change of unit and depth explains the pairs.
    """
    wanted = {indent_of(line) for line in new if line.strip()}
    if all(quoted == real for quoted, real in pairs) and any(real for _, real in pairs):
        return {indent: indent for indent in wanted}
    found: list[Indents] = []
    for convert in _conversions(text, [real for _, real in pairs], old, new):
        quoted, real = convert(pairs[0][0]), pairs[0][1]
        shift = partial(_shifted, real.removesuffix(quoted), "")
        if not real.endswith(quoted):
            shift = partial(_shifted, "", quoted.removesuffix(real))
        if all(shift(convert(quoted)) == real for quoted, real in pairs):
            indents = {indent: to for indent in wanted if (to := shift(convert(indent))) is not None}
            if len(indents) < len(wanted) or (found and indents != found[0]):
                raise BatonError(UNCLEAR)
            found.append(indents)
    return found[0] if found else None


def _shifted(added: str, removed: str, indent: str) -> str | None:
    return added + indent.removeprefix(removed) if indent.startswith(removed) else None


def _conversions(
    text: str, real: list[str], old: list[str], new: list[str]
) -> Iterator[Callable[[str], str]]:
    """The ways in which the model's unit of indentation may stand for the file's."""
    own = "".join(indent_of(line) for line in (*old, *new) if line.strip())
    sample = text[:200_000].split("\n")
    with_tabs = "\t" in "".join(real) if any(real) else text.count("\n\t") > text.count("\n  ")
    step, file_step = _step(old) or _step(new), _step(sample)
    if with_tabs and "\t" not in own and "  " in own:
        for width in {step} if step in (2, 4, 8) else (2, 4, 8):
            yield partial(_converted, " " * width, "\t")
        if any("  " in indent for indent in real):
            yield str
    elif not with_tabs and "\t" in own and " \t" not in own and "\n\t" not in text:
        for width in {file_step} if file_step else (2, 4, 8):
            yield partial(_converted, "\t", " " * width)
    else:
        yield str
        if not step:
            step = 2 if any(len(indent_of(line)) % 4 == 2 for line in (*old, *new)) else 4
        if not with_tabs and {step, file_step} == {2, 4}:
            yield partial(_converted, " " * step, " " * file_step)


def _converted(unit: str, to: str, indent: str) -> str:
    return indent.replace(unit, to)


def _step(lines: list[str]) -> int:
    """By how many spaces a block is usually indented; 0 if the lines do not show."""
    filled = [line for line in lines if line.strip() and "\t" not in indent_of(line)]
    steps = Counter(len(indent_of(b)) - len(indent_of(a)) for a, b in pairwise(filled) if opens_block(a))
    return next((step for step, _ in steps.most_common() if step > 1), 0)
