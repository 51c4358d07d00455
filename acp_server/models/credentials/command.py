"""A key that the user's own command prints, as a password manager's does."""

import asyncio
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.models.credentials.credential import Credential
from acp_server.text import printable, shorten

SECONDS = 120  # the user may have to unlock a vault
MAX_KEY_BYTES = 8192


async def fetch(command: str, home: Path) -> Credential:
    """Run the command. It runs in the home, so that a workspace's files cannot stand in for its programs."""
    process = await asyncio.create_subprocess_shell(
        command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, cwd=private_folder(home)
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(), SECONDS)
    except TimeoutError:
        raise _failure(f"it did not end within {SECONDS} s") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    key = output.strip().partition(b"\n")[0].strip().decode(errors="replace")  # `pass` prints notes after it
    if process.returncode:
        said = printable(errors.decode(errors="replace")).strip()
        raise _failure(
            f"it exited with {process.returncode}: {shorten(said.replace(key, '[key]') if key else said, 300)}"
        )
    if not (0 < len(key) <= MAX_KEY_BYTES and key.isascii() and key.isprintable()):
        raise _failure("its first line is not a key")
    return Credential(key)


def _failure(reason: str) -> BatonError:
    advice = "run `api_key_command` yourself, and unlock what it needs"
    return BatonError("The key's command failed", reason, advice, "auth")
