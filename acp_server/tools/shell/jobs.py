"""Commands that go on in the background, such as a dev server. They end when their session is closed."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from acp_server.concurrency import cancel_all
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.tools.shell.virtual_screen import rendered
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe

MOST_JOBS = 16  # of one session
_SETTLE_SECONDS = 1.0  # long enough to see a command fail at its start
_READY_SECONDS = 60
_LOOK_SECONDS = 0.1
_SEARCHED = 1_000_000  # bytes at the log's end
_UNREAD = 30_000


class _Job(Struct):
    log: Path
    task: asyncio.Task[int | None]
    explain: Callable[[str], str]  # its output, to a note on why it failed
    read_to: int = 0
    awaited_to: int = 0  # the log's size when it last had the text that was waited for


class Jobs:
    """The background jobs of one session."""

    def __init__(self) -> None:
        self.by_name: dict[str, _Job] = {}

    def running(self) -> list[asyncio.Task[int | None]]:
        return [job.task for job in self.by_name.values() if not job.task.done()]

    @property
    def any_running(self) -> bool:
        return bool(self.running())

    async def close(self) -> None:
        await cancel_all(self.running())


class JobOutput(Struct):
    """Read the new output of a background command, after waiting up to `wait` seconds for it to end or
    to print the text `until`; or stop it."""

    job: str
    wait: float = 0
    until: str = ""
    stop: bool = False


async def start(
    context: ToolContext,
    run: Callable[[], Awaitable[int | None]],
    log: Path,
    explain: Callable[[str], str],
) -> ToolOutput:
    """`run` writes to `log`."""
    jobs = context.resources.get(Jobs)
    if len(jobs.running()) >= MOST_JOBS:
        raise BatonError(f"{MOST_JOBS} background commands are running already", next="stop one first")
    private_folder(log.parent)
    job = jobs.by_name[log.stem] = _Job(log, asyncio.ensure_future(run()), explain)
    await asyncio.wait([job.task], timeout=_SETTLE_SECONDS)
    return _report(job)


async def _run(context: ToolContext, arguments: JobOutput) -> ToolOutput:
    job = context.resources.get(Jobs).by_name.get(arguments.job)
    if job is None:
        reason = "it never ran, ended when the session was closed, or belongs to another Baton process"
        raise BatonError(f"No job {arguments.job!r}", reason, f"its log may be in {context.scratch}")
    if arguments.stop:
        job.task.cancel()
    seconds = min(max(arguments.wait, 0), 600)
    if arguments.until and not arguments.stop:
        printed = await _prints(job, arguments.until, seconds or _READY_SECONDS)
        report = _report(job)
        note = f"[It has {'' if printed else 'not '}printed {arguments.until!r}.]"
        return replace(report, text=f"{report.text}\n{note}")
    await asyncio.wait([job.task], timeout=5 if arguments.stop else seconds)
    return _report(job)


async def _prints(job: _Job, text: str, seconds: float) -> bool:
    """Whether the job printed the text, ignoring case and colour.

    All output since the last such wait counts, as a server may have been ready at once.
    """
    deadline, wanted = time.monotonic() + seconds, text.casefold()
    while True:
        over = job.task.done() or time.monotonic() >= deadline
        with job.log.open("rb") as file:
            size = file.seek(0, 2)
            file.seek(max(size - _SEARCHED, job.awaited_to if job.awaited_to <= size else 0))
            output = file.read(_SEARCHED).decode(errors="replace")
        if (found := wanted in re.sub(r"\x1b\[[\d;]*m", "", output).casefold()) or over:
            job.awaited_to = size if found else job.awaited_to
            return found
        await asyncio.wait([job.task], timeout=_LOOK_SECONDS)


def _report(job: _Job) -> ToolOutput:
    if not job.task.done():
        state = "is running"
    else:
        state = "was stopped" if job.task.cancelled() else f"ended with exit code {job.task.result()}"
    with job.log.open("rb") as file:
        size = file.seek(0, 2)
        unread = job.read_to if job.read_to <= size else 0
        start = file.seek(max(unread, size - _UNREAD))
        output, job.read_to = rendered(file.read(size - start)).decode(errors="replace"), size
    skipped = f"[Earlier output is in {job.log}]\n" if start > unread else ""
    failed = job.task.done() and not job.task.cancelled() and job.task.result()
    note = job.explain(output) if failed else ""
    return ToolOutput(f"Job {job.log.stem} {state}.\n{skipped}{output.rstrip()}\n{note}".rstrip())


TOOL = Tool(
    describe("job_output", JobOutput),
    JobOutput,
    "execute",
    title=lambda arguments: f"{'Stop' if arguments.stop else 'Check'} job {arguments.job}",
    run=_run,
)
