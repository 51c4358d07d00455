"""What answers do to a draft: an accepted item leaves it for the file, and a rejected one for good."""

import stat
from collections.abc import Iterable, Sequence
from typing import assert_never

from acp_server import events as ev
from acp_server.agent.approvals.plan_text import item_title
from acp_server.agent.draft.record import Update
from acp_server.agent.edits.users_versions import differences
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.plans import (
    Create,
    Delete,
    DraftReview,
    Edit,
    FileItem,
    Item,
    Move,
    Replace,
    file_of,
    is_conflict,
)
from acp_server.text import plural
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import from_storable
from acp_server.workspace.secrets.guard import is_secret

_MOST_TOLD = 30  # items named to the model


async def take_in(run: RunContext, review: Review) -> None:
    """The agent may have gone on since the offer, so answers are merged into the draft as it is now.

    An item that could not be written stays in the draft.
    """
    if not review.is_ahead_of_draft:
        return
    answered, revisions = review.not_taken_in, len(review.revisions)
    update, items = Update(), review.approval.items
    for _, old, new in review.revisions[review.revisions_taken_in :]:
        await _revision(run, old, new, update)
    accepted = set(review.done).intersection(answered)
    rejected = {n for n in answered if review.decisions[n].verdict == "rejected"}
    by_path: dict[str, list[int]] = {}
    for number, item in enumerate(items):
        # The draft does not hold a conflict, so what settling one writes is like the user's typing.
        if is_conflict(item):
            continue
        if isinstance(item, Edit):
            by_path.setdefault(item.path, []).append(number)
        elif number in accepted | rejected:
            assert isinstance(item, FileItem)
            await _whole_file(run, item, update, accepted=number in accepted)
    for path, numbers in by_path.items():
        if not (accepted | rejected).isdisjoint(numbers):
            await _hunks(run, review, path, numbers, accepted, rejected, update)
    over = rejected | {number for number in answered if is_conflict(items[number])}
    for path in {from_storable(file_of(items[number])) for number in over}:
        # What was rejected or settled must not come back from the changes that were set aside.
        if await run.draft.record.set_aside(path):
            update.aside[path] = []
    if not review.undecided and _is_closed_by_user(review):
        update.aside |= {path: [] for path in run.draft.record.paths_set_aside()}
    told = [ev.Noted(_rejections(run, review, sorted(rejected)))] if rejected else []
    told += (ev.Noted(one.account) for one in await differences(run, review, sorted(accepted)))
    await run.draft.record.save(
        update, *told, approval=review.approval.id, items=answered, revisions=revisions
    )


async def _revision(run: RunContext, old: Item, new: Item, update: Update) -> None:
    async def whole(item: Edit | Create) -> Content:
        if isinstance(item, Create):
            return Content(None, known_text=hunks.with_lf(item.text))
        return Content(None, known_text=hunks.apply(await run.session.text(item.base), [item.hunk]))

    assert isinstance(old, Edit | Create) and isinstance(new, Edit | Create)
    if entry := update.paths.get(old.path) or await run.draft.record.get(old.path):
        update.paths[old.path] = entry._replace(
            new=merge(await whole(old), await whole(new), entry.new).content
        )


def _is_closed_by_user(review: Review) -> bool:
    answered = all(decision.verdict != "withdrawn" for decision in review.decisions.values())
    items, results = review.approval.items, review.results
    return answered and all(results[n].result == "done" or is_conflict(items[n]) for n in results)


async def _hunks(
    run: RunContext,
    review: Review,
    path: str,
    numbers: Sequence[int],
    accepted: set[int],
    rejected: set[int],
    update: Update,
) -> None:
    if (entry := update.paths.get(path) or await run.draft.record.get(path)) is None:
        return  # the agent has taken its change back since
    edits = {n: item for n in numbers if isinstance(item := review.approval.items[n], Edit)}
    base = await run.session.text(edits[numbers[0]].base)

    def with_hunks(chosen: Iterable[int]) -> Content:
        return Content(None, known_text=hunks.apply(base, (edits[number].hunk for number in chosen)))

    landed = {
        n
        for n in numbers
        if n in review.taken_in and n in review.results and review.results[n].result == "done"
    }
    standing = {n for n in numbers if n not in review.taken_in or review.decisions[n].verdict != "rejected"}
    # A hunk that the user has typed for themselves since is their text, and no longer the draft's to take back.
    theirs = set(hunks.diff(base, entry.base.text or "")) if entry.base and rejected else set()
    rejected = {n for n in rejected & edits.keys() if edits[n].hunk not in theirs}
    update.paths[path] = entry._replace(
        base=merge(with_hunks(landed), with_hunks(landed | (accepted & edits.keys())), entry.base).content,
        new=merge(with_hunks(standing), with_hunks(standing - rejected), entry.new).content,
    )


async def _whole_file(
    run: RunContext, item: Create | Delete | Move | Replace, update: Update, *, accepted: bool
) -> None:
    record, path = run.draft.record, from_storable(item.path)
    if (entry := update.paths.get(path) or await record.get(path)) is None:
        return
    offered: Content | None
    match item:
        case Create():
            offered = Content(item.text.encode(), stat.S_IFREG | item.mode)
        case Delete():
            offered = None
        case Move():
            offered = None
            if target := await record.get(item.to):
                update.paths[item.to] = target._replace(
                    **({"base": entry.base} if accepted else {"new": None})
                )
        case Replace(after=after) if item.is_mode_change and after and entry.base and entry.new:
            base, new = entry.base, entry.new
            base, new = (base.with_mode(after.mode), new) if accepted else (base, new.with_mode(base.mode))
            update.paths[path] = entry._replace(base=base, new=new)
            return
        case Replace():
            offered = await record.content(item.after)
        case _:
            assert_never(item)
    update.paths[path] = entry._replace(base=offered) if accepted else entry._replace(new=entry.base)


def _rejections(run: RunContext, review: Review, numbers: Sequence[int]) -> str:
    whole = len(numbers) == len(review.approval.items)
    rows = [f"The user rejected {'all' if whole else 'part'} of your draft, and it is gone from your files:"]
    if whole and len(reasons := {review.decisions[number].reason for number in numbers}) == 1:
        items = (item for item in review.approval.items if isinstance(item, FileItem))
        titles = list(dict.fromkeys(f"- {item_title(item, run.state.root)}" for item in items))
        more = [f"- and {len(titles) - _MOST_TOLD:,} more"] if titles[_MOST_TOLD:] else []
        return "\n".join([*rows, *titles[:_MOST_TOLD], *more, *(f"Why: {one}" for one in reasons if one)])
    for number in numbers[:_MOST_TOLD]:
        item, reason = review.approval.items[number], review.decisions[number].reason
        assert isinstance(item, FileItem)
        where = f", line {item.hunk.start + 1}" if isinstance(item, Edit) else ""
        rows.append(f"- {item_title(item, run.state.root)}{where}" + (f": {reason}" if reason else ""))
        # Only the model's own lines, as the old ones may be secret.
        if isinstance(item, Edit) and not whole and not is_secret(item.path):
            rows += (f"  +{line.rstrip()[:200]}" for line in item.hunk.new[:5])
    if len(numbers) > _MOST_TOLD:
        rows.append(f"- and {len(numbers) - _MOST_TOLD:,} more")
    return "\n".join(rows)


def conclusion(review: Review, purpose: DraftReview) -> list[ev.Event]:
    """Nothing for a review that was only replaced by a newer one."""
    total = len(review.approval.items)
    done = len(review.done)
    if all(decision.verdict == "withdrawn" for decision in review.decisions.values()):
        return []
    if not review.results:
        return [ev.Notice("The draft was rejected; nothing was written.")]
    said = (
        "The draft was applied."
        if done == total
        else f"Applied {done} of the draft's {plural(total, 'change')}."
    )
    if missed := [finished.detail for finished in review.results.values() if finished.result != "done"]:
        said += f" {len(missed)} could not be: {missed[0]}."
    checked = any(check.current for check in purpose.checks)
    drafted = {n for n, item in enumerate(review.approval.items) if not is_conflict(item)}
    if checked and done and drafted.difference(review.done):
        said += " Its checks ran on the whole draft, not on this part."
    elif checked and any(decision.version for decision in review.decisions.values()):
        said += " Its checks ran before your edits."
    elif checked and _files_had_changed(review):
        said += " Its files had changed since its checks ran."
    told = (
        [ev.Noted(f"The user accepted {'all' if done == total else 'part'} of your draft.")] if done else []
    )
    return [ev.Notice(said, "warning" if missed else "info"), *told]


def _files_had_changed(review: Review) -> bool:
    known = {item.base for item in review.approval.items if isinstance(item, Edit)}
    landings = [begun.landing for begun in review.begun.values() if begun.landing and begun.landing.before]
    known.update(landing.after for landing in landings)
    return any(landing.before not in known for landing in landings)
