"""A session's mode, model, role, title and folders, and the choices that there are."""

from acp_server.agent.context import roles
from acp_server.agent.engine import Engine
from acp_server.agent.session import lifecycle
from acp_server.agent.session.lifecycle import set_directories, set_mode, set_model, set_title
from acp_server.agent.session.session import Session
from acp_server.models.providers import model_choices

__all__ = ["set_directories", "set_mode", "set_model", "set_title"]


def model_names(engine: Engine, session: Session) -> list[str]:
    state = session.state
    return list(dict.fromkeys(map(str, model_choices(engine.home, engine.settings(state.root), state.model))))


def role_names(engine: Engine) -> list[str]:
    return list(roles.files(engine.home))


def check_role(engine: Engine, name: str) -> None:
    roles.load(engine.home, name)


async def set_role(engine: Engine, session: Session, name: str | None) -> None:
    await lifecycle.set_role(engine, session, None if name is None else roles.load(engine.home, name))
