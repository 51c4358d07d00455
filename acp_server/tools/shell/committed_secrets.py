"""The values in secret files that were ever committed. The sandbox hides the files, but git can still print them."""

import re
import subprocess
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from acp_server.workspace.secrets import shapes
from acp_server.workspace.secrets.masking import Secrets, is_distinctive

MOST_COMMITS, MOST_VALUES, TIMEOUT_SECONDS = 5000, 300, 3.0
_PRINTS_FILES = r"(?s)\bgit\b.*\b(?:log|show|diff|grep|cat-file|blame|archive|format-patch|whatchanged)\b"
_NAMES = ("*.env", "*.env.*", "*.envrc", "*.tfvars", "*.npmrc", "*secrets.*", "*credentials*", "*.dev.vars")
LISTING = [
    *("/bin/sh", "-c"),
    f'git rev-list --all -n {MOST_COMMITS} | git diff-tree --stdin --root -p -U0 -- "$@"',
    *("sh", *(f":(top){name}" for name in _NAMES)),
]


def may_print_history(command: str) -> bool:
    return bool(re.search(_PRINTS_FILES, command))


def with_committed(secrets: Secrets, listing: Sequence[str], environment: Mapping[str, str]) -> Secrets:
    """`listing` is `LISTING` in the sandbox. Known by value, they are masked after a `grep` in a pipe too."""
    if not secrets.by_shape:  # the user allowed this command to show secrets
        return secrets
    try:
        output = subprocess.run(
            listing, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        ).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    patch = output.decode(errors="replace")
    hunks = "".join(patch[start:end] for _, start, end in shapes.secret_diffs(patch))
    added = "\n".join(re.findall(r"(?m)^\+(?!\s*#)(.*)", hunks))
    values = (added[start:end].strip("\"',") for start, end in shapes.values(added))
    found = [value for value in dict.fromkeys(values) if is_distinctive(value) and "://" not in value]
    return replace(secrets, others=(*secrets.others, *found[:MOST_VALUES]))
