"""Background tasks, from the list and from another editor."""

import re

import pytest
from playwright.sync_api import expect

from acp_server.text import digest
from tests.nvim.driver import Neovim
from tests.support import tasks
from tests.support.model import Gate, call, say, stall
from tests.support.steps import edit, read, write
from tests.support.world import is_running, wait_until
from tests.vscode.workbench import MARKS

pytestmark = MARKS


@pytest.fixture
def row(window, world):
    """Finds a task in the list, which is open for the length of the test."""
    window.command("Baton: Show Tasks")
    yield lambda title: window.page.get_by_role("tree", name="Tasks").get_by_role("treeitem", name=title)
    world.run("gateway", "stop")
    window.page.get_by_role("button", name="Tasks Section").click()


def act(row, action):
    def offered():
        """A row is drawn anew when its task changes, and shows its buttons only under the mouse."""
        row.hover()
        return row.get_by_role("button", name=action).is_visible()

    wait_until(offered, action)
    row.get_by_role("button", name=action).click()


def test_a_task_calls_and_is_opened_stopped_and_discarded_from_its_row(window, world, model, row):
    question = call("ask_user", question="Which shade?", choices=["Teal", "Plum"])
    tasks.start(world, "Paint it", question, say("Mixing") + stall())
    expect(window.notification("Paint it")).to_contain_text("answer")
    expect(row("Paint it")).to_contain_text("needs an answer")
    row("Paint it").locator(".label-name").click()
    expect(window.log.locator(".entries > .user")).to_contain_text("Paint it")
    window.press("Teal")
    window.shows("Mixing")
    act(row("Paint it"), "Stop Task")
    expect(row("Paint it")).to_contain_text("stopped")
    act(row("Paint it"), "Discard Task")
    window.dialog("Discard")
    expect(row("Paint it")).to_have_count(0)


def test_tasks_started_in_neovim_outlive_it_and_are_accepted_and_committed_here(window, world, model, row):
    gate, names = Gate(), ("left", "right")
    for name in names:
        path = world.write(f"{name}.py", "size = 1\n").name
        model.script(read(path), gate + edit(path, "1", "2"), f"Grew {name}.", marker=f"Grow {name}")
    world.commit()
    nvim = Neovim(world)
    try:
        for name in names:
            nvim.prompt(f"/background Grow {name}")
            expect(row(f"Grow {name}")).to_contain_text("running")
            nvim.rest()
        nvim.command("qa")
        wait_until(lambda: not is_running(nvim.pid), "Neovim to end")
    finally:
        nvim.close()
    gate.open()
    for name in names:
        expect(row(f"Grow {name}")).to_contain_text("ready for review · 1 file")
    assert world.git("status", "-s") == ""
    for name in names:
        act(row(f"Grow {name}"), "Review Task")
        expect(window.page.locator(".tab.active")).to_contain_text(f"{name}.py")
        expect(window.lens("Accept")).to_be_visible()
        window.lens("Accept").click()
        wait_until(lambda path=f"{name}.py": world.read(path) == "size = 2\n")
        expect(row(f"Grow {name}")).to_contain_text("done")
    window.ask("/commit ")
    window.shows("edit this and send it")
    expect(window.input).to_have_value(re.compile("^/commit ."))
    window.ask("/commit Grow the right one")
    window.shows("Committed.")
    assert world.git("show", "--format=%s", "--name-only").split("\n\n") == [
        "Grow the right one",
        "right.py\n",
    ]
    assert world.git("status", "-s") == " M left.py\n"


def test_a_turn_goes_on_in_the_background_when_sent_there_or_when_the_window_closes(
    window, world, model, row
):
    def begin(name):
        gate = Gate()
        reply = say(f"Making {name}") + gate + write(name)
        model.script(
            reply, reply, f"Made {name}.", marker=f"Make {name}"
        )  # the step that is cut off is asked again
        window.ask(f"/title Making {name}")
        window.idle()
        window.ask(f"Make {name}")
        window.shows(f"Making {name}")
        return gate

    def discard(name):
        expect(row(f"Making {name}")).to_contain_text("ready for review · 1 file")
        assert not world.exists(name)
        act(row(f"Making {name}"), "Discard Task")
        window.dialog("Discard")
        expect(row(f"Making {name}")).to_have_count(0)

    window.configure_machine({"baton.whenWindowCloses": "background"})
    try:
        gate = begin("sent.txt")
        window.command("Baton: Continue in Background")
        window.shows("goes on in the background")
        gate.open()
        discard("sent.txt")
        window.new_session()
        gate = begin("left.txt")
        window.reload()
        gate.open()
        discard("left.txt")
    finally:
        window.configure_machine({})


def test_a_notice_opens_its_session_which_is_then_in_focus(window, world, model, row):
    name = tasks.start(world, "Count it", "Counted seven.")
    window.notification("“Count it” has finished").get_by_role("button", name="Open").click()
    window.shows("Counted seven.")
    wait_until(lambda: list(world.home.glob(f"focus/{digest(name)[:16]}.*")), "the session to be in focus")
