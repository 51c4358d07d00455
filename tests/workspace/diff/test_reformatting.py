"""Moving waiting hunks past what a formatter did."""

import pytest

from acp_server.workspace.diff import hunks, reformatting

CASES = {
    "restyled neighbours": (
        "a='1'\nb='2'\nc='3'\n",
        'a = "1"\nb = "2"\nc = "3"\n',
        "'2'",
        "9",
        'a = "1"\nb=9\nc = "3"\n',
    ),
    "lines added above": (
        "f(a, b)\nx=1\n",
        "f(\n  a,\n  b,\n)\nx = 1\n",
        "x=1",
        "x=2",
        "f(\n  a,\n  b,\n)\nx=2\n",
    ),
    "split statement": ("x=1\nf(a, b)\n", "x = 1\nf(\n  a,\n  b,\n)\n", "b)", "c)", "x = 1\nf(a, c)\n"),
    "joined statement": ("f(a,\n  b)\nx=1\n", "f(a, b)\nx = 1\n", "b)", "c)", "f(a,\n  c)\nx = 1\n"),
    "sorted away": (
        "import c\nimport a\nimport b\n",
        "import a\nimport b\nimport c\n",
        "import c\n",
        "",
        None,
    ),
}


@pytest.mark.parametrize(("text", "formatted", "old", "new", "expected"), CASES.values(), ids=CASES)
def test_a_hunk_replaces_just_what_its_lines_became(text, formatted, old, new, expected):
    formatting = reformatting.changes(text, formatted)
    assert hunks.apply(text, formatting) == formatted
    (moved,) = reformatting.move_through(hunks.diff(text, text.replace(old, new)), text, formatting)
    assert (moved and hunks.apply(formatted, [moved])) == expected


def test_two_hunks_in_one_joined_statement_are_conflicts():
    text = "f(a,\n  b,\n  c)\n"
    waiting = hunks.diff(text, "f(A,\n  b,\n  C)\n")
    assert reformatting.move_through(waiting, text, reformatting.changes(text, "f(a, b, c)\n")) == [
        None,
        None,
    ]
