"""What Windows and macOS do differently from Linux. Each test holds on all three."""

import asyncio
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from acp_server.store.locks import folder_to_ourselves, is_held, try_lock
from acp_server.terminal import outside
from acp_server.tools.shell import process
from acp_server.tools.shell.windows import find_bash
from acp_server.workspace.checkpoints import watch
from acp_server.workspace.checkpoints.git import Git
from acp_server.workspace.checkpoints.repository import Checkpoints
from acp_server.workspace.files import contents
from acp_server.workspace.files.times import changed_ns
from acp_server.workspace.roots import as_listed
from tests.support.model import call
from tests.support.world import is_running, until

PYTHON = f"'{Path(sys.executable).as_posix()}'"


@pytest.fixture
def run(children, root):
    def start(command, timeout=60):
        argv = process.shell_argv(command)
        return process.run(children, argv, str(root), os.environ, timeout, lambda _: None, root / "spill")

    return start


@pytest.mark.parametrize(
    "text", [r"a\\b\n\\", r'\"x y\" \\"', "*", "é 日本 %PATH% ^&", "a\nb", "x" * 9000], ids=range(6)
)
async def test_a_command_reaches_the_shell_as_written(run, root, text):
    ran = await run(f"printf '<%s>' '{text}' \"$BATON_COMMAND\" > said; exit 3")
    assert (ran.code, (root / "said").read_bytes().decode()) == (3, f"<{text}><>")


async def test_what_a_command_started_ends_with_it(run, root):
    (root / "family.py").write_text(
        "import subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)'])\n"
        "open('pid', 'w').write(f'{child.pid} '); child.wait()"
    )
    running = asyncio.create_task(run(f"{PYTHON} family.py"))
    pid = int(await until(lambda: (root / "pid").exists() and (root / "pid").read_text()))
    assert is_running(pid)
    running.cancel()
    await until(lambda: not is_running(pid))


async def test_what_a_command_left_running_ends_with_the_session(run, root, children):
    (root / "leave.py").write_text(
        "import subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)'], stdout=-3, stderr=-3)\n"
        "open('pid', 'w').write(str(child.pid))"
    )
    assert (await run(f"{PYTHON} leave.py")).code == 0
    pid = int((root / "pid").read_text())
    assert is_running(pid)
    await children.close()
    await until(lambda: not is_running(pid))


def program(path, prints=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from distlib.scripts import ScriptMaker

        maker = ScriptMaker(None, str(path.parent))
        maker.variants, maker.script_template = {""}, f"print({prints!r})"
        maker.make(f"{path.name} = unused:unused")
    else:
        path.write_text(f"#!/bin/sh\necho '{prints}'")
        path.chmod(0o755)


@pytest.mark.parametrize("on_path", ["Git/cmd", "Git/bin", "Git/mingw64/bin", "user/scoop/shims"])
def test_gits_bash_is_found_however_git_was_installed(root, monkeypatch, on_path):
    for name in ("Git/bin/bash.exe", "Git/usr/bin/bash.exe", "System32/bash.exe"):
        (root / name).parent.mkdir(parents=True)
        (root / name).touch()
    program(root / on_path / "git", prints=(root / "Git/mingw64/libexec/git-core").as_posix())
    monkeypatch.setenv("PATH", os.pathsep.join([str(root / "System32"), str(root / on_path)]))
    assert find_bash() == str(root / "Git/bin/bash.exe")


async def test_the_users_editor_is_found_on_path_and_never_in_the_project(root, user, monkeypatch):
    if sys.platform == "win32":
        (user / "code.cmd").write_text("@echo edited>%2\n")
    else:
        (user / "code").write_text('#!/bin/sh\necho edited >"$2"')
        (user / "code").chmod(0o755)
    program(root / "code")
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", str(user))
    monkeypatch.setenv("VISUAL", "code --wait")
    assert await outside.edit("a&b.py", "proposed\n") == "edited\n"


def test_a_lock_leaves_no_file(root):
    with try_lock(root / "one"):
        assert is_held(root / "one")
    (root / "of the dead").touch()
    assert not is_held(root / "of the dead")
    assert os.listdir(root) == []


def test_two_processes_take_turns_in_a_folder(root):
    code = f"""
from pathlib import Path
from {folder_to_ourselves.__module__} import folder_to_ourselves
print(flush=True); input()
for _ in range(100):
    with folder_to_ourselves({str(root)!r}):
        Path("count").write_text(str(int(Path("count").read_text()) + 1))
"""
    (root / "count").write_text("0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    both = [subprocess.Popen([sys.executable, "-c", code], cwd=root, **pipes) for _ in range(2)]
    for one in both:
        one.stdout.readline()
    for one in both:
        os.write(one.stdin.fileno(), b"\n")
    for one in both:
        one.communicate()
    assert (root / "count").read_text() == "200"


def test_a_write_moves_the_time_of_change(root):
    (file := root / "f").write_text("1")
    made = changed_ns(file.stat())
    while time.time_ns() < made + 50_000_000:  # file times come from a coarse clock
        file.write_text("2")
    assert changed_ns(file.stat()) > made


def test_a_file_has_one_name(root):
    (root / "Docs").mkdir()
    (root / "Docs/README.md").touch()
    other = root / "docs/readme.MD"
    assert as_listed(str(other), str(root)) == str(root / "Docs/README.md" if other.exists() else other)
    assert as_listed(str(root / "Docs/new/File"), str(root)) == str(root / "Docs/new/File")


def test_undo_removes_and_restores_a_read_only_file(root, user):
    (file := root / "f").write_bytes(b"a\r\nb\n")
    file.chmod(0o444)
    was = contents.on_disk(str(file))
    assert contents.put(str(file), was, None, user) and not file.exists()
    assert contents.put(str(file), None, was, user)
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"a\r\nb\n", 0o444)


async def test_checkpoints_without_a_watcher_ask_git_only_when_the_rules_change(root, user, monkeypatch):
    monkeypatch.setattr(watch, "_LOCAL", ())
    asked, run_git = [], Git.run
    monkeypatch.setattr(
        Git, "run", lambda git, *words, **more: asked.append(words) or run_git(git, *words, **more)
    )
    for name, text in {
        ".gitignore": "*.log\nout/\n",
        "a/b/é.log": "1",
        "a/out/x": "1",
        "a/kept": "1",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    kept = Checkpoints(user / "state", str(root))

    async def changed_since(before):
        changes = await kept.changes(before, await kept.take())
        return {Path(change.path).relative_to(root).as_posix(): change.after for change in changes}

    before = await kept.take()
    asked.clear()
    (root / "a/kept").write_bytes(b"2\r\n\x1a")
    (root / "a/b/é.log").write_text("22")
    assert await changed_since(before) == {"a/kept": b"2\r\n\x1a"}
    assert not asked

    (root / "a/.gitignore").write_text("!*.log")
    (root / "a/out/x").unlink()
    (root / "a/out").rmdir()
    (root / "a/out").write_text("no longer a folder")
    before = await kept.take()
    for name in ("a/b/é.log", "a/out"):
        (root / name).write_text("3")
    assert await changed_since(before) == {"a/b/é.log": b"3", "a/out": b"3"}
    await kept.drop()


async def test_a_file_that_has_no_place_to_go_fails_and_the_turn_goes_on(model, world, launch):
    """On Windows the drive is missing, and a drive is its own parent."""
    path = "Q:/new/a.txt" if sys.platform == "win32" else str(world.write("file", "") / "new" / "a.txt")
    model.script(call("write_file", path=path, content="a\n"), "It cannot be written.")
    await (await (await launch()).new()).prompt("Write it")
    assert "NOT applied" in model.last.results[0]
