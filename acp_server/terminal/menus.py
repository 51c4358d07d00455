"""What the terminal adds to the shared commands: pickers where they only list, and its keys in /help."""

from acp_server.agent.commands import SlashCommand
from acp_server.agent.engine import Engine
from acp_server.agent.session.session import Session
from acp_server.events import MODES
from acp_server.models.providers import model_choices
from acp_server.terminal.picker import Choice, pick, pick_session

OWN_COMMANDS = (
    SlashCommand("copy", "", "Copy the last reply"),
    SlashCommand("quit", "", "Leave; the session is kept"),
)
_KEYS = """

| Key | What it does |
|---|---|
| `Enter` | Send; during a turn, redirect it at its next step |
| `Tab` | During a turn, queue the prompt for after it |
| `Esc`, `Ctrl-C` | Interrupt, keeping what was said |
| `Ctrl-J`, `Alt-Enter` | New line |
| `Ctrl-G` | Write the prompt in $EDITOR |
| `↑`, `Ctrl-R` | Earlier prompts, and search them |
| `Shift-Tab` | Next mode |
| `Ctrl-O` | Show all of the last output, or of what is asked |
| `@path` | Attach a file |
| `!command` | Run a command; the model sees its output |
| `Ctrl-D` | Leave |
"""
HELP = "".join(f"\n- `/{command.name}`: {command.description}" for command in OWN_COMMANDS) + _KEYS


async def completed(engine: Engine, session: Session, typed: str) -> str | None:
    """The command with the argument that the user picks for it, or None if they back out."""
    state, command = session.state, typed.strip().lower()
    if command == "/resume":
        chosen = await pick_session(engine, state.workspace)
    elif command == "/mode":
        modes = [Choice(mode, mode, about) for mode, about in MODES.items()]
        chosen = await pick("Choose a mode", modes, state.mode)
    elif command == "/model" and (
        models := model_choices(engine.home, engine.settings(state.root), state.model)
    ):
        choices = [Choice(str(one), str(one), "current" * (one == state.model)) for one in models]
        chosen = await pick("Choose a model", choices)
    else:
        return typed
    return chosen and f"{command} {chosen}"
