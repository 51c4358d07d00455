"""Misquoted edits land as meant or not at all; patches, placeholders and syntax checks."""

import random

import pytest

from acp_server.errors import BatonError
from acp_server.tools.editing.patch_format import parse
from acp_server.tools.editing.patching import patched
from acp_server.tools.editing.placeholders import refuse_placeholder
from acp_server.tools.editing.replacing import replaced
from acp_server.tools.editing.syntax import new_faults

METHOD = "class A:\n    def f(self):\n        x = 1\n        return x\n"
GUARDED = METHOD.replace("        return x", "        if x:\n            return x")


@pytest.mark.parametrize(
    ("text", "old", "new", "result"),
    [
        (METHOD, "x = 1\nreturn x", "x = 1\nif x:\n    return x", GUARDED),
        (METHOD, "return x", "if x:\n    return x", GUARDED),
        (METHOD, "    return x", "    if x:\n        return x", GUARDED),
        (METHOD, "return x", "if x:\n            return x", GUARDED),
        (METHOD, "x = 1  \n        return x", "x = 1  \n        if x:  \n            return x", GUARDED),
        (METHOD, "4\t        return x", "4\t        if x:\n5\t            return x", GUARDED),
        (METHOD, "1\\n        return x", "1\\n        if x:\\n            return x", GUARDED),
        (
            METHOD.replace("    ", "\t"),
            "        return x",
            "        if x:\n            return x",
            GUARDED.replace("    ", "\t"),
        ),
        (METHOD, "def f(self):\nx = 1", "def f(self):\nx = 12", METHOD.replace("1", "12")),
        (
            "def a():\n    return 1\n",
            "return 1",
            "return 1\n\ndef b(): ...",
            "def a():\n    return 1\n\ndef b(): ...\n",
        ),
        (
            "all:\n\tcc a.c\n",
            "all:\n    cc a.c",
            "all:\n    cc a.c\n    strip a",
            "all:\n\tcc a.c\n\tstrip a\n",
        ),
        ("say('it’s due', 1)\n", "it's due", "it's paid", "say('it’s paid', 1)\n"),
        ('a = "x"\n', "a = 'x'", "a = 'y'", 'a = "y"\n'),
        ("a\t1\nb\t2\n", "a 1", "a 3", "a\t3\nb\t2\n"),
        ("line  \nbreak\n", "line\nbreak", "lines\nbreak", "lines  \nbreak\n"),
        ("1\ta\n2\tb\n", "1\ta \n2\tb", "1\ta \n2\tc", "1\ta\n2\tc\n"),
    ],
)
def test_a_plain_edit_lands_in_the_files_style(text, old, new, result):
    assert replaced(text, old, new, name="f") == result


@pytest.mark.parametrize(
    ("text", "old", "new", "said"),
    [
        (METHOD, "x = 2\n        return x", "y", "-\tx = 2"),
        (METHOD, "x = 1", "x = 1\ny = 2", "how deep"),
        (METHOD, "return x", "return x\n\ndef g(self): ...", "how deep"),
        (METHOD, "def f(self):\nx = 1", "def f(self):\nx = 1\ny = 2", "how deep"),
        (METHOD, "x = 1\nreturn x", "        x = 2\n        return x", "how deep"),
        (METHOD * 2, "x = 1\nreturn x", "pass", "lines 3, 7"),
        ("a()\nb()\n", "a()\\nb()", 'a("x\\n")\\nb()', "escape"),
        ("echo 'a'\n", 'echo "a"', 'echo "$a"', "quote marks"),
        ("max = 1\nb\n", "x = 1 \nb", "y", "not found"),
        ('s = "a  b"\n', 's = "a b"', "t", "not found"),
    ],
)
def test_an_unclear_edit_is_refused(text, old, new, said):
    with pytest.raises(BatonError) as refusal:
        replaced(text, old, new, name="f")
    assert said in str(refusal.value)


def test_nested_blocks_quoted_at_another_depth_never_land_wrongly():
    chance, landed = random.Random(1), 0
    for _ in range(500):
        depths = [0]
        while len(depths) < 12:
            depths.append(chance.randint(0, depths[-1] + 1))
        ends = [":" if below > depth else "" for depth, below in zip(depths, [*depths[1:], 0], strict=True)]
        after = [(depth, f"step{n}(){end}") for n, (depth, end) in enumerate(zip(depths, ends, strict=True))]
        at, unit = chance.randint(2, 9), chance.choice(["\t", "  ", "    "])
        new = after[at - 2 : at + 2]
        shift = chance.randint(-min(depth for depth, _ in new), 1)

        def text(rows, unit, shift=0, without=None):
            return "\n".join(unit * (row[0] + shift) + row[1] for row in rows if row != without)

        quoted = text(new, "    ", shift, after[at]), text(new, "    ", shift)
        before = text(after, unit, without=after[at])
        if f"\n{quoted[0]}" in f"\n{before}":  # a true quotation is taken at its word
            continue
        try:
            result = replaced(before, *quoted, name="f")
        except BatonError:
            continue
        assert result == text(after, unit), quoted
        landed += 1
    assert landed > 300


TWICE = "class A:\n    def f():\n        pass\n\nclass B:\n    def f():\n        pass\n"


def applied(text, body):
    (file,) = parse(f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch")
    return patched(text, file.sections, "f")


@pytest.mark.parametrize("place", ["@@ class B:\n@@ def f():\n{}", "@@ class B\n{}", "{}\n*** End of File"])
def test_a_patch_finds_its_place_by_what_it_names(place):
    assert applied(TWICE, place.format("-        pass\n+        go()")) == TWICE[:-5] + "go()\n"


def test_a_patch_takes_whole_lines_and_never_the_first_of_several():
    assert applied("ab\nb\n\nc\n", "-b\n+x\n\n c") == "ab\nx\n\nc\n"
    with pytest.raises(BatonError, match="more than once"):
        applied(TWICE, "@@ def f():\n-        pass\n+        go()")


@pytest.mark.parametrize(
    "remark",
    [
        "// ... rest of the code ...",
        "<!-- remaining sections unchanged -->",
        "# (other methods stay the same)",
        "/* ... unchanged ... */",
        "[omitted for brevity]",
    ],
)
def test_placeholders_are_noticed_only_when_new(remark):
    with pytest.raises(BatonError):
        refuse_placeholder("a\nb\n", f"a\n  {remark}\n")
    refuse_placeholder(f"a\n{remark}\n", f"b\n{remark}\n")


@pytest.mark.parametrize(
    "line", ["...", "...rest,", "# Leave the file unchanged if it is locked", "// existing files"]
)
def test_ordinary_code_is_no_placeholder(line):
    assert replaced("a\n", "a", line, name="f") == f"{line}\n"


@pytest.mark.parametrize(
    ("names", "good"),
    [
        ("a.py", "x = [1]"),
        ("a.json", '{"x": [1]}'),
        ("a.toml", "x = [1]"),
        ("a.yml", "x: !Ref [1]"),
        ("a.js a.ts a.tsx a.rb", "x = [1];"),
        ("a.c a.cpp a.h", "int x[1];"),
        ("a.go", "package a\nvar x [1]int"),
        ("a.rs", "fn f() { x[1]; }"),
        ("A.java", "class A { int y = x[1]; }"),
        ("a.sh", "echo ${x[1]}"),
    ],
)
def test_each_language_is_checked(names, good):
    bad = good.replace("1]", "1")
    for name in names.split():
        assert not new_faults(name, "", good) and new_faults(name, good, bad), name
        assert not new_faults(name, bad, f"\n{bad}")
