"""Running a command to its end, its timeout or its cancellation, and leaving nothing of it behind."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.tools.shell.children import Child, Children, shell_argv
from acp_server.tools.shell.masked_output import MaskedOutput
from acp_server.tools.shell.output import Capture, Ticker, create_private
from acp_server.workspace.secrets.masking import Secrets

__all__ = ["Children", "Ran", "run", "run_logged", "shell_argv"]

MAX_LOG_BYTES = 16 << 20


class Ran(NamedTuple):
    code: int | None  # None after a timeout; 128 + N after signal N, as in a shell
    output: str
    timed_out: bool
    cut: bool


async def run(
    children: Children,
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    timeout: float | None,
    on_output: Callable[[str], None],
    spill: Path,
    secrets: Secrets | None = None,
) -> Ran:
    """Run a command. What it leaves in the background lives on, with its output dropped, until `children` is closed."""
    capture, ticker = Capture(spill), Ticker(on_output)

    def heard(data: bytes) -> None:
        capture.add(data)
        ticker.add(data)

    try:
        code = await _run(children, argv, cwd, env, timeout, heard, secrets)
    finally:
        capture.close()
        ticker.close()
    return Ran(code, capture.text(), code is None, capture.cut)


async def run_logged(
    children: Children,
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    log: Path,
    secrets: Secrets | None = None,
) -> int | None:
    """Run a command with no timeout, writing its output to `log`. A full log starts over."""
    try:
        file = create_private(log)
    except OSError as error:
        raise BatonError(f"Cannot write {log}", str(error)) from error

    def heard(data: bytes) -> None:
        with suppress(OSError):  # a full disk must not stop the command
            if file.tell() + len(data) > MAX_LOG_BYTES:
                file.truncate(file.seek(0))
                file.write(b"[The log was full; earlier output is gone.]\n")
            file.write(data)

    with file:
        return await _run(children, argv, cwd, env, None, heard, secrets)


async def _run(
    children: Children,
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    timeout: float | None,
    heard: Callable[[bytes], None],
    secrets: Secrets | None,
) -> int | None:
    masked = MaskedOutput(secrets, heard) if secrets else None
    try:
        child = Child(children, argv, cwd, env, masked.add if masked else heard)
    except (OSError, ValueError) as error:
        raise BatonError(f"Cannot run {argv[0]} in {cwd}", str(error)) from error
    try:
        if not (await asyncio.wait([child.exited], timeout=timeout))[0]:
            return None
        code = child.exited.result()
        return code if code >= 0 else 128 - code
    finally:
        if not child.exited.done():
            child.kill()
        child.stop_listening()
        if masked:
            masked.close()
