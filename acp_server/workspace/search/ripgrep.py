"""Running ripgrep. Every run's command line is built by `Ripgrep.argv`."""

import asyncio
import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from acp_server.errors import BatonError
from acp_server.workspace import programs
from acp_server.workspace.roots import workspace_of

LONGEST_SEARCH_SECONDS = 60
_ALWAYS = ("--no-config", "--hidden", "--glob", "!.git", "--null", "--no-messages")


class Ripgrep:
    """The runs of one search in one folder. Paths are relative to that, with `/` between their parts."""

    def __init__(
        self, folder: str, roots: Sequence[str], *, include_ignored: bool = False, prefix: Sequence[str] = ()
    ) -> None:
        """`prefix` is a command that runs ripgrep in its turn, such as a sandbox."""
        self.folder, self.roots, self.include_ignored, self._prefix = folder, roots, include_ignored, prefix
        top = workspace_of(folder)
        self.repository = top if os.path.exists(os.path.join(top, ".git")) else None
        self.met_unreadable = False

    def at(self, folder: str) -> "Ripgrep":
        return Ripgrep(folder, self.roots, include_ignored=self.include_ignored, prefix=self._prefix)

    def argv(self, arguments: Sequence[str]) -> list[str]:
        if (program := programs.find("rg", self.roots)) is None:
            advice = "install ripgrep with your package manager"
            raise BatonError("Cannot search", "`rg` is not on PATH, outside the workspace", advice)
        ignoring = ["--no-ignore"] if self.include_ignored else []
        # With this flag, newer versions apply a .gitignore across the edge of a repository or submodule.
        if not self.repository:
            ignoring.append("--no-require-git")
        if self.repository in (None, self.folder):
            ignoring.append("--no-ignore-parent")
        return [*self._prefix, program, *_ALWAYS, *ignoring, *arguments]

    async def records(
        self, arguments: Sequence[str], end: bytes, stdin: bytes | None = None
    ) -> AsyncGenerator[list[bytes], None]:
        """The output in batches. Closing the generator stops the search."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self.argv(arguments),
            cwd=self.folder,
            env=programs.without_credentials(os.environ),
            stdin=asyncio.subprocess.DEVNULL if stdin is None else pipe,
            stdout=pipe,
            stderr=pipe,
        )
        assert process.stdout and process.stderr
        deadline = asyncio.get_running_loop().time() + LONGEST_SEARCH_SECONDS
        try:
            if process.stdin and stdin is not None:
                process.stdin.write(stdin)
                process.stdin.close()
            rest = b""
            while True:
                async with asyncio.timeout_at(deadline):
                    chunk = await process.stdout.read(2**18)
                if not chunk:
                    break
                *whole, rest = (rest + chunk).split(end)
                yield whole
            complaint = await process.stderr.read()
            if await process.wait() == 2:
                if complaint:
                    raise BatonError("The search failed", complaint.decode(errors="replace").strip()[:1000])
                self.met_unreadable = True
        except TimeoutError as error:
            raise BatonError(f"The search took over {LONGEST_SEARCH_SECONDS} s", next="narrow it") from error
        finally:
            if not process.stdout.at_eof():
                with suppress(ProcessLookupError):
                    process.kill()
            await process.communicate()

    async def paths(self, arguments: Sequence[str]) -> list[str]:
        """Run a search that prints only paths, and return them in no particular order."""
        found: list[str] = []
        async with aclosing(self.records(arguments, b"\0")) as batches:
            async for batch in batches:
                found += map(path_from, batch)
        return found


def path_from(printed: bytes) -> str:
    return os.fsdecode(printed).replace(os.sep, "/").removeprefix("./")
