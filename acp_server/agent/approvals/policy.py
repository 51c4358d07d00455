"""Whether a call is allowed, refused or put to the user: the modes, the role and the grants."""

import asyncio
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from acp_server import plans
from acp_server.agent.session.session import scratch_folder
from acp_server.agent.turn.run_context import RunContext
from acp_server.events import Role, Rule
from acp_server.plans import Grant
from acp_server.store import approvals
from acp_server.tools.tool import Need
from acp_server.workspace.roots import relative, workspace_of


class Ruling(NamedTuple):
    rule: Rule
    by: str = ""
    reason: str = ""
    read_only: bool = False  # the command is known to change no file


ASK = Ruling("ask")
_READ_ONLY = Ruling("allow", "baton", "a read-only command", read_only=True)
_PLAN_MODE = Ruling("deny", "plan mode", "nothing may change in plan mode; finish with propose_plan")
_GRANTED = Ruling("allow", "grant", "always allowed in this workspace")
_BYPASSES_DRAFT = "It does not see the draft. What it writes goes straight to your files."
# A role that holds back reading or editing holds these back too, unless it names them.
_RESTRICTED_AS = {"lookup": "read_file", "rename_symbol": "edit_file"}


def tool_rule(role: Role | None, tool: str) -> Rule | None:
    rules = [rule for pattern, rule in (role.tools if role else ()) if fnmatchcase(tool, pattern)]
    rule = rules[-1] if rules else None
    if role and tool in _RESTRICTED_AS and tool not in dict(role.tools):
        like = tool_rule(role, _RESTRICTED_AS[tool])
        return like if like in ("ask", "deny") and rule != "deny" else rule
    return rule


async def judge(run: RunContext, tools: Collection[str], need: Need) -> tuple[Need, Ruling]:
    """Rule on a need. Also returns the need with all that the user should know added."""
    if isinstance(item := need.items[0], plans.RunCommand):
        need, ruling = await _judge_command(run, need, item)
    else:
        ruling = await _judge_other(run, tools, need)
    if need.bypasses_draft and run.state.is_drafting:
        need = replace(need, warnings=(*need.warnings, _BYPASSES_DRAFT))
    if need.always_ask:
        need = replace(need, grants=())
    if ruling is ASK and (unattended := run.turn.prompt.unattended):
        by = run.turn.prompt.surface
        if need.kind == "question":
            return need, Ruling("deny", by, "nobody is there to answer; use your judgement")
        if need.guarded and unattended.approve:
            return need, Ruling("deny", by, "it is guarded, so only a person can approve it")
        return need, Ruling("allow" if unattended.approve else "deny", by, unattended.reason)
    return need, ruling


async def _judge_other(run: RunContext, tools: Collection[str], need: Need) -> Ruling:
    role, mode = run.state.role, run.state.turn_mode
    rules = {tool_rule(role, tool) for tool in tools}
    if need.changes and mode == "plan":
        return _PLAN_MODE
    if need.always_ask or "ask" in rules:
        return ASK
    if role and rules == {"allow"}:
        return Ruling("allow", f"role {role.name}")
    if need.kind == "edit" and (mode in ("accept-edits", "auto") or (mode == "draft" and need.drafted)):
        return Ruling("allow", f"{mode} mode")
    return _GRANTED if need.grants and set(need.grants) <= await _granted(run) else ASK


async def _judge_command(run: RunContext, need: Need, item: plans.RunCommand) -> tuple[Need, Ruling]:
    import shlex

    from acp_server.tools.shell.analysis import command_rules, readonly
    from acp_server.tools.shell.jobs import Jobs

    role, cwd, env = run.state.role, run.state.cwd, run.environment
    roots, kind = (cwd, *run.state.directories), "network" if item.network else "shell"
    parsed = as_given = command_rules.parse(item.command)
    if item.cwd != cwd:  # the analysis knows what a `cd` means for paths and grants
        folder = relative(item.cwd, cwd)
        folder = f"./{folder}" if folder.startswith(("-", "~", "+")) else folder
        parsed = command_rules.parse(f"cd {shlex.quote(folder)} && {item.command}")
    need = replace(
        need,
        risk=command_rules.risk(parsed),
        grants=tuple(Grant(kind, s) for s in command_rules.grant_scopes(parsed)),
    )
    # Most grants would undo the sandbox, since they are for scripts that sandboxed commands can rewrite.
    if need.leaves_sandbox and (
        run.resources.get(Jobs).any_running
        or not await asyncio.to_thread(readonly.only_commits, parsed, cwd, roots, env)
    ):
        need = replace(need, always_ask=True)
    logs = str(scratch_folder(run.engine.home, run.session.id)) if item.sandboxed else ""
    if guarded := command_rules.touches_guarded(parsed, cwd, str(run.engine.home), logs):
        remark = f"(guarded: {guarded})"
        need = replace(need, summary=f"{need.summary}\n{remark}", remarks=(*(need.remarks or ()), remark))
        need = replace(need, risk="high", always_ask=True, guarded=True)
    if run.turn.edit_rejected:  # or a command could make the change that the user just turned down
        need = replace(need, always_ask=True)
    rules = {_command_rule(role, words) for words in as_given.commands} or {tool_rule(role, "shell")}
    if role and "deny" in rules:
        return need, Ruling("deny", f"role {role.name}", "the role forbids this command")
    read_only = await readonly.is_read_only(parsed, cwd, roots, env)
    if run.state.turn_mode == "plan" and not read_only:
        return need, _PLAN_MODE
    if need.always_ask or "ask" in rules:
        return need, ASK
    if read_only:
        return need, _READ_ONLY
    if role and not need.leaves_sandbox:
        prefixes = [prefix for prefix, rule in role.commands if rule == "allow"]
        if tool_rule(role, "shell") == "allow" or (
            prefixes and command_rules.is_allowed(parsed, prefixes, cwd, roots, env)
        ):
            return need, Ruling("allow", f"role {role.name}")
    if item.sandboxed and not item.network and (mode := run.state.turn_mode) in ("auto", "draft"):
        return need, Ruling("allow", f"{mode} mode", "it runs in the sandbox")
    if item.network:  # the sandbox, and not the analysis, keeps it from other files
        return need, _GRANTED if need.grants and set(need.grants) <= await _granted(run) else ASK
    scopes = [grant.scope for grant in await _granted(run) if grant.tool == "shell"]
    return need, _GRANTED if scopes and command_rules.is_granted(parsed, scopes, cwd, roots, env) else ASK


def _command_rule(role: Role | None, words: Sequence[str]) -> Rule | None:
    """The role's rule for a command.

    Options between a prefix's words, as in `git -C . push`, do not evade a restriction.
    """

    def matches(prefix: list[str], rule: Rule) -> bool:
        if rule == "allow":
            return list(words[: len(prefix)]) == prefix
        rest = iter(words[1:])
        return bool(words) and words[0].rpartition("/")[2] == prefix[0] and all(w in rest for w in prefix[1:])

    rules = [(prefix.split(), rule) for prefix, rule in (role.commands if role else ())]
    found = [
        (len(prefix), rule != "allow", rule) for prefix, rule in rules if prefix and matches(prefix, rule)
    ]
    return max(found)[2] if found else tool_rule(role, "shell")


async def _granted(run: RunContext) -> set[Grant]:
    state = run.state
    workspace = state.workspace if state.cwd == state.root else workspace_of(state.cwd)
    return await run.engine.store.read(approvals.granted, workspace)
