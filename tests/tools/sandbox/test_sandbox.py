import asyncio
import os
import shlex
import socket
import sys

import pytest

from acp_server.errors import BatonError
from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.tools.shell import process, sandboxed


@pytest.fixture
def confined(root, user, children):
    (user / "state").mkdir()
    (user / "state/state.db").write_text("private")
    guarded = GuardedFiles()

    def start(command, home=user / "state", cwd=root, shown=lambda text: None):
        box = launch.Sandbox(
            guarded, [str(cwd)], [str(cwd)], home, root.parent / "scratch", root.parent / "own"
        )
        argv = box.wrap(process.shell_argv(command), str(cwd))
        return process.run(children, argv, str(cwd), os.environ, 60, shown, root.parent / "spill")

    return start


def python(code):
    return shlex.join([sys.executable, "-c", code])


async def test_ordinary_work_goes_on(confined, root, sh):
    assert launch.available()
    sh("git init -q; echo 1 > .env.example")
    work = python("import asyncio; asyncio.run(asyncio.sleep(0))")
    ran = await confined(f"mkdir a && cp .env.example a/b && mktemp && git status -s && {work} && exit 7")
    assert ran.code == 7, ran.output
    assert (root / "a/b").read_text() == "1\n"
    assert ran.output.startswith(f"{root.parent}/scratch/") and "?? a/" in ran.output


async def test_nothing_is_written_outside(confined, user, sh):
    sh("ln -s ../user out; echo 1 > ../user/file")
    await confined("touch ../user/a out/b; ln ../user/file link && echo 2 > link; rm out/file")
    assert sorted(os.listdir(user)) == ["file", "state"]
    assert (user / "file").read_text() == "1\n"


@pytest.mark.parametrize(
    "change",
    [
        *("echo x >> .git/config", "touch .git/hooks/x", "mv .git old", "echo x > .envrc", "rm .envrc"),
        *("touch deep/er/.git/x", "touch .claude/settings.json", "touch .baton/config.toml"),
        *("mkdir -p .vscode && touch .vscode/tasks.json", "rmdir .baton", "mv .idea other"),
    ],
)
async def test_what_runs_by_itself_cannot_be_changed(change, confined, sh):
    sh("git init -q; git init -q deep/er; mkdir .claude .idea; touch .envrc .idea/workspace.xml")
    assert (await confined(f"echo began; {change} || echo refused")).output.split()[-1] == "refused"


async def test_no_repository_is_planted_and_a_kill_leaves_nothing(confined, root):
    ready = asyncio.Event()
    waiting = "echo ready; until [ -e go ]; do sleep .01; done; mkdir -p .git/a || touch no; sleep 99"
    running = asyncio.create_task(confined(waiting, shown=lambda text: ready.set()))
    await ready.wait()
    assert (await confined("git init")).code
    (root / "go").touch()
    async with asyncio.timeout(30):
        while not (root / "no").exists():
            await asyncio.sleep(0.01)
        running.cancel()
        while sorted(os.listdir(root)) != ["go", "no"]:
            await asyncio.sleep(0.01)


async def test_links_made_by_one_command_open_nothing_for_the_next(confined, root, sh):
    sh("git init -q; touch .git/hooks/x; mkdir .ssh; echo private > .ssh/config")
    await confined("ln -s .git/hooks/x .env; ln -s .ssh/config .envrc; ln -s ../user/state .baton2")
    ran = await confined("touch .git/hooks/y; cat .envrc .baton2/state.db; echo done")
    assert "private" not in ran.output and ran.output.endswith("done\n")
    assert not (root / ".git/hooks/y").exists()


async def test_secrets_and_the_home_cannot_be_read(confined, sh):
    paths = (
        ".env a/b/c/d/e.pem .aws/credentials ~/.ssh/id_rsa ~/.netrc ~/.config/gh/hosts.yml ~/code/app/.env"
    )
    sh(f"for f in {paths}; do mkdir -p $(dirname $f); echo private > $f; done; echo public > ~/notes")
    await confined("mv .aws moved; mv .env moved; ln .env linked")
    ran = await confined(f"cat {paths} moved moved/* linked ~/state/state.db ~/notes")
    assert "private" not in ran.output and "public" in ran.output


async def test_a_secret_that_appears_later_is_hidden_too(confined, root):
    await confined("true")
    (root / ".env").write_text("private")
    assert "Permission denied" in (await confined("cat .env")).output


async def test_a_home_inside_the_root_is_out_of_reach(confined, root, sh):
    sh("mkdir -p a/home/.git; echo private | tee a/home/state.db a/home/.git/x")
    script = "cat a/home/state.db a/home/.git/x; touch a/home/config.toml; mv a b; touch fine"
    assert "private" not in (await confined(script, home=root / "a/home")).output
    assert sorted(os.listdir(root / "a/home")) == [".git", "state.db"]
    assert (root / "fine").exists()


async def test_a_root_inside_the_home_is_all_that_shows_of_it(confined, user):
    (inner := user / "state/chats/one").mkdir(parents=True)
    assert "private" not in (await confined("touch fine; cat ../../state.db", cwd=inner)).output
    assert (inner / "fine").exists()


@pytest.mark.parametrize(
    ("family", "kind"),
    [("AF_INET", "SOCK_STREAM"), ("AF_UNIX", "SOCK_STREAM"), ("AF_UNIX", "SOCK_DGRAM")],
)
async def test_listeners_outside_cannot_be_reached(family, kind, confined, root, sh, monkeypatch):
    monkeypatch.chdir(root)  # a socket's path must be short
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else "listener")
        if kind == "SOCK_STREAM":
            listener.listen()
        made = f"socket({family})" if kind == "SOCK_STREAM" else "socketpair(AF_UNIX, SOCK_DGRAM)[0]"
        call = python(f"from socket import *; {made}.connect({listener.getsockname()!r}); print('in' * 2)")
        assert sh(call) == "inin\n"
        ran = await confined(call)
    assert "inin" not in ran.output and "Error" in ran.output


def test_a_sessions_scratch_is_private_and_never_a_link(root, user):
    session = user / "state/sessions/one"
    scratch = launch.scratch_for(session)
    assert launch.scratch_for(session) == scratch
    assert scratch.stat().st_mode & 0o777 == 0o700 and not scratch.is_relative_to(user)
    scratch.rmdir()
    scratch.symlink_to(root)
    fresh = launch.scratch_for(session)
    scratch.unlink()
    assert fresh.is_dir() and fresh.resolve() != root
    launch.forget_scratch(session)
    assert not fresh.exists()


async def test_processes_outside_cannot_be_reached(confined):
    assert (await confined(f"kill -0 {os.getpid()} 2>/dev/null || echo refused")).output == "refused\n"


async def test_secrets_are_followed_as_folders_come_move_and_go(confined, sh):
    await confined("true")
    changes = ("mkdir -p a/b; echo private > a/b/.env", "mv a c; mkdir -p a/b", "echo private > a/b/x.pem")
    for change in (*changes, "mv a d; mv c a", "rm -r a; mkdir -p a/b; echo private > a/b/.npmrc"):
        sh(change)
        ran = await confined("grep -rs private .; echo ran")
        assert ran.output == "ran\n", change


async def test_a_command_is_stopped_before_it_fills_a_disk(root, monkeypatch):
    monkeypatch.setattr(sandboxed, "_free", lambda folder: next(free))
    free, running = iter([10 << 20, 9 << 20, 4 << 20, 4 << 20]), asyncio.create_task(asyncio.Event().wait())
    box = sandboxed.Sandboxed([], {}, None, [], set(), (str(root),))
    with pytest.raises(BatonError, match="filling up, with 4 MB left"):
        await sandboxed.watched(None, box, running)
    assert running.cancelled()
