"""Which lines of two texts are the same lines. All pure."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise

Pair = tuple[int, int]  # a line's number in the old text and in the new one

# Old lines times new lines. The exact algorithm needs a bit of memory for each; beyond this, one is
# used that needs little, and that is quick where few lines differ.
_LARGEST_EXACT = 100_000_000
_WORTH_OF_UNIQUE = 10  # in repeated lines


def matching_lines(old: Sequence[str], new: Sequence[str], left: range, right: range) -> list[Pair]:
    """Pair up equal lines, in order, among those with these numbers.

    Lines that occur once in each whole text are matched first, as blank lines and braces match by chance.
    """
    most = _common(old, new, left, right)
    if len(most) == min(len(left), len(right)) or not most:
        return most
    in_old, in_new = Counter(old), Counter(new)
    once = {old[i] for i in left if in_old[old[i]] == 1 and in_new[old[i]] == 1}
    anchors = _common(old, new, [i for i in left if old[i] in once], [j for j in right if new[j] in once])
    gained = len(anchors) - sum(old[i] in once for i, _ in most)
    if gained <= 0:
        return most
    anchored = list(anchors)
    edges = [(left.start - 1, right.start - 1), *anchors, (left.stop, right.stop)]
    for (i, j), (next_i, next_j) in pairwise(edges):
        if next_i - i > 1 and next_j - j > 1:
            anchored += _common(old, new, range(i + 1, next_i), range(j + 1, next_j))
    # One line that moved past very many repeated ones must not make all of those count as changed.
    return sorted(anchored) if len(most) - len(anchored) <= gained * _WORTH_OF_UNIQUE else most


def _common(old: Sequence[str], new: Sequence[str], left: Sequence[int], right: Sequence[int]) -> list[Pair]:
    """A longest common subsequence of the lines with these numbers."""
    old_lines, new_lines = list(map(old.__getitem__, left)), list(map(new.__getitem__, right))
    alone = set(old_lines) ^ set(new_lines)
    (left, old_lines), (right, new_lines) = (
        _without(alone, left, old_lines),
        _without(alone, right, new_lines),
    )
    if old_lines == new_lines:
        return list(zip(left, right, strict=True))
    codes = {line: code for code, line in enumerate(dict.fromkeys(old_lines))}
    one, other = [codes[line] for line in old_lines], [codes[line] for line in new_lines]
    from rapidfuzz.distance import Indel, Levenshtein

    if len(one) * len(other) <= _LARGEST_EXACT:
        steps = Indel.editops(one, other)
    else:
        steps = Levenshtein.editops(one, other, score_hint=64)
    return [
        (left[run.a + n], right[run.b + n]) for run in steps.as_matching_blocks() for n in range(run.size)
    ]


def _without(unwanted: set[str], numbers: Sequence[int], lines: list[str]) -> tuple[list[int], list[str]]:
    kept = [line not in unwanted for line in lines]
    return list(compress(numbers, kept)), list(compress(lines, kept))
