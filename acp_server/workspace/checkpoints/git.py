"""A private git directory that ignores the project's settings. It applies ignore rules and reads git's objects."""

import io
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.workspace import programs

TIMEOUT_SECONDS = 60.0  # for one git command


class GitFailed(BatonError):
    pass


def joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Git:
    """The git directory `folder` over the work tree `root`, for one job on one thread."""

    def __init__(self, folder: Path, root: str) -> None:
        self.folder, self.root = folder, root
        self._running: subprocess.Popen[bytes] | None = None
        self.stopped = False

    def create(self) -> None:
        for name in ("objects/pack", "refs/kept", "info"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        other_case = self.root.swapcase()
        folds = (
            other_case != self.root and os.path.exists(other_case) and os.path.samefile(other_case, self.root)
        )
        (self.folder / "config").write_text(f"[core]\nrepositoryFormatVersion = 0\nignoreCase = {folds}\n")
        if theirs := self.ask_project("config", "-z", "--path", "core.excludesFile"):
            self.ask_project(
                "config", "--file", str(self.folder / "config"), "core.excludesFile", *split(theirs)
            )
        # Last, so that a directory with a HEAD is whole.
        (self.folder / "HEAD").write_text("ref: refs/latest\n")

    def run(self, *words: str, feed: bytes = b"", fine: Sequence[int] = (0,)) -> bytes:
        private = {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": self.root,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_FLUSH": "0",
        }
        return self._run(words, private, feed, fine)

    def ask_project(self, *words: str) -> bytes:
        """Run git in the user's own repository. Only for `config`, `rev-parse` and `ls-files`.

        Reading an index could start a file monitor, or a fetch, that the repository names. Both are off.
        """
        try:
            return self._run(("-c", "core.fsmonitor=", *words), {"GIT_ALLOW_PROTOCOL": ""}, b"", (0,))
        except GitFailed:
            return b""

    def sizes(self, names: Sequence[str]) -> dict[str, int]:
        feed = "".join(f"{name}\n" for name in names).encode()
        lines = self.run("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
        return {name: self._size(name, line) for name, line in zip(names, lines, strict=True)}

    def read(self, names: Sequence[str]) -> dict[str, bytes]:
        feed = "".join(f"{name}\n" for name in names).encode()
        stream = io.BytesIO(self.run("cat-file", "--batch=%(objectsize)", feed=feed) if names else b"")
        return {name: stream.read(self._size(name, stream.readline()) + 1)[:-1] for name in names}

    def stop(self) -> None:
        """Make the running command and all later ones fail. Any thread may call it."""
        self.stopped = True
        if running := self._running:
            running.terminate()

    def check_not_stopped(self) -> None:
        if self.stopped:
            raise BatonError("The checkpoint was cancelled")

    def _size(self, name: str, line: bytes) -> int:
        if not line.strip().isdigit():
            raise GitFailed("That checkpoint is damaged", f"{self.folder} lacks the object {name}")
        return int(line)

    @cached_property
    def _program(self) -> str:
        if (program := programs.find("git", [self.root])) is None:
            raise BatonError("Cannot keep checkpoints", "git is not installed", "install git")
        return program

    def _run(self, words: Sequence[str], extra: Mapping[str, str], feed: bytes, fine: Sequence[int]) -> bytes:
        inherited = programs.without_credentials(os.environ)
        env = {name: value for name, value in inherited.items() if not name.startswith("GIT_")} | dict(extra)
        pipe = subprocess.PIPE
        argv = [self._program, *words]
        with subprocess.Popen(argv, cwd=self.root, env=env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            self._running = process
            try:
                self.check_not_stopped()
                output, complaint = process.communicate(feed, TIMEOUT_SECONDS)
            finally:
                process.terminate()
        self.check_not_stopped()
        if process.returncode not in fine:
            raise GitFailed(f"Checkpoints of {self.root} failed", complaint.decode(errors="replace").strip())
        return output
