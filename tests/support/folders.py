"""Fixtures for tests that call tools and the workspace directly, with no `baton` process."""

import os
import shutil
import subprocess

import pytest

from acp_server.tools.shell import process


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The home folder of a user with no settings."""
    folder = tmp_path.resolve() / "user"
    folder.mkdir(exist_ok=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
async def children():
    yield (made := process.Children())
    await made.close()


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "the project"
    folder.mkdir()
    return folder


@pytest.fixture
def sh(root):
    """Runs a script in the root as the user would, and gives what it printed."""
    who = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

    def run(script):
        bash = shutil.which("bash")  # Windows would look in System32 first, where WSL's is
        done = subprocess.run(
            [bash, "-ec", script], cwd=root, env=os.environ | who, capture_output=True, errors="replace"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
