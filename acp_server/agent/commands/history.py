"""/compress, /diff, /changes, /undo, /redo and /rewind."""

import stat
from collections.abc import Iterable

from acp_server.agent.approvals import standalone
from acp_server.agent.approvals.plan_text import plan_text
from acp_server.agent.commands import CommandCall, CommandResult
from acp_server.agent.context.compaction import compact
from acp_server.agent.context.size import estimate
from acp_server.agent.session.between_turns import between_turns
from acp_server.agent.session.lifecycle import first_model
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.agent.turn.runner import close_abandoned
from acp_server.agent.undo import changes, offer, walk
from acp_server.errors import BatonError
from acp_server.events import ModelSet, Undone
from acp_server.messages import typed_text
from acp_server.models.providers import require_owner
from acp_server.plans import Move, Undo
from acp_server.text import fenced, shorten
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import reads_the_same
from acp_server.workspace.roots import relative
from acp_server.workspace.secrets.guard import is_secret

LONGEST_DIFF = 200_000  # characters
_IN_DRAFT = "A draft is waiting: `/accept` or `/reject` it first. `/rewind` takes it back a turn."
_EARLIER_TURN = "These are from an earlier turn: the commands since changed no file that undo covers."


async def compress(call: CommandCall) -> CommandResult:
    state = call.session.state
    if not call.session.stored:
        raise BatonError("Nothing to compress", "the session has no prompt yet", "carry on")
    async with between_turns(call.engine, call.session, call.surface, "compress") as run:
        if state.model is None:  # imported, and not prompted since
            await call.session.append(ModelSet(first_model(call.engine, call.session)))
        require_owner(call.surface.origin, state.model)
        before = estimate(state.messages)
        await compact(run, call.argument)
    title = f" The session goes on as {state.title}." if state.title else ""
    return CommandResult(f"Compressed from about {before:,} tokens to {estimate(state.messages):,}.{title}")


async def undo_turn(call: CommandCall, *, redo: bool = False) -> CommandResult:
    word = "redo" if redo else "undo"
    if call.argument not in ("", "skip"):
        advice = f"run `/{word}`, or `/{word} skip` to pass over a turn"
        raise BatonError(f"Cannot use {call.argument!r}", "nothing was changed", advice, "usage")
    async with between_turns(call.engine, call.session, call.surface, word) as run:
        await close_abandoned(run, f"the user ran /{word}")
        if run.state.draft.files:
            return CommandResult(f"Nothing was {'redone' if redo else 'undone'}. {_IN_DRAFT}")
        history = await offer.read_history(run)
        if not (stack := history.undone if redo else history.done):
            return CommandResult(f"Nothing to {word}.")
        if call.argument:
            await call.session.append(*(Undone(turn, redo, skipped=True) for turn in stack[-1].turns))
            return CommandResult(f"Passed over that turn. `/{word}` now goes to the one before.")
        notes = [_EARLIER_TURN] if history.commands_since and not redo else []
        return await _carry_out(run, await offer.propose(run, stack[-1:], Undo(stack[-1].turns, redo), notes))


async def _carry_out(run: RunContext, offered: Review | str) -> CommandResult:
    await standalone.settle(run)
    return CommandResult(offered) if isinstance(offered, str) else CommandResult(review=offered)


async def redo_turn(call: CommandCall) -> CommandResult:
    return await undo_turn(call, redo=True)


async def walk_changes(call: CommandCall) -> CommandResult:
    turns = {str(number): turn for number, turn in enumerate(call.session.state.marks, 1)}
    if (which := (turns | {"": "", "all": "all"}).get(call.argument)) is None:
        advice = "give `all`, or a number that /rewind lists"
        raise BatonError(f"No prompt {call.argument}", f"there are {len(turns)}", advice, "usage")
    offered = await walk.begin(call.engine, call.session, call.surface, which)
    return CommandResult(offered) if isinstance(offered, str) else CommandResult(review=offered)


async def diff(call: CommandCall) -> CommandResult:
    run = RunContext(call.engine, call.session, call.surface)
    if (review := run.state.draft_review) and review.undecided and call.argument != "all":
        return _diff_block(await plan_text(call.session, review, review.undecided), run.state.draft.files)
    done, root = (await offer.read_history(run)).done, call.session.state.root
    parts: list[str] = []
    net: dict[str, changes.PathChange] = {}
    for entry in done if call.argument == "all" else done[-1:]:
        found = await changes.load(run, entry)
        parts += (f"Not shown: {what}\n" for what in found.unrecorded)
        for step in found.steps:
            if isinstance(step, Move):
                parts.append(
                    f"rename from {relative(step.path, root)}\nrename to {relative(step.to, root)}\n"
                )
            else:
                net[step.path] = step._replace(before=net.get(step.path, step).before)
    for path, before, after, *_ in net.values():
        name, old, new = relative(path, root), before.text if before else "", after.text if after else ""
        if reads_the_same(before, after) or any(one and one.kind == stat.S_IFDIR for one in (before, after)):
            continue
        if old is None or new is None:
            parts.append(f"Binary file or link {name} changed\n")
        else:
            parts.append(f"--- {name if before else '/dev/null'}\n+++ {name if after else '/dev/null'}\n")
            parts.append(hunks.unified_text(old, new))
    return _diff_block("".join(parts), net)


def _diff_block(text: str, paths: Iterable[str]) -> CommandResult:
    cut = "\n\nThe diff is cut here." if len(text) > LONGEST_DIFF else ""
    shown = fenced(text[:LONGEST_DIFF], "diff") + cut if text else "No changes."
    return CommandResult(shown, may_hold_secrets=any(map(is_secret, paths)))


async def rewind(call: CommandCall) -> CommandResult:
    session = call.session
    if not call.argument:
        prompts = enumerate((prompt for _, prompt in session.state.marks.values()), 1)
        rows = [f"{number}. {shorten(typed_text(prompt.content), 80)}" for number, prompt in prompts][-30:]
        advice = "`/rewind NUMBER` goes back to before that prompt, and undoes the changes since."
        return CommandResult("\n".join([*rows, "", advice]) if rows else "There is no prompt to go back to.")
    async with between_turns(call.engine, session, call.surface, "rewind") as run:
        names = list(session.state.marks)
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        name = numbered.get(call.argument.lstrip("0"), call.argument)  # a panel gives the turn's id
        if name not in names:
            raise BatonError(f"No prompt {call.argument}", f"there are {len(names)}", "see /rewind", "usage")
        _, prompt = session.state.marks[name]
        await close_abandoned(run, "the user ran /rewind")
        await standalone.withdraw(run, "the user ran /rewind", drafts=True)
        later = names[names.index(name) :]
        entries = [
            one for one in (await offer.read_history(run)).done if not set(one.turns).isdisjoint(later)
        ]
        turns = tuple(turn for entry in entries for turn in entry.turns)
        return await _carry_out(run, await offer.propose(run, entries, Undo(turns, rewind_to=prompt.id)))
