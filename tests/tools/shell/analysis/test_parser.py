import random
import re
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from acp_server.tools.shell.analysis.command_rules import (
    grant_scopes,
    is_granted,
    parse,
    risk,
    touches_guarded,
)
from acp_server.tools.shell.analysis.parser import MAX_LENGTH, MAX_NESTING
from acp_server.tools.shell.process import shell_argv


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a 'b c' \"d\\\"e\" f\\ g ''", [("a", "b c", 'd"e', "f g", "")]),
        ("a && b || c; d | e\nf;\n", [("a",), ("b",), ("c",), ("d",), ("e",), ("f",)]),
        ("a 2 2>&1 >/dev/null | b 2> /dev/null", [("a", "2"), ("b",)]),
        ("git show HEAD~1 HEAD^ stash@{0} a#b", [("git", "show", "HEAD~1", "HEAD^", "stash@{0}", "a#b")]),
        ("grep '$(x) `y` *' naïve.txt", [("grep", "$(x) `y` *", "naïve.txt")]),
    ],
)
def test_plain_lines(line, commands):
    parsed = parse(line)
    assert parsed.plain
    assert list(parsed.commands) == commands


@pytest.mark.parametrize(
    "line",
    [
        *("", " ", "a $(b)", "a `b`", 'a "$b"', "a *", "a ?", "a [b]", "a {b,c}", "a {1..3}", "a ~", "a b=~"),
        *("A=1 a", "A=1", "export A", "printf -v PATH x", "a > f", "a < f", "a >/dev/nullx", "a >&f", "a &"),
        *("a & b", "a() { b; }", "(a)", "a <(b)", "a <<E\nb\nE", "a 'b", "a &&", "a ;; b", "a # b", "! a"),
        *("a\rb", "a\0b", "a\\\nb", "a\xa0b", "a $'b'", "time a", "a 3>&1", "sh -c 'a > f'", "a '\u202eb'"),
    ],
)
def test_lines_that_are_not_plain(line):
    assert not parse(line).plain


@pytest.mark.parametrize(
    "line",
    [
        *(
            "a $(git push)",
            'a "b `git push`"',
            "a <(git push)",
            "A=$(git push)",
            "A=1 git push",
            "(git push)",
        ),
        *("if a; then git push; fi", "f() { git push; }", "for a in b; do git push; done", "a & git push"),
        *("sh -c 'git push'", "bash -lc 'a; git push'", "bash -o pipefail -c 'git push'", "eval 'git push'"),
        *("env -u A B='1 2' git push", "env -S 'git push'", "sudo -u me -- git push", "xargs -n 1 git push"),
        *("timeout -s KILL 5 nice -n 3 git push", "find . -exec git push ';'", "/usr/bin/git push"),
        *("git -C a -c b=c push", "'g'i\\t \"push\"", "gi\\\nt push", "$'\\x67it' push", "git >f push"),
        *("a && git 2>f push", "bash <<E\ngit push\nE", "sh <<< 'git push'", "cat <<E\n$(git push)\nE"),
        *("time git push", "command git push", "trap 'git push' EXIT", "uv run git push", "! git push"),
        *("a ${b:-$(git push)}", "a # b \\\ngit push", "a \\\\\ngit push", "cat <<E\n`git push`\nE"),
        *("a `b \\`git push\\``", "echo 'git push' | sh", "cat <<E && git push\na\nE"),
    ],
)
def test_commands_are_found_wherever_they_are(line):
    assert ("git", "push") in parse(line).commands


def test_text_is_not_taken_for_a_command():
    for line in ("echo 'git push' > f", "cat <<'E' > f\n$(git push) `git push`\nE", "a # git push"):
        assert ("git", "push") not in parse(line).commands


@pytest.mark.parametrize(
    "line",
    [
        "a " + "b" * MAX_LENGTH,
        "$(a " * (MAX_NESTING + 1) + ")" * (MAX_NESTING + 1),
        "env " * (MAX_NESTING + 1) + "a",
        "eval " * 10_000 + "a",
        "a$b|" * 24_000,
        ")" * 90_000,
    ],
    ids=["long", "substitutions", "wrappers", "scripts", "pipes", "errors"],
)
def test_past_a_limit_only_a_person_can_allow_it(line, root):
    parsed = parse(line)
    assert (parsed.plain, grant_scopes(parsed), risk(parsed)) == (False, (), "high")
    assert "too long or too tangled" in touches_guarded(parsed, str(root), "/nowhere")


def test_characters_that_would_crash_the_grammar():
    for word in ("{" + chr(code) for code in range(0x1F000, 0x110000, 9999)):
        assert parse(f"é {word} > f").commands == (("é", word),)


def test_plain_lines_do_not_load_the_grammar():
    code = "import sys, acp_server.tools.shell.analysis.command_rules as c; c.parse('a | b')\n"
    code += "print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


PIECES = [
    *"  \t\n;|&'\"\\#~=:,.{}()<>*?[]!$`^%@+-é2",
    *(" ", " ", " ", "a", "b", "a", "b", " && ", "; ", " | ", "''", '""', "{a}", "{}", "..", " 2>&1", "\\\n"),
    *(" >/dev/null", "'a b'", '"a\\"\\b"', "\\ ", "$a", "$(a)", "a=", "\r", "\xa0"),
]
# No program can be found, so bash hands every command that it would run to this function.
RECORDER = """PATH=/nowhere; exec 7>>"$1"; shift
command_not_found_handle() { printf -v words '%s\\037' "$@"
  printf '%s\\036' "${words//$'\\n'/$'\\035'}" >&7; }
for line; do (set --; eval "$line") </dev/null; printf '\\034' >&7; done"""


def what_bash_runs(lines, root):
    log = root.parent / "log"
    subprocess.run([*shell_argv(RECORDER), "bash", log, *lines], cwd=root, capture_output=True, check=True)
    return [
        sorted(tuple(command.split("\x1f")[:-1]) for command in record.split("\x1e")[:-1])
        for record in log.read_bytes().decode().replace("\x1d", "\n").split("\x1c")[:-1]
    ]


def test_a_plain_line_runs_exactly_its_commands_in_bash(root):
    (root / "ab").touch()  # for a wildcard to find
    chance, lines = random.Random(1), {}
    while len(lines) < 700:
        line = "a" + "".join(chance.choices(PIECES, k=chance.randint(3, 12)))
        parsed = parse(line)
        # Bash skips what follows `||` here, and does not pass on builtins or paths.
        if parsed.plain and "||" not in line and all(re.fullmatch("[ab][^/]*", c[0]) for c in parsed.outer):
            lines[line] = sorted(parsed.outer)
    assert dict(zip(lines, what_bash_runs(lines, root), strict=True)) == lines
    assert [path.name for path in root.iterdir()] == ["ab"]


FORMS = [
    *("{}; {}", "{} && {}", "{} | {}", "{}\n{}", "( {} ) && {}", "{{ {}; }}; {}", "V=$( {} ); {}"),
    *('c "$( {} )" $( {} )', "if {}; then {}; fi", "for v in 1; do {}; done; {}", "f() {{ {}; }}; {}; f2"),
    *("case v in v) {};; esac; {}", "c ${{v:-$( {} )}} && {}", "c <<< $( {} ); {}"),
]


def test_whatever_bash_runs_in_a_compound_line_is_found(root):
    chance = random.Random(2)

    def script(depth):
        if depth == 0 or chance.random() < 0.3:
            return chance.choice(["p{}", "'p{}' a", "V=1 p{}", "\\p{} 2>&1 a"]).format(chance.randrange(999))
        return chance.choice(FORMS).format(script(depth - 1), script(depth - 1))

    lines = [script(3) for _ in range(120)]
    for line, ran in zip(lines, what_bash_runs(lines, root), strict=True):
        assert ran, line
        assert {words[0] for words in ran} <= {words[0] for words in parse(line).commands}, line


WORDS = ["sh -c ", "env ", "git ", "cd ", "find -exec ", "<<E\n", "\nE\n", "$'\\", "~a", "\0", "\ud800", "/"]


@settings(max_examples=600)
@example("cd '\0'; a b")
@given(st.lists(st.sampled_from(PIECES + WORDS) | st.text(max_size=3), max_size=25).map("".join))
def test_no_line_makes_the_policy_raise(line):
    parsed = parse(line)
    assert risk(parsed) in ("low", "medium", "high")
    assert isinstance(touches_guarded(parsed, "/nowhere/root", "/nowhere/home"), str)
    granted = is_granted(parsed, grant_scopes(parsed), "/nowhere/root", ["/nowhere/root"])
    assert parsed.plain or not granted
