"""Tasks run in a resident process, in drafts, and one list says how they are."""

import json
import os
import signal

from tests.cli.manage.seeding import ok, refused, report
from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ, tree
from tests.support.model import Gate, call, fail, say, stall
from tests.support.steps import shell, write
from tests.support.tasks import ended, has, rows, start, worker_pids
from tests.support.world import is_running, until, wait_until


def test_a_task_returns_at_once_works_in_a_draft_and_its_process_ends_when_idle(world):
    world.configure("[tasks]\nidle_seconds = 1\n")
    before, check = tree(world.root), shell('grep -q "first = $WANTED" a.py && test -d . && sh -c true')
    name = start(world, "Raise it", (gate := Gate()) + READ, FIRST, check, "Raised.", env={"WANTED": "2"})
    (pid,) = worker_pids(world)
    assert (rows(world)[name]["state"], rows(world)[name]["actions"]) == (
        "running",
        ["open", "stop", "discard"],
    )
    gate.open()
    row = ended(world, name)
    assert (row["state"], row["title"], row["size"], row["checkPassed"], row["detail"]) == (
        *("ready", "Raise it", "1 file, +1 -1", True, "Raised."),
    )
    wait_until(lambda: not is_running(pid), "the idle process to end")
    assert tree(world.root) == before and "ready for review" in ok(world.run("tasks"))
    assert "+first = 2" in ok(world.run("tasks", "review", name[-6:]))
    ok(world.run("approvals", "accept", row["approvalId"]))
    assert world.read("a.py") == BODY.replace("first = 1", "first = 2")
    assert rows(world)[name]["state"] == "done"


def test_tasks_queue_in_order_and_can_be_stopped_and_discarded(world, model):
    world.configure("[tasks]\nat_once = 1\n")
    asking = start(world, "Ask me", call("ask_user", question="Which one?"))
    wait_until(lambda: has(world, asking, "proposed"))
    first = start(world, "First job", write("c.py"), stall())
    second, third = start(world, "Second job", fail(400, "no such thing")), start(world, "Third job")
    wait_until(lambda: has(world, first, "tool_ended"))
    assert [(name, row["state"]) for name, row in rows(world).items()] == [
        *((asking, "waiting"), (first, "running"), (third, "queued"), (second, "queued"))
    ]
    assert "unfinished" in refused(world.run("tasks", "review", first))
    ok(world.run("tasks", "discard", third))
    ok(world.run("tasks", "stop", first))
    assert "no such thing" in ended(world, second)["detail"]
    ok(world.run("tasks", "discard", asking))
    assert {name: row["state"] for name, row in rows(world).items()} == {first: "ready", second: "failed"}
    ok(world.run("tasks", "discard", first))
    assert list(rows(world)) == [second] and not world.exists("c.py")
    assert not any("Third job" in request.text for request in model.requests)


def test_a_kill_interrupts_every_task_with_its_draft_whole_and_each_can_go_on(world, model):
    world.configure("[tasks]\nat_once = 1\n")
    running = start(world, "Raise both", READ, FIRST, shell("echo begun; sleep 600"), LAST, "Done.")
    queued = start(world, "Later job", write("c.py"), "Done.")
    watching = world.start("tasks", "--watch", "--json")
    wait_until(lambda: has(world, running, "output"))
    os.kill(*worker_pids(world), signal.SIGKILL)
    while {row["state"] for row in json.loads(watching.stdout.readline())} != {"interrupted"}:
        pass
    assert "+first = 2" in ok(world.run("tasks", "review", running))
    for name in (running, queued):
        ok(world.run("tasks", "continue", name))
    for name in (running, queued):
        ok(world.run("approvals", "accept", ended(world, name)["approvalId"]))
    assert (world.read("a.py"), world.read("c.py")) == (BOTH, "new\n")
    assert any("it may have had effects" in request.text for request in model.requests)


async def test_a_killed_task_does_not_move_into_an_editor_that_watches_it(launch, world, model):
    name = start(world, "Ponder it", say("Half") + stall())
    watching = await (await launch()).load(name)
    await watching.shows("Half")
    os.kill(*worker_pids(world), signal.SIGKILL)
    await watching.shows("its process ended")
    assert rows(world)[name]["state"] == "interrupted" and len(model.requests) == 1


async def test_an_editor_starts_a_task_quits_and_another_is_told_of_it(launch, world, model):
    editor, other = await launch(), await launch()
    assert (await other.request("_baton/tasks", cwd=str(world.root)))["result"] == {"tasks": []}
    model.script((gate := Gate()) + write("c.py"), "Done.", marker="Write it")
    attached = {"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "Mind the gap."}}
    assert "in the background" in (await (await editor.new()).prompt("/background Write it", attached)).text
    await editor.quit()
    gate.open()

    def told():
        return [
            one["params"]["tasks"] for one in other.received if one.get("method") == "_baton/tasks_changed"
        ]

    await until(lambda: told() and [row["state"] for row in told()[-1]] == ["ready"])
    (row,) = told()[-1]
    assert {one["state"] for tasks in told() for one in tasks} <= {"running", "ready"}
    assert "Mind the gap." in model.last.text and not world.exists("c.py")
    reply = await other.request("_baton/task", sessionId=row["sessionId"], action="review")
    await other.request("_baton/answer", approvalId=reply["result"]["approvalId"], option="accept")
    assert world.read("c.py") == "new\n"
    refusal = await other.request("_baton/run_task", session=row["sessionId"], by="me", environment={})
    assert "Only the gateway" in refusal["error"]["message"]


def test_a_gateway_runs_the_tasks_of_shells_like_its_own_and_no_others(world):
    ok(world.run("gateway", "start"))
    assert ended(world, start(world, "Look here", "Nothing."))["state"] == "done" and not worker_pids(world)
    name = start(world, "Look there", stall(), env={"NO_PROXY": "example.invalid"})
    (pid,) = worker_pids(world)
    assert f"worker (pid {pid})" in ok(world.run("gateway", "status"))
    assert report(world, "gateway", "status")["workers"] == [{"pid": pid}]
    ok(world.run("gateway", "stop"))
    assert "background process was stopped" in rows(world)[name]["detail"]
    wait_until(lambda: not is_running(pid))


def test_what_a_task_cannot_be(world):
    for words in (["--yes"], ["--mode", "auto"]):
        assert "works in a draft" in refused(world.run("chat", "--background", *words, "Go"), 2)
    assert "agent cannot" in refused(world.run("chat", "--background", "Go", env={"BATON_AGENT": "1"}))
    assert not (world.home / "workers").exists()
