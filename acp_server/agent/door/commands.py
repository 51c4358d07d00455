"""The slash commands that there are, and the choices that one offers. `Handle.interpret` runs them."""

from typing import NamedTuple

from acp_server.agent.commands import BUILT_IN, CommandResult, SlashCommand, available
from acp_server.agent.door import settings
from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.agent.tools.mcp_offers import offers_of
from acp_server.events import MODES

__all__ = ["BUILT_IN", "CommandResult", "SlashCommand", "available", "offers_of"]


class CommandChoice(NamedTuple):
    value: str  # the command's argument
    description: str
    current: bool


class CommandChoices(NamedTuple):
    heading: str
    choices: list[CommandChoice]


def choices_of(engine: Engine, session: Session, command: str) -> CommandChoices | None:
    """For a surface that shows a picker where the command alone would print a list."""
    state = session.state
    if command == "mode":
        modes = [CommandChoice(mode, about, mode == state.mode) for mode, about in MODES.items()]
        return CommandChoices("Choose a mode", modes)
    if command == "model" and (names := settings.model_names(engine, session)):
        models = [CommandChoice(name, "", name == str(state.model)) for name in names]
        return CommandChoices("Choose a model", models)
    return None
