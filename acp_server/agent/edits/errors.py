"""Telling the model of the errors that its edits caused, each once, whoever found it and however late."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from acp_server.agent.turn.run_context import RunContext
from acp_server.concurrency import Tasks
from acp_server.errors import BatonError
from acp_server.events import Noted
from acp_server.plans import FileItem
from acp_server.text import plural
from acp_server.workspace.roots import relative

if TYPE_CHECKING:
    from acp_server.diagnostics import Change, Diagnostic, Findings

MOST_TOLD = 20


class PlanCheck(Struct):
    """What the language servers make of some items of a plan."""

    items: Sequence[FileItem]
    renames: Mapping[str, str]
    servers: "list[asyncio.Task[Findings | BatonError]]" = field(default_factory=list)
    changes: "list[Change]" = field(default_factory=list)  # one for each server
    notes: Sequence[str] = ()  # for the model, from the tools that made the plan
    waited: float = 0  # seconds
    told: set[tuple[str, int]] = field(default_factory=set)  # lines whose errors others have reported

    @property
    def is_done(self) -> bool:
        return all(task.done() for task in self.servers)

    @property
    def outcomes(self) -> "list[Findings | BatonError]":
        return [task.result() for task in self.servers if task.done()]

    def cancel(self) -> None:
        for task in self.servers:
            task.cancel()


class PlanChecks:
    """A session's checks in this process."""

    def __init__(self) -> None:
        self.tasks = Tasks()
        self.proposed: PlanCheck | None = None
        self.landed: list[PlanCheck] = []  # not yet told, the oldest first
        self.failures_told: set[str] = set()

    async def close(self) -> None:
        await self.tasks.close()


async def tell_errors(run: RunContext, from_editors: Iterable["Diagnostic"] = ()) -> None:
    """Tell the model of the errors found so far.

    All wait while a check still runs, since its edit may have fixed them.
    """
    checks = run.resources.get(PlanChecks)
    errors: list[Diagnostic] = []
    remarks: list[str] = []
    if checks.landed and all(check.is_done for check in checks.landed):
        errors, remarks = _take(checks)
    lines = {(error.path, error.line) for error in errors}
    errors += (error for error in dict.fromkeys(from_editors) if (error.path, error.line) not in lines)
    if checks.landed:
        checks.landed[-1].told.update((error.path, error.line) for error in errors)
    rows = [
        f"{relative(one.path, run.state.cwd)}:{one.line + 1}: {one.message}" for one in errors[:MOST_TOLD]
    ]
    if errors[MOST_TOLD:]:
        rows.append(f"[{len(errors) - MOST_TOLD} more]")
    if told := [*(["New errors after your edits:", *rows] if rows else []), *remarks]:
        await run.session.append(Noted("\n".join(told)))


def _take(checks: PlanChecks) -> tuple[list["Diagnostic"], list[str]]:
    from acp_server.diagnostics import added

    errors: list[Diagnostic] = []
    remarks, unchecked = [], 0
    for check in checks.landed:
        for outcome in check.outcomes:
            if not isinstance(outcome, BatonError):
                new = (one for one in outcome.added if (one.path, one.line) not in check.told)
                errors = [*added(outcome.fixed, errors), *new]
                unchecked = max(unchecked, outcome.unchecked)
            elif outcome.summary not in checks.failures_told:
                checks.failures_told.add(outcome.summary)
                remarks.append(f"Your edit was not checked for errors. {outcome}")
    checks.landed.clear()
    if errors and unchecked:
        remarks.append(f"[Not checked: {plural(unchecked, 'more file')} that may use what you changed.]")
    return errors, remarks
