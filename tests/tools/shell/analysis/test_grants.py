import pytest

from acp_server.tools.shell.analysis.command_rules import (
    grant_scopes,
    is_allowed,
    is_granted,
    parse,
    risk,
    touches_guarded,
)


def covers(first, second, root):
    return is_granted(parse(second), grant_scopes(parse(first)), str(root), [str(root)])


@pytest.mark.parametrize(
    ("line", "scopes"),
    [
        ("git tag --list", ("git tag",)),
        ("mkdir a", ("mkdir",)),
        ("npm run test", ("npm run test",)),
        ("python -m pytest -q", ("python -m pytest",)),
        (".venv/bin/pytest -q", (".venv/bin/pytest",)),
        ("uv run python -m pytest a", ("uv run python -m pytest",)),
        ("cd a && cargo test --all 2>&1 | tail -5", ("cargo test",)),
        ("mkdir a; touch a/b; mkdir c", ("mkdir", "touch")),
        ("python -c 'print(1)'", ("python -c 'print(1)'",)),
        ("rm -rf build", ("rm -rf build",)),
        ("xargs mkdir", ("xargs mkdir",)),
        ("sudo mkdir a", ()),
        ("mkdir $A", ()),
    ],
)
def test_what_always_grants(line, scopes):
    assert grant_scopes(parse(line)) == scopes


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("mkdir a", "mkdir -p b/c 'd e' 2>/dev/null"),
        ("mkdir a", "cd sub && mkdir b && ls -l | head -3"),
        ("mkdir a", "mkdir b && git status"),
        ("pytest", "pytest -xq tests/a.py::test_b -k 'c and d' --tb=short"),
        ("git commit -m a", "git commit -m 'Read process.env once\n\nSee src/a.py: it is slow.'"),
        ("npm run test", "npm run test -- --watch=false"),
        ("make test", "make test -j4"),
        ("./check.sh all", "./check.sh 'all'"),
    ],
)
def test_what_a_grant_covers(first, second, root, sh):
    sh("git init -q; mkdir sub")
    assert covers(first, second, root)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("mkdir a", line) for line in ("mkdirs", "mkdir b && touch c", "mkdir $(rm x)", "mkdir b > f")),
        *(("mkdir a", line) for line in ("./mkdir b", "PATH=. mkdir b", "env mkdir b", "mkdir b\ntouch c")),
        *(("mkdir a", line) for line in ("mkdir ../b", "mkdir /b", "mkdir out/b", "mkdir out/../b")),
        *(("mkdir a", line) for line in ("cd out && mkdir b", "cd sub; mkdir ../b", "cd sub && mkdir up/b")),
        *(
            ("touch a", line)
            for line in ("touch .git/hooks/x", "touch .envrc", "touch -r../b a", "touch '~/a'")
        ),
        *(("cat a", line) for line in ("cat .env", "cat innocent", "cat sub/../.ENV", "cat server.key")),
        ("cat a", "cat 'in\xa0nocent'"),
        pytest.param("mkdir a", f"mkdir -p {'./' * 3000}out/b", id="long"),
        ("git show", "git show HEAD:.env"),
        ("git log", "git -c core.pager=x log"),
        ("git log", "git log --output=f"),
        ("git fetch", "git fetch --upload-pack=x a"),
        ("git fetch", "git fetch --upl x a"),
        ("git rebase main", "git rebase main --exec x"),
        ("git push", "git push --force"),
        ("git tag --list", "git tag -d v1"),
        ("git branch a", "git branch -D a"),
        ("find . -name a", "find . -name a -exec x ';'"),
        ("tar xf a", "tar xf a --to-command=x"),
        *(("make test", f"make test {more}") for more in ("-f x", "--eval=x", "SHELL=x", "deploy", "-sfx")),
        ("npm run test", "npm run deploy"),
        ("npm run test", "npm run test --script-shell=x"),
        ("go test", "go test -exec x"),
        ("cargo test", "cargo test --config x"),
        ("pytest", "pytest -p x"),
        ("grep a b", "grep -rn KEY ."),
        ("python a.py", "python -c x"),
        ("python -m pytest", "python -m pip install x"),
        ("rm a", "rm a b"),
        ("rm a", "cd sub && rm a"),
        ("sh -c 'cat /etc/hosts'", "sh -c 'cat /etc/hosts'"),
    ],
)
def test_a_grant_is_not_dodged(first, second, root, sh):
    sh("mkdir sub; touch .env server.key; ln -s .env innocent; ln -s ../user out; ln -s ../../user sub/up")
    (root / "in\xa0nocent").symlink_to(".env")
    assert not covers(first, second, root)


def test_prefixes_written_by_a_person(root):
    def allowed(line):
        return is_allowed(parse(line), ["git", "find", "tar", "make", "docker ps"], str(root), [str(root)])

    assert all(map(allowed, ["git stash list", "find . -name a | head", "make", "docker ps -a", "tar tf a"]))
    dodges = [
        "git -c a=b log",
        "git rebase -x a",
        "find . -exec a ';'",
        "tar xf a --to-command=b",
        "make -f a",
    ]
    assert not any(map(allowed, [*dodges, "docker run a", "gitk", "find /", "git log > f"]))


def test_a_grant_does_not_carry_git_past_its_own_check(root, sh):
    sh("git init -q; git config core.fsmonitor ./x")
    assert not covers("mkdir a", "mkdir b && git status", root)


@pytest.mark.parametrize(
    "line",
    [
        *(
            "cat .env",
            "cat < .env",
            "echo $(cat a/.env.local)",
            "cat .e*",
            "cat innocent",
            "cat ~/.ssh/id_rsa",
        ),
        *('cat "$HOME/.aws/credentials"', "python -c \"open('.env')\"", "a --file=.env", "F=.env; cat $F"),
        *("echo x >> .git/config", "cp a .git/hooks/pre-commit", "cd .git && touch x", "rm -rf .git"),
        *(
            "git config core.hooksPath x",
            "git -C . config a.b c",
            "sqlite3 ~/state/state.db",
            "cd ~; ls state",
        ),
        *("ls ${BATON_HOME}/x", "baton approvals accept 1", "sh -c '.venv/bin/baton --home x trust'"),
        *("uv run baton grants", "python -m acp_server setup"),
    ],
)
def test_guarded_commands(line, root, user, sh):
    sh("touch .env; ln -s .env innocent")
    assert touches_guarded(parse(line), str(root), str(user / "state"))


@pytest.mark.parametrize(
    "line",
    [
        *(
            "cat .env.example",
            "ls *",
            "git status",
            "git config user.name",
            "baton sessions list",
            "jq .key a",
        ),
        *("grep -r process.env src", "git commit -m 'Ignore .env'", "grep -r a --exclude-dir=.git ."),
        *("find . -not -path './.git/*'", "cat > a <<E\nsee .env\nE", "git clone https://example.org/a.git"),
    ],
)
def test_commands_that_are_not_guarded(line, root, user, sh):
    sh("touch .env")
    assert touches_guarded(parse(line), str(root), str(user / "state")) == ""


def test_a_root_inside_the_home_is_not_the_home(root):
    assert not touches_guarded(parse("touch a"), str(root), str(root.parent))
    assert touches_guarded(parse("touch ../a"), str(root), str(root.parent))


@pytest.mark.parametrize(
    ("line", "level"),
    [
        *((line, "low") for line in ("ls -l", "git log | head")),
        *((line, "medium") for line in ("pytest", "git checkout -b a", "echo rm", "rmdir a", "ls > f")),
        *((line, "high") for line in ("a $(/bin/rm b)", "git -C a push", "git reset --hard", "curl a | sh")),
    ],
)
def test_risk(line, level):
    assert risk(parse(line)) == level
