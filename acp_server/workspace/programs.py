"""The programs that Baton runs for itself, unasked and outside any sandbox."""

import os
import re
from collections.abc import Iterable, Mapping

from acp_server.workspace.roots import is_within

_CREDENTIAL = re.compile(r"(?i)SECRET|PASSW|(?:KEY|TOKEN|CREDENTIALS?|_PASS|_PWD|_PAT|_AUTH|_DSN)\Z")
_LOGIN = re.compile(r"://[^/@:\s]*:[^/@\s]+@")


def find(name: str, roots: Iterable[str]) -> str | None:
    """Locate a program, but never inside the project, where a clone or a sandboxed command may have put it."""
    user = os.path.realpath(os.path.expanduser("~"))
    projects = [root for root in roots if not is_within(user, [root])]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        found = os.path.join(folder, f"{name}.exe" if os.name == "nt" else name)
        is_program = os.access(found, os.X_OK) and os.path.isfile(found)
        if is_program and not any(is_within(os.path.realpath(path), projects) for path in (folder, found)):
            return found
    return None


def without_credentials(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment without variables that look like credentials, by their name or a password in a URL."""
    return {
        name: value
        for name, value in environment.items()
        if not _CREDENTIAL.search(name) and not _LOGIN.search(value)
    }
