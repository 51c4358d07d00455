"""/commit and /review."""

from acp_server import events as ev
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.git import accepted, committing, reviewing
from acp_server.agent.git.repository import Repository
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.turn.runner import close_abandoned
from acp_server.messages import typed_text
from acp_server.models.providers import require_owner
from acp_server.store import findings as stored_findings
from acp_server.text import fenced, shorten, well_formed
from acp_server.workspace.roots import relative

_MOST_NAMED = 100


async def commit(call: CommandCall) -> CommandResult:
    refuse_the_agent("commit in the user's name")
    state = call.session.state
    async with between_turns(call.engine, call.session, call.surface, "commit") as run:
        git = await Repository.around(state.root, run.environment)
        await committing.check_at_rest(git)
        head = await git.commit_id("HEAD")
        changes, left_out = await accepted.on_top_of(run, git, head)
        left_out += ["the draft is not accepted yet"] if state.draft.files else []
        notes = "".join(f"\n\nLeft out: {well_formed(what)}." for what in left_out[:_MOST_NAMED])
        if not changes:
            return CommandResult(f"This session has no accepted change that is not committed.{notes}")
        if call.argument:
            printed = await committing.commit(run, git, head, changes, call.argument)
            return CommandResult(f"Committed.\n\n{fenced(printed.strip())}{notes}")
    names = [well_formed(name if content else f"{name} (deleted)") for name, content in changes.items()]
    if rest := names[_MOST_NAMED:]:
        names[_MOST_NAMED:] = [f"and {len(rest):,} more"]
    first = next((typed_text(prompt.content) for _, prompt in state.marks.values()), "")
    line = f"/commit {state.title or shorten(first, 60)}"
    listing = fenced("\n".join(names))
    text = f"This session's changes to:\n\n{listing}{notes}\n\nTo commit them, edit this and send it:"
    return CommandResult(f"{text}\n\n{fenced(line)}", prefill=line)


async def review(call: CommandCall) -> CommandResult:
    engine, state = call.engine, call.session.state
    if call.argument == "clear":
        for row in await engine.store.read(stored_findings.standing):
            if row.workspace == state.workspace:
                await (await engine.open(row.session)).append(ev.Reviewed(()))
        return CommandResult("The findings are cleared.")
    require_owner(call.surface.origin, state.model)
    async with between_turns(engine, call.session, call.surface, "review") as run:
        if not state.waiting:
            await close_abandoned(run, "its process ended")
        subject, diff = await reviewing.change_to_review(run, call.argument)
        if not diff:
            return CommandResult("There is no change to review.")
        findings, verdict = await reviewing.review(run, subject, diff)
        rows = "".join(
            f"- `{relative(one.path, state.root)}:{one.line}` {one.severity}: {one.message}\n"
            for one in findings
        )
        text = f"Review of {subject}:\n\n{rows}\n{verdict}"
        await call.session.append(ev.Noted(f"The user had another model look over the work. {text}"))
    return CommandResult(text)
