"""Slash commands, defined once for every surface. A command's module loads when it is first run."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from acp_server.agent.context import skills
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.tools.mcp_offers import offers_of
from acp_server.errors import BatonError
from acp_server.messages import Block, Text


class SlashCommand(NamedTuple):
    name: str
    hint: str
    description: str
    handler: str = ""  # `module.function` in this package; a user's own command has none


class CommandCall(NamedTuple):
    engine: Engine
    session: Session
    surface: Surface
    argument: str
    attached: tuple[Block, ...] = ()


class CommandResult(NamedTuple):
    text: str = ""  # Markdown, for the surface that asked
    switch_to: Session | None = None
    prompt: tuple[Block, ...] = ()  # to submit in the command's place
    review: Review | None = None  # what it proposed; the session's log gets the reply once that is settled
    may_hold_secrets: bool = False  # then `text` is shown, and not stored
    prefill: str = ""  # for the input field, to be edited and sent
    task: str = ""  # the session that it started in the background


BUILT_IN = (
    SlashCommand("help", "", "List the commands", "about.show_help"),
    SlashCommand("status", "", "Show this session's model, mode, folder and context", "about.status"),
    SlashCommand("model", "[name]", "List the models, or switch to one", "choices.model"),
    SlashCommand(
        "mode", "[ask|accept-edits|auto|draft|plan]", "List the modes, or switch to one", "choices.mode"
    ),
    SlashCommand("role", "[name]", "List the roles, or choose one before the first prompt", "choices.role"),
    SlashCommand("title", "[text]", "Show or set this session's title", "choices.title"),
    SlashCommand("trust", "[no]", "Trust this workspace's settings as they are now", "choices.trust"),
    SlashCommand(
        "mcp", "[login|logout|restart] [name]", "Show the MCP servers, or sign in to one", "mcp_servers.mcp"
    ),
    SlashCommand("new", "[name]", "Start a new session", "switching.new"),
    SlashCommand("reset", "", "Start afresh with the same model, mode and role", "switching.reset"),
    SlashCommand("resume", "[name]", "List sessions, or go on with one", "switching.resume"),
    SlashCommand("fork", "[name]", "Go on in a copy of this session", "switching.fork"),
    SlashCommand("accept", "[answer]", "Accept what is waiting, or answer the question", "answers.accept"),
    SlashCommand("reject", "[reason]", "Reject what is waiting", "answers.reject"),
    SlashCommand("draft", "", "Review the draft that waits", "answers.draft"),
    SlashCommand("compress", "[focus]", "Summarise the earlier context", "history.compress"),
    SlashCommand("diff", "[all]", "Show what the last turn, or the session, changed", "history.diff"),
    SlashCommand(
        "changes",
        "[all|number]",
        "Go through applied changes, keeping or reverting each",
        "history.walk_changes",
    ),
    SlashCommand("undo", "[skip]", "Take back the last turn's changes, keeping yours", "history.undo_turn"),
    SlashCommand("redo", "[skip]", "Make the undone changes again", "history.redo_turn"),
    SlashCommand("rewind", "[number]", "List prompts, or go back to before one", "history.rewind"),
    SlashCommand(
        "background", "[task]", "Start a task in the background, or move this turn there", "tasks.background"
    ),
    SlashCommand(
        "commit", "[message]", "Commit this session's accepted changes, and no others", "git.commit"
    ),
    SlashCommand(
        "review", "[base|clear]", "Have a fresh context review the draft or the branch", "git.review"
    ),
    SlashCommand("handoff", "platform", "Move this session to a chat app", "handoff.handoff"),
)
_REPLACEABLE = ("commit", "review")  # many users have commands of their own by these names
_SLASH = re.compile(r"\s*/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)


def _own(engine: Engine, session: Session) -> tuple[dict[str, skills.MarkdownFile], list[str]]:
    """The user's commands, and skills, which can be run by name too."""
    commands, problems = skills.user_commands(engine.home, session.state.root, session.state.workspace)
    pages = skills.discover(engine.home, session.state.root, session.state.workspace)[0] | commands
    taken = {command.name for command in BUILT_IN}.difference(_REPLACEABLE)
    return {name: page for name, page in pages.items() if name not in taken}, problems


def available(engine: Engine, session: Session) -> tuple[list[SlashCommand], list[str]]:
    """Every command, and what is wrong with the command files that were passed over."""
    pages, problems = _own(engine, session)
    return [
        *(command for command in BUILT_IN if command.name not in pages),
        *(SlashCommand(page.name, page.hint, page.description) for page in pages.values()),
        *(
            SlashCommand(one.name, one.hint, one.description)
            for one in offers_of(engine, session).prompts
            if one.name not in pages
        ),
    ], problems


async def interpret(
    engine: Engine, session: Session, surface: Surface, content: Sequence[Block]
) -> CommandResult:
    """Run what the user typed if it is a command. Anything else comes back as the prompt."""
    result = await _interpret(engine, session, surface, content)
    typed = (block.text for block in result.prompt if isinstance(block, Text))
    if any("@" in text and ":" in text for text in typed) and _has_servers(engine, session, surface):
        call = CommandCall(engine, session, surface, "")
        resources = await import_module(f"{__name__}.mcp_prompts").mentioned(call, result.prompt)
        return result._replace(prompt=(*result.prompt, *resources))
    return result


def _has_servers(engine: Engine, session: Session, surface: Surface) -> bool:
    return bool(surface.mcp or engine.settings(session.state.root).mcp)


async def _interpret(
    engine: Engine, session: Session, surface: Surface, content: Sequence[Block]
) -> CommandResult:
    found = _SLASH.fullmatch(content[0].text) if content and isinstance(content[0], Text) else None
    if found is None:
        return CommandResult(prompt=tuple(content))
    name, argument = found[1].lower(), (found[2] or "").strip()
    command = next((command for command in BUILT_IN if command.name == name), None)
    if command and not (name in _REPLACEABLE and name in _own(engine, session)[0]):
        module, function = command.handler.split(".")
        await session.catch_up()
        outcome: CommandResult = await getattr(import_module(f"{__name__}.{module}"), function)(
            CommandCall(engine, session, surface, argument, tuple(content[1:]))
        )
        return outcome
    pages, _ = _own(engine, session)
    if page := pages.get(name):
        return CommandResult(prompt=(Text(skills.expanded(page, argument)), *content[1:]))
    if ":" in name and _has_servers(engine, session, surface):
        call = CommandCall(engine, session, surface, argument)
        if blocks := await import_module(f"{__name__}.mcp_prompts").prompt(call, name):
            return CommandResult(prompt=(*blocks, *content[1:]))
    from difflib import get_close_matches

    close = get_close_matches(name, [*(command.name for command in BUILT_IN), *pages], n=1, cutoff=0.7)
    if close or not argument:
        advice = f"did you mean /{close[0]}?" if close else "see /help"
        raise BatonError(f"No command /{name}", "nothing was sent to the model", advice, "usage")
    return CommandResult(prompt=tuple(content))  # such as "/tmp is full"
