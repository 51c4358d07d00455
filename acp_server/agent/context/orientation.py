"""Starting the model off with the branch, the top of the tree and the changed files, which saves it a step."""

import asyncio

from acp_server.agent.approvals.policy import tool_rule
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Noted
from acp_server.workspace import overview
from acp_server.workspace.roots import workspace_of

_GIT_WAIT_SECONDS = 0.05  # in a small repository git takes a few milliseconds


class Orientation:
    """Runs git while the first prompt is stored. If git is slow, its answer goes with a later request."""

    def __init__(self, run: RunContext, folder: str) -> None:
        self._run, self._seconds_to_wait = run, 0.0
        self._facts: list[str] = []
        self._changes: asyncio.Future[str] | None = None
        if tool_rule(run.state.role, "glob") in ("deny", "ask"):
            return
        workspace = workspace_of(folder)
        if git := overview.git_folder(workspace):
            self._changes = asyncio.get_running_loop().run_in_executor(
                None, overview.changes, folder, workspace
            )
            self._seconds_to_wait = _GIT_WAIT_SECONDS if overview.is_small(git) else 0
        named = {"Branch": git and overview.branch(git), "Top level": overview.top_level(folder)}
        self._facts = [f"{name}: {value}" for name, value in named.items() if value]

    async def tell(self) -> None:
        if self._changes and self._seconds_to_wait:
            assert self._run.state.model
            self._run.engine.models.warm_up(self._run.settings, self._run.state.model)  # while git runs
            await asyncio.wait([self._changes], timeout=self._seconds_to_wait)
            self._seconds_to_wait = 0
        if self._changes and self._changes.done():
            if changes := self._changes.result():
                self._facts.append(f"Uncommitted when the session began: {changes}")
            self._changes = None
        if self._facts:
            self._run.session.hold(Noted("\n".join(self._facts)))
            self._facts = []
