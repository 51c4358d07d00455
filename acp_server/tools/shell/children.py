"""Starting, reading and ending child processes: all of it that differs between operating systems."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache

from acp_server.errors import BatonError

_CHUNK = 1 << 16


def shell_argv(command: str) -> list[str]:
    return [*_shell(), "-c", command]


def _in_thread(work: Callable[[], int], done: "asyncio.Future[int]") -> None:
    """Run `work` in a thread of its own. Long commands would use up the few threads of the loop's executor."""

    def wait() -> None:
        result = work()
        with suppress(RuntimeError):  # the loop has closed
            done.get_loop().call_soon_threadsafe(done.set_result, result)

    threading.Thread(target=wait, daemon=True).start()


if sys.platform == "win32":
    from acp_server.tools.shell.windows import CREATE_SUSPENDED, ProcessGroup, find_bash, resume_process

    # Git Bash splits a Windows command line by rules of its own, which drop backslashes and expand `*`.
    # So a command travels in the environment, and one bash hands it to another.
    _RELAY = 'set -- "$BATON_COMMAND"; unset BATON_COMMAND; exec "$BASH" --noprofile --norc -c "$1"'

    @cache
    def _shell() -> tuple[str, ...]:
        if not (bash := find_bash()):
            raise BatonError("Cannot run commands", "Git Bash was not found", "install Git for Windows")
        return bash, "--noprofile", "--norc"

    class Children:
        """The commands of one Baton session, and all that they left running."""

        def __init__(self) -> None:
            self._group: ProcessGroup | None = None

        def add(self, process: int) -> None:
            self._group = self._group or ProcessGroup(ends_when_closed=True)
            self._group.add(process)

        def stop(self) -> set[int]:
            """None is paused here: that is for sandboxed commands, and Windows has no sandbox."""
            return set()

        def resume(self, stopped: Collection[int]) -> None:
            assert not stopped

        async def close(self) -> None:
            if self._group:
                self._group.close()
                self._group = None

    class Child:
        def __init__(
            self,
            children: Children,
            argv: Sequence[str],
            cwd: str,
            env: Mapping[str, str],
            heard: Callable[[bytes], None],
        ) -> None:
            self._loop, self._heard, self._listening = asyncio.get_running_loop(), heard, True
            *shell, command = argv
            self._process = subprocess.Popen(
                [*shell, _RELAY],
                cwd=cwd,
                env={**env, "BATON_COMMAND": command},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP
                | subprocess.CREATE_NO_WINDOW
                | CREATE_SUSPENDED,
            )
            try:
                children.add(self._process.pid)
                self._group = ProcessGroup(ends_when_closed=False)
                self._group.add(self._process.pid)
                resume_process(self._process.pid)  # only now, so that all it starts is in both groups
            except OSError:
                self._process.kill()
                raise
            self.exited: asyncio.Future[int] = self._loop.create_future()
            _in_thread(self._wait, self.exited)

        def _wait(self) -> int:
            reader = threading.Thread(target=self._read, daemon=True)
            reader.start()
            code = self._process.wait()
            reader.join(0.2)  # a background child may hold the pipe for ever
            return code

        def _read(self) -> None:
            assert self._process.stdout
            with self._process.stdout as pipe, suppress(RuntimeError):
                while data := os.read(pipe.fileno(), _CHUNK):
                    asyncio.run_coroutine_threadsafe(self._pass_on(data), self._loop).result()

        async def _pass_on(self, data: bytes) -> None:
            if self._listening:
                self._heard(data)

        def kill(self) -> None:
            self._group.kill()

        def stop_listening(self) -> None:
            self._listening = False
            self._group.close()

else:
    _SWEEP_SECONDS = 2.0
    _PIPE_CHUNKS = 16  # the most that a pipe can hold
    # Reads lists of sessions until Baton is gone, however it died, then ends those of the last list.
    _WARDEN = """
    while read -r line; do sessions=$line; done
    for id in $sessions; do kill -s KILL -- "-$id"; pkill -KILL -s "$id"; done
    """

    @cache
    def _shell() -> tuple[str, ...]:
        # The system's comes first: PATH often starts with a project's own folder.
        for folder in filter(os.path.isabs, ["/opt/homebrew/bin", "/bin", *os.get_exec_path()]):
            if os.access(bash := os.path.join(folder, "bash"), os.X_OK):
                return bash, "--noprofile", "--norc"
        return ("/bin/sh",)

    def _members(sessions: Collection[int]) -> dict[int, int]:
        """The session of each live process in or descended from these. Empty where there is no /proc."""
        found: dict[int, int] = {}
        children: dict[int, list[int]] = {}
        for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
            with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                state, parent, _, session = file.read(512).rpartition(b")")[2].split()[:4]
                children.setdefault(int(parent), []).append(int(name))
                if int(session) in sessions and state != b"Z":
                    found[int(name)] = int(session)
        todo = list(found)
        for pid in todo:
            strays = [child for child in children.get(pid, ()) if child not in found]
            found |= dict.fromkeys(strays, found[pid])
            todo += strays
        return found

    def _signal(target: int, number: int) -> bool:
        try:
            os.kill(target, number)
        except OSError:
            return False
        return True

    def _kill(sessions: Collection[int]) -> None:
        # `timeout`, `setsid` and job control leave the group. It is stopped first, so that none is missed.
        for session in sessions:
            _signal(-session, signal.SIGSTOP)
        for target in (*_members(sessions), *(-session for session in sessions)):
            _signal(target, signal.SIGKILL)

    class Children:
        """The commands of one Baton session, and all that they left running.

        Each is a POSIX session. Empty ones are soon dropped, as their ids get reused.
        """

        def __init__(self) -> None:
            self._ids: set[int] = set()
            self._warden: subprocess.Popen[bytes] | None = None
            self._sweeper: asyncio.TimerHandle | None = None

        def add(self, session: int) -> None:
            self._ids.add(session)
            self._tell_warden()
            if not self._sweeper:
                self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)

        def stop(self) -> set[int]:
            """Pauses them all, and returns what `resume` needs."""
            stopped = {-session for session in self._ids if _signal(-session, signal.SIGSTOP)}
            while self._ids and (others := _members(self._ids).keys() - stopped):  # one may just have forked
                for process in others:
                    _signal(process, signal.SIGSTOP)
                stopped |= others
            return stopped

        def resume(self, stopped: Collection[int]) -> None:
            for target in stopped:
                _signal(target, signal.SIGCONT)

        def _sweep(self) -> None:
            groupless = {session for session in self._ids if not _signal(-session, 0)}
            if groupless:
                self._ids -= groupless - set(_members(groupless).values())
                self._tell_warden()
            if self._ids:
                self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)
            else:
                self._sweeper = None

        def start_warden(self) -> None:
            if self._warden is None:
                self._tell_warden()

        def _tell_warden(self) -> None:
            with suppress(OSError):  # commands run without one, too
                if not self._warden or self._warden.poll() is not None:
                    self._warden = subprocess.Popen(
                        ["/bin/sh", "-c", _WARDEN],
                        bufsize=0,
                        cwd="/",
                        env={"PATH": os.defpath},
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        start_new_session=True,
                    )
                assert self._warden.stdin
                self._warden.stdin.write(" ".join(map(str, self._ids)).encode() + b"\n")

        async def close(self) -> None:
            if self._ids:
                _kill(self._ids)
                self._ids.clear()
            if self._warden:
                self._warden.kill()
                self._warden.communicate()
                self._warden = None

    class Child:
        def __init__(
            self,
            children: Children,
            argv: Sequence[str],
            cwd: str,
            env: Mapping[str, str],
            heard: Callable[[bytes], None],
        ) -> None:
            self._loop, self._heard, self._listening = asyncio.get_running_loop(), heard, True
            children.start_warden()  # first, or a kill while it starts would leave the command running
            self._process = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            children.add(self._process.pid)
            assert self._process.stdout
            self._pipe = self._process.stdout
            os.set_blocking(self._pipe.fileno(), False)
            self._loop.add_reader(self._pipe, self._read)
            self.exited: asyncio.Future[int] = self._loop.create_future()
            self._watch_exit()

        def _watch_exit(self) -> None:
            def reap(handle: int) -> None:
                self._loop.remove_reader(handle)
                os.close(handle)
                self.exited.set_result(self._process.wait())

            if sys.platform == "linux":
                with suppress(OSError, AttributeError):  # an old kernel, or a Python built for one
                    handle = os.pidfd_open(self._process.pid)
                    self._loop.add_reader(handle, reap, handle)
                    return
            _in_thread(self._process.wait, self.exited)

        def _read(self) -> bool:
            data = None if self._pipe.closed else self._pipe.read(_CHUNK)
            if data == b"":
                self._loop.remove_reader(self._pipe)
                self._pipe.close()
            elif data and self._listening:
                self._heard(data)
            return bool(data)

        def kill(self) -> None:
            _kill([self._process.pid])

        def stop_listening(self) -> None:
            """Takes what is in the pipe now. Later output is dropped, so that its writer never blocks."""
            for _ in range(_PIPE_CHUNKS):
                if not self._read():
                    break
            self._listening = False
