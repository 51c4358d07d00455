"""Giving a task to the resident process, which is started if there is none."""

import time
from pathlib import Path

import msgspec

from acp_server.errors import BatonError
from acp_server.resident import workers
from acp_server.resident.link import Link
from acp_server.resident.task_request import METHOD, TaskRequest

_ANSWER_SECONDS = 60


def send(home: Path, request: TaskRequest) -> str:
    """Blocks until the task is taken, and returns the id of its session."""
    try:
        with workers.connect(home) as connection:
            link = Link(connection)
            link.deadline = time.monotonic() + _ANSWER_SECONDS
            return str(link.request(METHOD, msgspec.to_builtins(request))["sessionId"])
    except TimeoutError as error:
        reason = f"it said nothing for {_ANSWER_SECONDS} s"
        raise BatonError("The background process does not answer", reason, "see `baton tasks`") from error
