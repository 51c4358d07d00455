"""Running background tasks, for the resident process. No other process does."""

from acp_server.agent.engine import Engine
from acp_server.agent.tasks.host import TaskHost
from acp_server.errors import BatonError

__all__ = ["TaskHost"]


def become_host(engine: Engine) -> TaskHost:
    return engine.resources.get(TaskHost, lambda: TaskHost(engine))


def host_of(engine: Engine) -> TaskHost:
    def refuse() -> TaskHost:
        reason = "this process ends with its client"
        raise BatonError("Only the gateway runs background tasks", reason, "send /background", "usage")

    return engine.resources.get(TaskHost, refuse)
