"""What the holder of a session's turn lock works with."""

import os
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field
from msgspec.structs import astuple

from acp_server.agent.approvals.self_approval import INSIDE_AGENT
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.secrets.known import credentials_of
from acp_server.agent.secrets.redaction import for_call
from acp_server.agent.session.session import Session, scratch_folder
from acp_server.agent.session.state import State, Turn
from acp_server.agent.undo.checkpointing import Checkpointer
from acp_server.events import Output, Prompt, TurnEnded
from acp_server.models.providers import secret_variables
from acp_server.settings import Settings
from acp_server.tools.resources import Resources
from acp_server.tools.tool import Tool, ToolContext
from acp_server.workspace.files.holders import Files

if TYPE_CHECKING:
    from acp_server.agent.draft.draft import Draft
    from acp_server.workspace.draft.overlay import Overlay

RunTurn = Callable[[Engine, Session, Surface, Prompt], Awaitable[TurnEnded]]


class RunContext(Struct, dict=True):
    engine: Engine
    session: Session
    surface: Surface
    run_turn: RunTurn | None = None  # for sub-agents; given only where a turn runs
    tools: dict[str, Tool[Any]] = field(default_factory=dict)
    on_demand: dict[str, Tool[Any]] = field(default_factory=dict)  # callable, but not described in requests

    def __post_init__(self) -> None:
        self.session.renew_secrets(credentials_of(self.surface.environment or {}, self.surface.mcp))

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def turn(self) -> Turn:
        assert self.state.turn
        return self.state.turn

    @property
    def resources(self) -> Resources:
        return self.engine.resources_of(self.session)

    @cached_property
    def settings(self) -> Settings:
        return self.engine.settings(self.state.root)

    @cached_property
    def files(self) -> Files:
        roots = (self.state.root, self.state.cwd, *self.state.directories)
        return Files(self.engine.store, self.engine.editor, self.surface.client, roots)

    @property
    def draft(self) -> "Draft":
        """The session's draft. A sub-agent reads its parent's."""
        from acp_server.agent.draft.draft import Draft

        return self.surface.draft or self.resources.get(Draft, lambda: Draft(self.engine.home, self.session))

    @property
    def sees_draft(self) -> bool:
        return self.state.is_drafting or self.surface.draft is not None

    @property
    def view(self) -> Files:
        """The files as the model's tools see them."""
        if not self.sees_draft:
            return self.files
        from acp_server.agent.draft.view import DraftView

        return DraftView(
            *astuple(self.files), draft=self.draft, beneath=self.files, has_turn=self.surface.stores_draft
        )

    @property
    def overlay(self) -> "Overlay | None":
        """The overlay in which commands see the draft; None without a draft, or where overlays are not available."""
        if not self.sees_draft or self.state.cwd != self.draft.record.root:
            return None
        from acp_server.workspace.draft.overlay import is_available

        return self.draft.overlay if is_available(self.engine.home, self.state.cwd) else None

    async def sync_draft(self, *, for_command: bool = False) -> None:
        async with self.draft.lock:
            await self.draft.sync(self.files, for_command=for_command)

    @cached_property
    def checkpointer(self) -> Checkpointer:
        return Checkpointer(self.engine, self.session, self.settings.agent.checkpoints)

    @cached_property
    def environment(self) -> dict[str, str]:
        return child_environment(self.settings, self.surface)

    def context(self, call: str, answer: str = "") -> ToolContext:
        overlay = self.overlay
        return ToolContext(
            call=call,
            cwd=self.state.cwd,
            roots=(self.state.cwd, *self.state.directories),
            home=self.engine.home,
            scratch=scratch_folder(self.engine.home, self.session.id),
            network=self.settings.network,
            files=self.view,
            resources=self.resources,
            shared=self.engine.resources,
            seen=self.state.seen,
            stored_text=self.session.text,
            environment=self.environment,
            show=lambda text: self.session.stream(Output(call, text)),
            secrets=for_call(self.session.secrets, self.state, call),
            sandbox=overlay is not None or (self.state.turn_mode == "auto" and _has_sandbox()),
            overlay=overlay,
            languages=self.settings.languages,
            answer=answer,
        )


def child_environment(settings: Settings, surface: Surface) -> dict[str, str]:
    """The user's environment without the keys to providers and chat platforms."""
    hidden = secret_variables(settings) | settings.gateway.token_variables()
    inherited = os.environ if surface.environment is None else surface.environment
    return {name: value for name, value in inherited.items() if name not in hidden} | {INSIDE_AGENT: "1"}


def _has_sandbox() -> bool:
    from acp_server.tools.sandbox import launch

    return launch.available()
