import os
import subprocess

import pytest

from acp_server.tools.shell.analysis.command_rules import parse
from acp_server.tools.shell.analysis.readonly import QUIET_ENV, is_read_only
from acp_server.tools.shell.process import shell_argv


@pytest.fixture(autouse=True)
def repository(sh):
    sh("git init -q; mkdir sub; echo 1 | tee a sub/b; git add .; git commit -qm one; echo 2 | tee a sub/b")


async def unasked(line, cwd, root=None):
    return await is_read_only(parse(line), str(cwd), [str(root or cwd)])


def output_of(line, cwd):
    env = os.environ | QUIET_ENV
    return subprocess.run(shell_argv(line), cwd=cwd, env=env, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "line",
    [
        *("ls", "ls -la sub", "pwd", "cd sub && ls", "git status", "git status -sb", "git diff", "git show"),
        *("git --no-pager diff --stat HEAD -- a", "git log --oneline -n 5 | head -n 3", "git log -p -- a"),
        *("git show HEAD:a", "git branch -a", "git rev-parse HEAD", "git ls-files | wc -l 2>&1"),
    ],
)
async def test_listed_commands_run_unasked(line, root):
    assert await unasked(line, root)
    assert output_of(line, root)


@pytest.mark.parametrize(
    "line",
    [
        *(
            "cat a",
            "ls > f",
            "ls; touch f",
            "ls $A",
            "ls ..",
            "ls /",
            "ls out/",
            "ls -RL",
            "./ls",
            "cd",
            "cd -",
        ),
        *("cd out && ls", "head a", "wc --files0-from=a", "git", "git branch new", "git branch -D main"),
        *("git diff --output=f", "git diff --ext-diff", "git diff --no-index a sub/b", "git -c a=b status"),
        *("git log --show-signature", "git log --format=%G?", "git status -v", "git diff a ../user"),
    ],
)
async def test_others_do_not(line, root, sh):
    sh("ln -s ../user out")
    assert not await unasked(line, root)


SUBMODULE = "git init -q in; cd in; echo 1 > c; git add c; git commit -qm c; cd ..; git add in 2>&1; "
EMBEDDED = "git clone -q --bare . in; git -C in config core.bare false; git -C in config core.worktree ..; "


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("git config core.fsmonitor $TRAP", "git status"),
        ("git config diff.external $TRAP", "git diff"),
        ("git config diff.x.textconv $TRAP; echo '* diff=x' > .gitattributes", "git show"),
        ("git config filter.x.clean $TRAP; echo '* filter=x' > .gitattributes", "git diff --stat"),
        ("git config -f more core.fsmonitor $TRAP; git config include.path ../more", "git status"),
        ("git checkout -q a; touch -d 2001-01-01 a; cp $TRAP .git/hooks/post-index-change", "git diff"),
        (SUBMODULE + "git -C in config core.fsmonitor $TRAP", "git status"),
        (EMBEDDED + "git -C in config core.fsmonitor $TRAP", "cd in && git status"),
    ],
)
async def test_a_repository_that_would_run_something_asks(setup, line, root, user, sh):
    trap = user / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {user}/sprung\n")
    trap.chmod(0o755)
    sh(f"TRAP={trap}; {setup}")
    assert not await unasked(line, root)
    assert not (user / "sprung").exists()
    output_of(line, root)
    assert (user / "sprung").exists()


async def test_usual_settings_submodules_and_worktrees_do_not_ask(root, sh):
    sh(
        SUBMODULE
        + "git remote add origin ../x; git config core.hooksPath .husky; git worktree add -q ../tree"
    )
    assert await unasked("git status && git diff", root)
    assert await unasked("git status", root.parent / "tree")


async def test_status_leaves_the_index_alone(root, sh):
    sh("git checkout -q a; touch -d 2001-01-01 a")
    before = (root / ".git/index").read_bytes()
    output_of("git status", root)
    assert (root / ".git/index").read_bytes() == before


async def test_secrets_are_not_printed(root, sh):
    sh("echo KEY=1 > .env; git add .env; git commit -qm two; git tag blob HEAD:.env; echo KEY=2 > .env")
    blob = sh("git rev-parse HEAD:.env").strip()
    for line in (
        "git diff",
        "git show",
        "git log -p",
        "git show HEAD:.env",
        f"git show {blob}",
        "git show -s blob",
    ):
        assert "KEY" in output_of(line, root)
        assert not await unasked(line, root), line
    for line in ("git diff --stat", "git diff a", "git log", "git show HEAD~1", "git status"):
        assert await unasked(line, root), line
        assert "KEY" not in output_of(line, root)


async def test_files_of_the_repository_outside_the_root_are_not_printed(root):
    for line in ("git diff", "git show HEAD:a"):
        assert not await unasked(line, root / "sub")
    assert await unasked("git diff .", root / "sub")


async def test_the_projects_own_ls_asks(root, sh, monkeypatch):
    sh("mkdir bin; touch bin/ls")
    monkeypatch.setenv("PATH", f"{root}/bin:{os.environ['PATH']}")
    assert not await unasked("ls", root)
