"""Which names a draft leaves out, by git's rules. Git is asked once for each name, until a rule changes."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.workspace import programs
from acp_server.workspace.checkpoints.git import TIMEOUT_SECONDS, Git
from acp_server.workspace.checkpoints.ignore import Tracked, outer_rules
from acp_server.workspace.draft.folder import Folder, child, is_folder, parent, parents
from acp_server.workspace.roots import workspace_of

_CACHES = ("__pycache__", "node_modules", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_CACHES_WITHOUT_GIT = (
    "target",
    "venv",
    "*.egg-info",
    ".tox",
    ".nox",
    ".gradle",
    ".next",
    ".cache",
    ".hypothesis",
)
_PIPE_BYTES = 4096  # the least that a pipe holds


class RepositoryRules:
    """What is the same in the root and in its view: the tracked files, and the rules kept outside the tree."""

    def __init__(self, folder: Path, root: str) -> None:
        self.root, self.program = root, programs.find("git", [root])
        self.git, self._tracked = Git(folder, root), Tracked()
        self.rules: bytes | None = None

    def refresh(self) -> None:
        if not self.program:
            return
        has_git = os.path.lexists(os.path.join(workspace_of(self.root), ".git"))
        caches = (f"{name}/".encode() for name in (*_CACHES, *(() if has_git else _CACHES_WITHOUT_GIT)))
        rules = b"\n".join([*caches, *outer_rules(Path(self.root))])
        if not (self.git.folder / "HEAD").exists():
            self.git.create()
            self.rules = None
        if rules != self.rules:
            (self.git.folder / "info/exclude").write_bytes(rules)
            self.rules = rules
        self._tracked.refresh(self.git)

    def tracks(self, name: str) -> bool:
        """That file, or any in that folder."""
        for folder in (*parents(name), "") if self.program else ():
            if not self._tracked.knows(folder) and (
                not folder or os.path.exists(f"{self.root}/{folder}/.git")
            ):
                self._tracked.add_repository(self.git, folder)
        return name in self._tracked.hashes


class DraftIgnoreRules:
    """Those of one tree. `enter` starts a program where `tree` is at the root's path."""

    def __init__(self, repository: RepositoryRules, tree: Folder, enter: Sequence[str] = ()) -> None:
        self._repository, self._tree, self._enter = repository, tree, enter
        self._answers: dict[str, tuple[int, dict[tuple[str, bool], bool]]] = {}  # by folder, with its rules
        self._rules: dict[str, int] = {}
        self._git: tuple[subprocess.Popen[bytes], threading.Timer] | None = None

    def __enter__(self) -> None:
        """For one look at the tree, during which the rules count as unchanged."""
        self._rules.clear()

    def __exit__(self, *_: object) -> None:
        if self._git:
            (process, timer), self._git = self._git, None
            timer.cancel()
            process.kill()
            process.communicate()

    def among(self, folder: str, entries: Mapping[str, os.stat_result]) -> set[str]:
        """Those of a folder's entries that a rule matches, tracked or not."""
        if not entries or not self._repository.program:
            return entries.keys() & {*_CACHES, *_CACHES_WITHOUT_GIT}
        rules = self._rules_in(folder)
        if folder not in self._answers or self._answers[folder][0] != rules:
            self._answers[folder] = rules, {}
        answers, keys = self._answers[folder][1], [(name, is_folder(one)) for name, one in entries.items()]
        new = [key for key in keys if key not in answers]
        answers.update(zip(new, self._ask([child(folder, name) for name, _ in new]), strict=True))
        return {key[0] for key in keys if answers[key]}

    def _rules_in(self, folder: str) -> int:
        if folder not in self._rules:
            outer, own = self._rules_in(parent(folder)) if folder else self._repository.rules, None
            with suppress(PermissionError):
                own = self._tree.read(child(folder, ".gitignore"))
            self._rules[folder] = hash((outer, own and own.data))
        return self._rules[folder]

    def _ask(self, names: Sequence[str]) -> list[bool]:
        answers: list[bool] = []
        batch = b""
        for name in names:
            # The dot keeps a name that starts with a colon from being read as an option of the path.
            line = os.fsencode(f"./{name}\0")
            if batch and len(batch + line) > _PIPE_BYTES:
                answers, batch = answers + self._exchange(batch), b""
            batch += line
        return answers + self._exchange(batch) if batch else answers

    def _exchange(self, batch: bytes) -> list[bool]:
        process, output = self._started(), b""
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(batch)
        while output.count(0) < 4 * batch.count(0):  # a file, a line, a pattern and the name
            if not (more := process.stdout.read(1 << 16)):
                raise BatonError("Cannot tell which of the draft's files are ignored", "git gave no answer")
            output += more
        return [bool(pattern) and not pattern.startswith(b"!") for pattern in output.split(b"\0")[2::4]]

    def _started(self) -> "subprocess.Popen[bytes]":
        if not self._git:
            repository = self._repository
            # A private git folder, so that no setting of the project's, or of a command's making, runs anything.
            where = ["-C", repository.root, f"--git-dir={repository.git.folder}", "--work-tree=."]
            process = subprocess.Popen(
                [
                    *self._enter,
                    str(repository.program),
                    *where,
                    "check-ignore",
                    "--no-index",
                    "-vnz",
                    "--stdin",
                ],
                bufsize=0,
                env={"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_FLUSH": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self._git = process, threading.Timer(TIMEOUT_SECONDS, process.kill)
            self._git[1].daemon = True
            self._git[1].start()
        return self._git[0]
