import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff import hunks
from acp_server.workspace.diff.overlap import changes_to_edits
from tests.support.sources import BODIES, METHODS, START, changed, differing, render

# Few distinct lines, so that repeats, which are what misleads a diff, are common.
LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "é\x0c\u2028\n"]), max_size=12)
TEXTS = st.builds(lambda lines, last: "".join(lines) + last, LINES, st.sampled_from(["", "a", "z"]))
VERSIONS = st.tuples(*(st.sampled_from(BODIES) for _ in METHODS))


@given(TEXTS, TEXTS)
def test_a_diff_applies_to_its_own_result(before, after):
    assert hunks.apply(before, hunks.diff(before, after)) == after


@given(TEXTS, TEXTS)
def test_crlf_text_stays_crlf(before, after):
    before = "first\n" + before
    after = "first\n" + after
    applied = hunks.apply(before.replace("\n", "\r\n"), hunks.diff(before, after))
    assert applied == after.replace("\n", "\r\n")


@given(TEXTS, TEXTS, TEXTS)
def test_a_rebased_hunk_finds_its_old_lines_and_never_joins_two(base, ours, theirs):
    lines = lines_of(theirs)
    moved = list(filter(None, hunks.rebase(hunks.diff(base, ours), base, theirs)))
    for hunk in moved:
        assert tuple(lines[hunk.start : hunk.end]) == hunk.old
    assert set(lines_of(hunks.apply(theirs, moved))) <= {*lines, *lines_of(ours)}


@given(VERSIONS, VERSIONS, VERSIONS)
def test_a_merge_of_real_source_gives_the_exact_text(base, ours, theirs):
    lands = {m: ours[m] for m in METHODS if theirs[m] == base[m]}
    conflicts = differing(base, ours) & differing(base, theirs) & differing(ours, theirs)
    merged = hunks.carry_over(render(base), render(ours), render(theirs))
    assert merged == (render(changed(theirs, lands)), len(conflicts))


@given(VERSIONS, VERSIONS)
def test_a_change_is_the_same_hunk_whatever_else_changed(base, other):
    alone = [render(changed(base, {m: other[m]})) for m in METHODS]
    each = [hunk for text in alone for hunk in hunks.diff(render(base), text)]
    assert hunks.diff(render(base), render(other)) == each


@given(VERSIONS, VERSIONS, VERSIONS, VERSIONS)
def test_just_the_changes_to_an_edit_are_found(before, after, now, later):
    theirs = differing(before, after) & differing(now, later)
    changes = hunks.diff(render(now), render(later))
    found = changes_to_edits([(render(before), render(after))], render(now), changes)
    assert hunks.apply(render(now), found) == render(changed(now, {m: later[m] for m in theirs}))


@pytest.mark.parametrize("typed", ["import os", "return 1", "def c", "return 3"])
def test_an_insertion_is_not_doubled_by_typing_next_to_it(typed):
    base = "import os\n\n\ndef a():\n    return 1\n\n\ndef c():\n    return 3\n"
    added = base.replace("def c", "def b():\n    return 2\n\n\ndef c")
    both = added.replace(typed, typed + "x")
    assert hunks.carry_over(base, added, both)[0] == both
    assert hunks.carry_over(base, both, added)[0].count("def b") == 1


def test_a_new_function_is_shown_from_its_decorator():
    a, b, c = (f"@test\ndef {name}():\n    pass\n\n\n" for name in "abc")
    assert hunks.diff(a + c, a + b + c) == [Hunk(5, (), tuple(lines_of(b)))]


def test_a_line_that_moves_past_many_repeated_ones_is_all_that_changes():
    repeated = ["0,\n", "1,\n"] * 50
    assert hunks.distance("".join(["moved\n", *repeated]), "".join([*repeated, "moved\n"])) == 2


def test_a_method_between_a_removed_and_an_added_one_is_left_alone():
    before, after = (render(changed(START, {4: a, 5: b})) for a, b in ((BODIES[0], None), (None, BODIES[0])))
    assert [(len(hunk.old), len(hunk.new)) for hunk in hunks.diff(before, after)] == [(5, 0), (0, 5)]


def test_a_huge_repetitive_file_gets_small_hunks():
    old = random.Random(1).choices(["{\n", "},\n", "0,\n", "1,\n"], k=60_000)
    new = ["2,\n" if number % 1000 == 500 else line for number, line in enumerate(old)]
    assert hunks.diff_lines(old, new) == [Hunk(n, (old[n],), ("2,\n",)) for n in range(500, 60_000, 1000)]


@given(TEXTS, TEXTS, st.integers(0, 3))
def test_both_sides_of_a_shown_hunk_are_at_the_lines_that_it_names(before, after, context):
    shown = hunks.unified_text(before, after, context).replace("\n\\ No newline at end of file\n", "\0\n")
    for *ranges, body in re.findall(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@\n([^@]*)", shown):
        rows = [row.replace("\0\n", "") for row in lines_of(body)]
        for text, other, (first, size) in ((before, "+", ranges[:2]), (after, "-", ranges[2:])):
            start = int(first) - bool(int(size))
            side = [row[1:] for row in rows if row[0] != other]
            assert side == lines_of(text)[start : start + int(size)]


def test_neighbouring_lines_do_not_conflict_and_the_same_line_does():
    edit = [Hunk(1, ("b\n",), ("B\n",))]
    assert hunks.rebase(edit, "a\nb\nc\n", "A\nA\nb\nC\n") == [Hunk(2, ("b\n",), ("B\n",))]
    assert hunks.rebase(edit, "a\nb\nc\n", "a\nb!\nc\n") == [None]


def test_lines_between_close_hunks_are_shown_once():
    shown = hunks.unified_text("a\nb\nc\n", "A\nb\nC")
    assert shown == "@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@ -3,1 +3,1 @@\n-c\n+C\n\\ No newline at end of file\n"


@given(st.data())
def test_a_copy_of_a_block_beside_it_does_not_conflict_with_a_change_to_that_block(data):
    lines = lines_of(render(START))
    start = data.draw(st.integers(0, len(lines) - 2))
    end = data.draw(st.integers(start + 2, min(start + 12, len(lines))))
    first = data.draw(st.integers(start, end - 2))
    hunk = Hunk(first, tuple(lines[first : data.draw(st.integers(first + 2, end))]), ("rewritten\n",))
    typed = lines[:end] + lines[start:]
    (moved,) = hunks.rebase([hunk], "".join(lines), "".join(typed))
    assert moved and tuple(typed[moved.start : moved.end]) == hunk.old
