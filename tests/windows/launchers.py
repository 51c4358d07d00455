"""Run under Wine: makes `baton.exe`, `git.exe` and `bash.exe`, the way that pip makes a package's commands."""

import sys
from pathlib import Path

from distlib.scripts import ScriptMaker

folder = Path(sys.executable).parent
for place, command in (
    (folder / "Library/cmd", "git = tests.windows.on_host:main"),
    (folder / "Library/cmd", "bash = tests.windows.on_host:main"),
    (folder, "baton = acp_server.cli.main:main"),
):
    maker = ScriptMaker(None, str(place))
    maker.variants = {""}
    maker.make(command)
