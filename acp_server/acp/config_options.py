"""A session's mode, model and role, as ACP's modes and config options."""

from collections.abc import Iterable

from acp_server.acp import wire
from acp_server.acp.connection import Json
from acp_server.agent.door import settings
from acp_server.agent.door.core import Engine, Session
from acp_server.events import MODES

_NO_ROLE = "none"


def _label(name: str) -> str:
    return name.replace("-", " ").capitalize()


def _select(name: str, category: str | None, current: str, options: Iterable[Json]) -> Json:
    about = {
        "id": name,
        "name": _label(name),
        "type": "select",
        "currentValue": current,
        "options": list(options),
    }
    return about | ({"category": category} if category else {})


def config_options(engine: Engine, session: Session) -> list[Json]:
    state = session.state
    modes = ({"value": mode, "name": _label(mode), "description": about} for mode, about in MODES.items())
    found = [_select("mode", "mode", state.mode, modes)]
    if state.model:
        models = ({"value": name, "name": name} for name in settings.model_names(engine, session))
        found.append(_select("model", "model", str(state.model), models))
    role = state.role.name if state.role else _NO_ROLE
    names = [role] if session.stored else dict.fromkeys([_NO_ROLE, *settings.role_names(engine), role])
    if state.role or not session.stored:
        found.append(_select("role", None, role, ({"value": name, "name": _label(name)} for name in names)))
    return found


def session_state(engine: Engine, session: Session) -> Json:
    modes = [{"id": mode, "name": _label(mode), "description": about} for mode, about in MODES.items()]
    return {
        "modes": {"currentModeId": session.state.mode, "availableModes": modes},
        "configOptions": config_options(engine, session),
    }


async def set_option(engine: Engine, session: Session, option: str, value: str) -> None:
    if option == "mode":
        await settings.set_mode(session, value)
    elif option == "model":
        await settings.set_model(engine, session, value)
    elif option == "role":
        await settings.set_role(engine, session, None if value == _NO_ROLE else value)
    else:
        raise wire.bad_params(f"there is no option {option!r}; the options are mode, model and role")
