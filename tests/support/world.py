"""A user's machine in a scratch folder: a home, a git workspace and a clean environment."""

import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from acp_server.store.locks import is_held
from tests.support import parts

BATON = str(Path(sys.executable).with_name("baton"))
PATIENCE = 30  # seconds; only a failing test waits this long
_GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


class World:
    """`user` is $HOME, `home` is Baton's home, and `root` is a git repository with one empty commit."""

    def __init__(self, folder, model):
        self.folder, self.model = Path(folder).resolve(), model
        self.user = self.folder / "user"
        self.home = self.user / ".baton"
        self.write(self.user / ".gitconfig", _GIT_CONFIG)
        self.env = {
            "HOME": str(self.user),
            "BATON_HOME": str(self.home),
            "PATH": parts.path_with_tools(),
            "BATON_LANGUAGE_SERVERS": "",  # none of this computer's, unless a test names it
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.folder),
            **model.environment(),
        }
        if sys.platform == "win32":
            self.env |= {
                name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "TMP", "PATHEXT", "COMSPEC")
            }
            self.env["USERPROFILE"] = str(self.user)
        self._processes = []
        self.root = self.repository("project")

    def environment(self, changes=None):
        """`env` with changes; None removes a variable."""
        return {name: str(value) for name, value in (self.env | (changes or {})).items() if value is not None}

    def use(self, dialect):
        """Processes started from now on talk to the model as `openai`, `anthropic` or `responses`."""
        self.env |= self.model.environment(dialect)

    def forget_model(self):
        for name in self.model.environment():
            self.env.pop(name, None)

    def configure(self, text):
        """Write `config.toml`."""
        self.home.mkdir(mode=0o700, exist_ok=True)
        return self.write(self.home / "config.toml", text)

    # Files. A relative path is in `root`; bytes and line ends are kept exactly.

    def path(self, name):
        return Path(name) if Path(name).is_absolute() else self.root / name

    def write(self, name, content):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return self.path(name).read_bytes().decode()

    def exists(self, name):
        return self.path(name).exists()

    def repository(self, name):
        """Another git repository, beside `root`."""
        path = self.folder / name
        path.mkdir(parents=True)
        self.git("init", "-q", "--template=", cwd=path)
        self.git("commit", "-q", "--allow-empty", "-m", "Start", cwd=path)
        return path

    def git(self, *words, cwd=None):
        done = self.execute("git", *words, cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    # The home

    @property
    def log(self):
        path = self.home / "logs" / "baton.log"
        return self.read(path) if path.exists() else ""

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.home / "state.db", timeout=PATIENCE, isolation_level=None)) as db:
            return db.execute(query, values).fetchall()

    # Processes

    def run(self, *words, stdin="", cwd=None, env=None):
        """Run `baton` to its end, with no terminal. Async tests use `arun`, so that their editors go on."""
        return self.execute(BATON, *words, stdin=stdin, cwd=cwd, env=env)

    async def arun(self, *words, **options):
        return await asyncio.to_thread(self.run, *words, **options)

    def execute(self, *command, stdin="", cwd=None, env=None):
        """Run any program in this world. `stdin` may be text or bytes; the output is text."""
        done = subprocess.run(
            [str(word) for word in command],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=PATIENCE * 3,
            **self._place(cwd, env),
        )
        done.stdout, done.stderr = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
        return done

    def start(self, *words, cwd=None, env=None, **options):
        """Start `baton` with text pipes, unless `options` for Popen say otherwise. It ends with the test."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"encoding": "utf-8"}
        process = subprocess.Popen([BATON, *map(str, words)], **(self._place(cwd, env) | pipes | options))
        self._processes.append(process)
        return process

    def _place(self, cwd, env):
        # A session of its own keeps the process from the terminal that runs the tests.
        return {"cwd": cwd or self.root, "env": self.environment(env), "start_new_session": True}

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()
        self._end_resident_processes()

    def _end_resident_processes(self):
        """A gateway or a worker detaches itself, so it is found by the lock that it holds."""
        for path in (self.home / "gateway.lock", *self.home.glob("workers/*/gateway.lock")):
            with suppress(OSError, ValueError):
                if is_held(path):
                    os.kill(pid := int(path.read_text()), signal.SIGKILL)
                    wait_until(lambda: not is_held(path), f"process {pid} to end")  # noqa: B023


def is_running(pid):
    """False for a zombie too: in a container nothing may reap it."""
    if sys.platform == "linux":
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False
    if sys.platform == "win32":  # where signal 0 is Ctrl-C
        import _winapi

        with suppress(OSError):
            process = subprocess.Handle(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid))
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        return False
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def wait_until(condition, what="", seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what or condition}"
        time.sleep(0.01)
    return value


async def until(condition, what="", seconds=PATIENCE):
    """`wait_until` for async tests."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what or condition}"
        await asyncio.sleep(0.01)
    return value
