"""A short run of the harness, and proof that each of its checks can fail."""

import sqlite3
from contextlib import closing

import pytest

from tests.cli.manage.seeding import seed
from tests.faults import checks, harness
from tests.faults.checks import Answer, Outcome
from tests.faults.script import FILES, ORIGINAL, lines_of


@pytest.mark.timeout(300)
def test_nothing_is_lost_or_repeated_when_processes_are_killed(tmp_path):
    outcome = harness.play(tmp_path, seed=1, kills=50)
    assert checks.complaints(outcome) == []
    figures = checks.figures(outcome)
    assert figures["kills"] == 50
    happened = ("edits done", "edits into a draft done", "answers confirmed", "turns interrupted")
    assert all(figures[name] for name in happened), figures


def started(number):
    return {"type": "turn_started", "prompt": {"id": f"t{number}", "content": [{"text": f"prompt-{number}"}]}}


def reviewed(name, item, verdict, result=None):
    about = {"approval": name, "items": [0]}
    return [
        {"type": "proposed", "approval": {"id": name, "items": [item]}},
        {"type": "decided", "verdict": verdict, **about},
        *([{"type": "finished", "result": result, **about}] if result else []),
    ]


@pytest.fixture
def sound():
    """One turn: an accepted edit, a rejected one and an accepted command."""
    log = [
        started(1),
        {"type": "replied", "reply": {"text": "On prompt-1."}},
        *reviewed("a", {"hunk": {"new": [lines_of("edit-1")]}}, "accepted", "done"),
        *reviewed("b", {"hunk": {"new": [lines_of("edit-2")]}}, "rejected"),
        *reviewed("c", {"command": "echo command-3"}, "accepted", "done"),
        {"type": "turn_ended", "turn": "t1", "stop": "completed"},
    ]
    files = dict.fromkeys(FILES, "".join(f"{line}\n" for line in ORIGINAL))
    files[FILES[0]] += lines_of("edit-1") + "typed-0\n"
    answers = [Answer("a", (0,), True), Answer("b", (0,), False), Answer("c", None, True)]
    return Outcome(
        {"prompt-1"},
        answers,
        list(answers),
        typed=["typed-0"],
        events={"s": log},
        files=files,
        runs=["command-3"],
    )


def rewrite(old, new):
    return lambda outcome: outcome.files.update({FILES[0]: outcome.files[FILES[0]].replace(old, new)})


def insert(place, *events):
    return lambda outcome: outcome.events["s"].__setitem__(slice(place, place), events)


ENDED = {"type": "turn_ended", "turn": "t2", "stop": "completed"}
CUT_OFF = {"type": "turn_ended", "turn": "t1", "stop": "interrupted"}


def drafted(command, result):
    return reviewed("d", {"command": f"echo {command}", "sandboxed": True}, "accepted", result)


def leak(outcome):
    insert(1, *drafted("command-7", "done"))(outcome)
    outcome.answers_sent.append(Answer("d", None, True))
    outcome.runs.append("command-7")


DOCTORINGS = [
    (checks.drafts_are_whole_or_say_so, "is gone", insert(1, *drafted("command-7", "done"))),
    (checks.drafts_are_whole_or_say_so, "nobody", insert(1, *drafted("command-7", "unknown"), CUT_OFF)),
    (checks.nothing_happens_unapproved, "command-7", leak),
    (checks.prompts_are_stored, "not stored", lambda o: o.prompts.add("prompt-2")),
    (checks.prompts_are_stored, "2 times", insert(1, started(1) | {"type": "steered"})),
    (checks.decisions_are_stored, "confirmed", lambda o: o.answers_confirmed.append(Answer("b", (0,), True))),
    (checks.decisions_are_stored, "confirmed", lambda o: o.answers_confirmed.append(Answer("z", None, True))),
    (checks.decisions_are_stored, "verdicts", insert(4, reviewed("a", {}, "rejected")[1])),
    (checks.decisions_are_stored, "results []", lambda o: o.events["s"].pop(4)),
    (checks.edits_land_once_and_whole, "2 times", rewrite("typed-0\n", "typed-0\n" + lines_of("edit-1"))),
    (checks.edits_land_once_and_whole, "in part", rewrite("edit-1 ends\n", "")),
    (checks.edits_land_once_and_whole, "empty", lambda o: o.files.update({"new/edit-4.txt": ""})),
    (checks.nothing_happens_unapproved, "edit-2", rewrite("typed-0\n", "typed-0\n" + lines_of("edit-2"))),
    (checks.nothing_happens_unapproved, "command-3", lambda o: o.answers_sent.pop()),
    (checks.nothing_happens_unapproved, "command-9", lambda o: o.runs.append("command-9")),
    (checks.commands_run_once, "2 times", lambda o: o.runs.append("command-3")),
    (checks.results_are_true, "no trace", rewrite(lines_of("edit-1"), "")),
    (checks.results_are_true, "no trace", lambda o: o.runs.clear()),
    (checks.results_are_true, "and landed", lambda o: o.events["s"][4].update(result="conflict")),
    (checks.the_users_text_stays, "began with", rewrite("below 3\n", "")),
    (checks.the_users_text_stays, "is gone", rewrite("typed-0\n", "")),
    (checks.no_scratch_file_is_left, ".tmp", lambda o: o.litter.append(".baton-1.tmp")),
    (checks.turns_do_not_interleave, "started inside", insert(1, started(2), ENDED)),
    (checks.turns_do_not_interleave, "ended inside", lambda o: o.events["s"][-1].update(turn="t2")),
    (checks.turns_do_not_interleave, "outside a turn", insert(0, {"type": "tool_ended"})),
    (
        checks.turns_do_not_interleave,
        "another's",
        insert(1, {"type": "replied", "reply": {"text": "prompt-2"}}),
    ),
    (checks.turns_do_not_interleave, "never ended", lambda o: o.events["s"].pop()),
    (
        checks.the_next_request_is_valid,
        "no result",
        lambda o: o.refused_requests.append("a call has no result"),
    ),
    (checks.the_next_request_is_valid, "go on", lambda o: o.stuck_sessions.append("s does not go on")),
    (checks.the_store_is_sound, "missing", lambda o: o.store_faults.append("row 1 missing from index")),
    (checks.nothing_crashes, "Traceback", lambda o: o.crashes.append("Traceback")),
]


@pytest.mark.parametrize(("check", "complaint", "doctor"), DOCTORINGS)
def test_a_doctored_outcome_fails_its_check(sound, check, complaint, doctor):
    assert checks.complaints(sound) == []
    doctor(sound)
    assert complaint in "\n".join(check(sound))


def test_every_check_is_shown_to_fail():
    assert {check for check, _, _ in DOCTORINGS} == set(checks.CHECKS)


def test_a_doctored_store_is_noticed(world):
    seed(world, "s")
    assert harness.store_faults(world) == []
    with closing(sqlite3.connect(world.home / "state.db", isolation_level=None)) as db:
        db.executescript(
            """DELETE FROM sessions; PRAGMA writable_schema = ON;
            UPDATE sqlite_schema SET sql = replace(sql, 'seq, kind', 'at, kind') WHERE name = 'events_by_session'"""
        )
    faults = "\n".join(harness.store_faults(world))
    assert "missing from index" in faults and "'sessions'" in faults
