"""What the terminal adds to the shared commands: pickers where they only list, and its keys in /help."""

from acp_server.agent.door.commands import SlashCommand, choices_of
from acp_server.agent.door.core import Engine, Session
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
| `Ctrl-T` | The full transcript, in your pager |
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
    elif command.startswith("/") and (offered := choices_of(engine, session, command[1:])):
        choices = [
            Choice(one.value, one.value, one.description or ("current" if one.current else ""))
            for one in offered.choices
        ]
        current = next((one.value for one in offered.choices if one.current), "")
        chosen = await pick(offered.heading, choices, current)
    else:
        return typed
    return chosen and f"{command} {chosen}"
