"""What a process sends to the resident one to have it run a task."""

from msgspec import Struct, field

from acp_server.events import Origin, Role
from acp_server.messages import Block, ModelRef
from acp_server.settings import McpServer

METHOD = "_baton/run_task"


class TaskSession(Struct, frozen=True):
    """The session to make for a task."""

    root: str
    role: Role | None = None
    model: ModelRef | None = None
    directories: tuple[str, ...] = ()


class TaskRequest(Struct, frozen=True, rename="camel"):
    """`session` is a new one, or the id of one. With no `content`, its unfinished turn goes on."""

    session: TaskSession | str
    by: str
    environment: dict[str, str]  # these two are never stored
    mcp: dict[str, McpServer] = field(default_factory=dict)
    content: tuple[Block, ...] = ()
    origin: Origin = "local"
    plan_only: bool = False
