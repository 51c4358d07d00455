"""`--mode`, and the draft that a script leaves."""

import json

from tests.support.sample_draft import CHECKED, capitals, change, drafting
from tests.support.steps import write


def test_a_draft_is_left_waiting_and_named(chat, world, model):
    model.script(*drafting(world, 1, 9), "Ready.")
    done = chat("--mode", "draft", "--json", "Go")
    report = json.loads(done.stdout)
    name, session = report["draft"].pop("id"), report["session_id"]
    assert (done.returncode, report["approvals"], capitals(world)) == (0, [], [])
    assert report["draft"] == {"changes": 2, "files": ["a.py"], "notes": [CHECKED], "warnings": []}
    assert f"Draft {name} waits" in done.stderr and CHECKED in done.stderr
    assert CHECKED in world.run("approvals", "show", name).stdout
    shown = world.run("sessions", "show", session).stdout
    assert (
        "changes to 1 file" in shown
        and json.loads(world.run("sessions", "show", "--json", session).stdout)["mode"] == "draft"
    )

    model.script(change(5), write(".vscode/tasks.json"), "More.")
    done = chat("--session", session, "--mode", "draft", "--yes", "--json", "Go on")
    assert (done.returncode, capitals(world), world.exists(".vscode")) == (0, [1, 5, 9], False)
    assert json.loads(done.stdout)["draft"]["files"] == [".vscode/tasks.json"] and "guarded" in done.stderr


def test_the_mode_is_for_one_turn_of_an_old_session(world, model):
    model.script("Hello.", write("a"), "Written.", write("b"), "Denied.")
    first = json.loads(world.run("chat", "--json", "Hi").stdout)
    assert first["draft"] is None
    assert world.run("--mode", "accept-edits", "chat", "--session", first["session_id"], "Go").returncode == 0
    assert world.run("chat", "--session", first["session_id"], "Go").returncode == 3
    assert world.exists("a") and not world.exists("b")


def test_the_agent_cannot_choose_a_mode_that_allows_more(chat, world, model):
    inside = {"BATON_AGENT": "1"}
    for done in (
        chat("--mode", "auto", "Go", env=inside),
        world.run("--mode", "draft", stdin="Go", env=inside),
    ):
        assert done.returncode == 1 and "The agent cannot choose the mode" in done.stderr
    assert not model.requests
    model.script("A plan.")
    assert chat("--mode", "plan", "Go", env=inside).stdout == "A plan.\n"


def test_piped_input_names_the_draft_and_can_answer_it(world, model):
    model.script(*drafting(world, 1), "Ready.")
    done = world.run("--mode", "draft", stdin="Go\n")
    assert "(in the draft)" in done.stderr and "waits for review: 1 change in a.py" in done.stderr
    assert (done.returncode, done.stdout, capitals(world)) == (0, "Ready.\n", [])
    again = world.run("-c", stdin="/draft\n/accept\n")
    assert CHECKED in again.stderr and capitals(world) == [1]
