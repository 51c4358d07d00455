"""Run under Wine: makes `baton.exe` and the programs of `on_host.py`, the way that pip makes a package's commands."""

import sys
from pathlib import Path

from distlib.scripts import ScriptMaker

FROM_HOST = ("git", "bash", "cat", "cp", "ls", "mkdir", "mv", "rm", "sed", "touch")

folder = Path(sys.executable).parent
for place, command in (
    *((folder / "Library/cmd", f"{name} = tests.windows.on_host:main") for name in FROM_HOST),
    (folder, "baton = acp_server.cli.main:main"),
):
    maker = ScriptMaker(None, str(place))
    maker.variants, maker.clobber = {""}, True
    maker.make(command)
