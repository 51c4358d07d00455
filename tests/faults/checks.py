"""What must hold after any run of the harness. Each check yields its complaints about an `Outcome`."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.faults.script import COMMAND, EDIT, FILES, ORIGINAL, PROMPT, lines_of


class Answer(NamedTuple):
    approval: str
    items: tuple[int, ...] | None  # None is all that was undecided
    accept: bool


@dataclass
class Outcome:
    # Recorded outside Baton, while it ran
    prompts: set[str] = field(default_factory=set)  # shown by a surface, answered, or sent to the model
    answers_sent: list[Answer] = field(default_factory=list)
    answers_confirmed: list[Answer] = field(default_factory=list)
    sent_with_yes: set[str] = field(default_factory=set)
    typed: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # unsaved lines, where the file changed beneath them
    tasks_started: int = 0
    kills: Counter = field(default_factory=Counter)
    crashes: list[str] = field(default_factory=list)
    # Read afterwards
    events: dict[str, list[dict]] = field(default_factory=dict)  # by session
    files: dict[str, str] = field(default_factory=dict)
    gave_way: str = ""  # the drafted texts that were set aside for the user's
    litter: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    refused_requests: list[str] = field(default_factory=list)
    stuck_sessions: list[str] = field(default_factory=list)
    store_faults: list[str] = field(default_factory=list)

    def of(self, *kinds):
        return [event for log in self.events.values() for event in log if event["type"] in kinds]


@dataclass
class Item:
    """One hunk, file or command of an approval, as the log tells it."""

    names: set[str]
    turn: set[str]
    session: str = ""
    to_draft: bool = False  # it was to change only its session's draft
    from_draft: bool = False  # it is part of a draft's review
    verdicts: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)


def _prompt_names(event):
    return set(PROMPT.findall(json.dumps(event["prompt"]["content"])))


def _names(text):
    return {*EDIT.findall(text), *COMMAND.findall(text)}


def items(outcome):
    found, turn = {}, set()
    kinds = ("turn_started", "proposed", "decided", "finished")
    for session, event in ((s, e) for s, log in outcome.events.items() for e in log if e["type"] in kinds):
        if event["type"] == "turn_started":
            turn = _prompt_names(event)
        elif event["type"] == "proposed":
            for number, item in enumerate(event["approval"]["items"]):
                text = "".join(item.get("hunk", {}).get("new", ())) + item.get(
                    "text", item.get("command", "")
                )
                found[event["approval"]["id"], number] = Item(
                    _names(text), turn, session, item.get("sandboxed", False), "purpose" in event["approval"]
                )
        else:
            for item in (found[event["approval"], number] for number in event["items"]):
                if event["type"] == "decided":
                    item.verdicts.append(event["verdict"])
                    item.to_draft |= event.get("drafted", False)
                    item.turn = turn if item.from_draft else item.turn  # a later turn may answer it
                else:
                    item.results.append(event["result"])
    return found


def _effects(outcome):
    """The edits and commands that left a trace."""
    return {*EDIT.findall("\n".join([*outcome.files.values(), *outcome.set_aside])), *outcome.runs}


def prompts_are_stored(outcome):
    stored = set().union(*map(_prompt_names, outcome.of("queued", "turn_started", "steered")))
    for name in outcome.prompts - stored:
        yield f"{name} was acknowledged and is not stored"
    taken = Counter(name for event in outcome.of("turn_started", "steered") for name in _prompt_names(event))
    yield from (f"{name} was taken up {count} times" for name, count in taken.items() if count > 1)


def decisions_are_stored(outcome):
    known = items(outcome)
    for approval, numbers, accept in outcome.answers_confirmed:
        wanted = ["accepted" if accept else "rejected"]
        own = {number: item.verdicts for (name, number), item in known.items() if name == approval}
        if not (wanted in own.values() if numbers is None else all(own.get(n) == wanted for n in numbers)):
            yield f"{approval} {numbers} was confirmed as {wanted[0]}, and the store has {own}"
    for key, item in known.items():
        if item.from_draft and not item.verdicts:  # it may wait for ever
            continue
        born_in_conflict = (item.verdicts, item.results) == (["withdrawn"], ["conflict"])
        if len(item.verdicts) != 1 or len(item.results) != (
            item.verdicts == ["accepted"] or born_in_conflict
        ):
            yield f"{key} has the verdicts {item.verdicts} and the results {item.results}"


def edits_land_once_and_whole(outcome):
    everything = "".join(outcome.files.values())
    lines = Counter(everything.splitlines())
    yield from (
        f"{line!r} is there {count} times" for line, count in lines.items() if count > 1 and EDIT.match(line)
    )
    for name in set(EDIT.findall(everything)):
        if lines_of(name) not in everything:
            yield f"{name} landed in part"
    for path in outcome.files.keys() - set(FILES):
        if not outcome.files[path]:
            yield f"{path} is empty"


def nothing_happens_unapproved(outcome):
    accepts = {
        (answer.approval, n)
        for answer in outcome.answers_sent
        if answer.accept
        for n in answer.items or [None]
    }
    allowed = set()
    for (approval, number), item in items(outcome).items():
        given = {(approval, number), (approval, None)} & accepts or item.turn & outcome.sent_with_yes
        if given and item.verdicts == ["accepted"] and not item.to_draft:
            allowed |= item.names
    yield from (f"{name} took effect without approval" for name in _effects(outcome) - allowed)


def commands_run_once(outcome):
    yield from (f"{name} ran {count} times" for name, count in Counter(outcome.runs).items() if count > 1)


def results_are_true(outcome):
    effects = _effects(outcome)
    known = [item for item in items(outcome).values() if not item.to_draft]
    # What could not land stays in its draft, and may be offered and accepted again.
    landed = {name for item in known if item.results in (["done"], ["unknown"]) for name in item.names}
    for item in known:
        for name in item.names:
            if item.results == ["done"] and name not in effects:
                yield f"{name} is recorded as done and left no trace"
            if item.results in (["conflict"], ["failed"]) and name in effects - landed and EDIT.match(name):
                yield f"{name} is recorded as {item.results[0]} and landed"


def drafts_are_whole_or_say_so(outcome):
    """All that went into a draft has landed, was rejected, still waits or was set aside."""
    known = items(outcome).values()
    accounted = _effects(outcome) | _names(outcome.gave_way)
    for item in known:
        if item.from_draft and item.verdicts in ([], ["rejected"]):
            accounted |= item.names
    for item in (item for item in known if item.to_draft):
        told = _names(" ".join(e["text"] for e in outcome.events[item.session] if e["type"] == "notice"))
        for name in item.names - accounted:
            if item.results == ["done"]:
                yield f"{name} went into a draft and is gone"
            elif (
                item.results == ["unknown"] and name not in told and _was_killed(outcome, item.session, name)
            ):
                yield f"{name} was cut off, and nobody was told"


def _was_killed(outcome, session, name):
    """A command that was cancelled may not have got as far as writing."""
    log = outcome.events[session]
    at = next(n for n, event in enumerate(log) if event["type"] == "proposed" and name in _names(str(event)))
    return next(event["stop"] for event in log[at:] if event["type"] == "turn_ended") == "interrupted"


def the_users_text_stays(outcome):
    for path in FILES:
        if [line for line in outcome.files[path].splitlines() if line in ORIGINAL] != ORIGINAL:
            yield f"{path} lost, repeated or moved a line that it began with"
    kept = {*outcome.files[FILES[0]].splitlines(), *outcome.set_aside}
    yield from (f"the user's {line!r} is gone" for line in outcome.typed if line not in kept)


def no_scratch_file_is_left(outcome):
    yield from outcome.litter


def turns_do_not_interleave(outcome):
    for session, log in outcome.events.items():
        turn, names = None, set()
        drafts = [e["approval"] for e in log if e["type"] == "proposed" and "purpose" in e["approval"]]
        between_turns = [*drafts, *(approval["id"] for approval in drafts)]
        for event in log:
            kind = event["type"]
            if event.get("approval") in between_turns:
                continue
            if kind == "turn_started":
                if turn:
                    yield f"{session}: a turn started inside turn {turn}"
                turn, names = event["prompt"]["id"], _prompt_names(event)
            elif kind in ("steered", "replied", "tool_ended", "proposed", "begun", "finished") and not turn:
                yield f"{session}: {kind} outside a turn"
            elif kind == "steered":
                names |= _prompt_names(event)
            elif kind == "replied" and not names.issuperset(PROMPT.findall(event["reply"].get("text", ""))):
                yield f"{session}: turn {turn} holds another's reply, {event['reply']['text']!r}"
            elif kind == "turn_ended":
                if event["turn"] != turn:
                    yield f"{session}: turn {event['turn']} ended inside turn {turn}"
                turn = None
        if turn:
            yield f"{session}: turn {turn} never ended"


def the_next_request_is_valid(outcome):
    yield from outcome.refused_requests
    yield from outcome.stuck_sessions


def the_store_is_sound(outcome):
    yield from outcome.store_faults


def nothing_crashes(outcome):
    yield from outcome.crashes


CHECKS = (
    prompts_are_stored,
    decisions_are_stored,
    edits_land_once_and_whole,
    nothing_happens_unapproved,
    commands_run_once,
    results_are_true,
    drafts_are_whole_or_say_so,
    the_users_text_stays,
    no_scratch_file_is_left,
    turns_do_not_interleave,
    the_next_request_is_valid,
    the_store_is_sound,
    nothing_crashes,
)


def complaints(outcome):
    return [f"{check.__name__}: {complaint}" for check in CHECKS for complaint in check(outcome)]


def figures(outcome):
    """How much happened, which shows that the checks had something to look at."""
    counts = Counter({f"kills of {kind}": count for kind, count in outcome.kills.items()})
    counts["kills"] = outcome.kills.total()
    counts["prompts acknowledged"] = len(outcome.prompts)
    counts["prompts that steered"] = len(outcome.of("steered"))
    counts["answers confirmed"] = len(outcome.answers_confirmed)
    counts["background tasks started"] = outcome.tasks_started
    counts.update(f"turns moved: {event['to']}" for event in outcome.of("turn_moved"))
    counts["compactions"] = len(outcome.of("compacted"))
    counts["lines typed"] = len(outcome.typed)
    counts["writes to a buffer"] = sum(e.get("landing", {}).get("in_buffer", 0) for e in outcome.of("begun"))
    counts.update(f"turns {event['stop']}" for event in outcome.of("turn_ended"))
    for item in items(outcome).values():
        for name in item.names:
            where = " into a draft" if item.to_draft else " from a draft" if item.from_draft else ""
            counts[f"{name.partition('-')[0]}s{where} {(item.results or item.verdicts or ['open'])[0]}"] += 1
    return counts
