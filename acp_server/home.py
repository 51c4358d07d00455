"""Where the home is. It is kept apart from the settings, which are slow to import."""

import os
import re
from pathlib import Path

from acp_server.errors import BatonError


def find_home(home: str | None = None, profile: str | None = None) -> Path:
    base = Path(home or os.environ.get("BATON_HOME") or "~/.baton").expanduser().resolve()
    if profile is None:
        return base
    if not re.fullmatch(r"\w[\w.-]*", profile):
        reason = "a profile's name has only letters, digits, dots, dashes and underscores"
        raise BatonError(f"Bad profile name {profile!r}", reason, "choose another name", "usage")
    return base / "profiles" / profile


def private_folder(folder: Path) -> Path:
    """Make a folder, and any missing above it, for the owner alone."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
