"""Background tasks in Neovim."""

import json

import pytest

from tests.support import tasks
from tests.support.model import Gate, call, say, stall
from tests.support.sample_draft import TEXT, capitals, change
from tests.support.steps import read
from tests.support.world import is_running, until, wait_until

pytestmark = pytest.mark.real


def test_the_list_follows_its_tasks_and_opens_reviews_stops_and_discards_them(start, world, model):
    world.write("a.py", TEXT)
    model.script(read("a.py"), (gate := Gate()) + change(3), "Shouted.", marker="Shout it")
    slow = tasks.start(world, "Ponder it", say("Pondering") + stall())
    nvim = start(init="vim.g.loaded_python3_provider = 0")
    nvim.prompt("/background Shout it")
    nvim.see("Started")
    nvim.command("Baton tasks")
    nvim.see("● running", "s stop")
    nvim.press("/Ponder", "Enter")
    gate.open()
    nvim.see("◆ ready for review", "1 file, +1 -1", "“Shout it” is ready for review: 1 file (:Baton alert)")
    assert "Ponder" in nvim.value("vim.fn.getline('.')")
    nvim.press("Enter")
    nvim.see("Pondering")
    assert nvim.session == slow
    nvim.press("C-w", "b", "s")
    nvim.see("○ stopped", "c continue")
    nvim.press("D")
    nvim.see("Discard")
    nvim.press("y")
    nvim.see_no("○ stopped")
    nvim.press("r")
    nvim.see("▶ 1/1", "Shouted.")
    model.script(call("report_finding", path="a.py", line=4, message="Too loud."), "One fault.")
    nvim.command("Baton send /review")
    assert nvim.wait("vim.tbl_map(function(d) return d.message end, vim.diagnostic.get(0))") == [
        "Review: Too loud."
    ]
    nvim.press("\\a")
    wait_until(lambda: capitals(world) == [3])

    tasks.start(world, "Look elsewhere", "Nothing there.", cwd=(other := world.repository("other")))
    nvim.see("Nothing there.")
    nvim.press("C-w", "b", "/Look else", "Enter", "Enter")
    nvim.see("❯ Look elsewhere", "Nothing there.")
    assert nvim.value("{ vim.fn.tabpagenr(), vim.fn.getcwd() }") == [2, str(other)]


def test_only_a_user_who_looks_elsewhere_is_called_and_can_go_to_the_session(start, world, model):
    world.configure("[notify]\nafter_seconds = 0\n")
    nvim = start()
    model.script("Seen.", (gate := Gate()) + say("Unseen."))
    nvim.prompt("/title Mine")
    nvim.tmux("send-keys", "-l", "\x1b[I")
    wait_until(lambda: list(world.home.glob("focus/*")))
    nvim.prompt("One")
    nvim.see("Seen.")
    nvim.prompt("Two")
    wait_until(lambda: gate.reached)
    assert not (world.home / "alerts").exists()
    nvim.command("Baton close")
    wait_until(lambda: not list(world.home.glob("focus/*")))
    gate.open()
    nvim.see("Baton: “Mine” has finished (:Baton alert)")
    nvim.command("Baton alert")
    nvim.see("Unseen.")


def test_a_turn_can_be_kept_running_on_quitting(start, world, model):
    world.write("a.py", TEXT)
    model.script(read("a.py"), say("Begun") + stall(), change(3), "Shouted.")
    nvim = start()
    nvim.prompt("Shout")
    nvim.see("Begun", "Working")
    session = nvim.session
    nvim.command("qa")
    nvim.see("eep it running")
    nvim.press("k")
    wait_until(lambda: not is_running(nvim.pid))
    assert tasks.ended(world, session)["state"] == "ready"
    assert not capitals(world)


@pytest.mark.parametrize(("setting", "state"), [("keep", "ready"), ("stop", "interrupted")])
def test_on_quit_decides_without_a_question(start, world, model, setting, state):
    world.write("a.py", TEXT)
    model.script(
        read("a.py"), say("Begun") + stall(), *([change(3), "Shouted."] if setting == "keep" else [])
    )
    nvim = start(init=f"vim.g.baton = {{ on_quit = '{setting}' }}")
    nvim.prompt("Shout")
    nvim.see("Begun", "Working")
    session = nvim.session
    nvim.command("qa")
    wait_until(lambda: not is_running(nvim.pid))
    if setting == "keep":
        assert tasks.ended(world, session)["state"] == state
    else:
        (body,) = wait_until(lambda: world.sql("SELECT body FROM events WHERE kind = 'turn_ended'"))[0]
        assert json.loads(body)["stop"] == state and len(model.requests) == 2


def test_a_stopped_task_goes_on_from_the_list(start, world, model):
    world.write("a.py", TEXT)
    name = tasks.start(world, "Ponder it", say("Pondering") + stall())
    nvim = start(init="vim.g.loaded_python3_provider = 0")
    nvim.command("Baton tasks")
    nvim.see("● running")
    wait_until(lambda: model.requests)
    nvim.press("s")
    nvim.see("○ stopped", "c continue")
    model.script(read("a.py"), change(3), "Shouted.")
    nvim.press("c")
    nvim.see("◆ ready for review")
    assert tasks.ended(world, name)["state"] == "ready" and not capitals(world)


async def test_quitting_asks_nothing_when_another_editor_follows(start, launch, world, model):
    model.script(say("Begun") + stall(), "Carried on.")
    nvim = start()
    nvim.prompt("Shout")
    nvim.see("Begun", "Working")
    follower = await (await launch()).load(nvim.session)
    await until(lambda: list(world.home.glob("followers/*")))
    nvim.command("qa")
    await follower.shows("Carried on.")
