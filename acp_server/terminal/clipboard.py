"""/copy: the last reply, as the model wrote it, onto the clipboard."""

import base64
import os
import shutil
import subprocess
from contextlib import suppress

from acp_server.agent.door.core import State
from acp_server.errors import BatonError
from acp_server.messages import Reply
from acp_server.terminal.page import Page
from acp_server.text import printable

# The variable that shows each program to be of use here.
_PROGRAMS = (
    ("HOME", ["pbcopy"]),
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("TMUX", ["tmux", "load-buffer", "-w", "-"]),
)


def copy_last_reply(state: State, page: Page) -> str:
    replies = (message.text for message in reversed(state.messages) if isinstance(message, Reply))
    if not (data := printable(next(filter(None, replies), "")).encode()):
        raise BatonError("Nothing to copy", "the model has not replied yet")
    for variable, command in _PROGRAMS:
        if os.environ.get(variable) and shutil.which(command[0]):
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=2, check=True)
                return "Copied the last reply."
    page.control(f"\x1b]52;c;{base64.b64encode(data).decode()}\a")
    return "Asked the terminal to copy the last reply."
