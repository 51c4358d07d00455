"""What outlives a hidden view, a reload and a crash."""

import json
import os
import signal

from playwright.sync_api import expect

from tests.support.model import call, say, stall
from tests.support.world import wait_until
from tests.vscode.steps import NUMBERS, paste_picture, propose, talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_draft_and_scroll_survive_hiding_and_a_crash_loses_no_transcript(window, world, model):
    talk(window, model, "Begin", "Before the crash.")
    model.script("\n\n".join(f"Paragraph {number}" for number in range(80)))
    window.ask("More")
    expect(window.log.get_by_text("Paragraph 79")).to_be_in_viewport()
    window.idle()
    window.log.evaluate("log => log.scrollTo(0, 500)")
    expect(window.button("Scroll to the end")).to_be_visible()
    window.input.fill("half a thought")
    window.page.locator(".activitybar").get_by_role("tab", name="Explorer").click()
    expect(window.log).to_be_hidden()
    window.show_chat()
    expect(window.input).to_have_value("half a thought")
    assert window.log.evaluate("log => log.scrollTop") == 500

    os.kill(window.server_pid(), signal.SIGKILL)
    window.shows("Baton restarted.")
    expect(window.log.get_by_text("Before the crash.")).to_have_count(1)
    talk(window, model, "Still there?", "After the crash.")
    assert "Before the crash." in model.last.replies


def test_a_review_outlives_a_crash(window, world, model):
    propose(window, world, model, "crash.py")
    window.ask("Queued before it")
    expect(window.chat.get_by_label("Queued prompts")).to_be_visible()
    os.kill(window.server_pid(), signal.SIGKILL)
    window.shows("Baton restarted.")
    expect(window.lens("Accept")).to_have_count(3)
    expect(window.chat.get_by_label("Queued prompts")).to_be_hidden()
    expect(window.input).to_have_value("Queued before it")
    window.press("Open diff")
    window.page.get_by_role("button", name="Reject All Changes").click()
    window.shows("Reviewed.")
    assert world.read("crash.py") == NUMBERS


def test_a_reload_resumes_the_session_with_its_waiting_review(window, world, model):
    model.script(say("Endless") + stall())
    window.ask("Go on for ever")
    window.shows("Endless")
    window.input.press("Escape")
    window.idle()
    propose(window, world, model, "reload.py")
    window.ask("queued")
    window.ask("steering", "Control+Enter")
    expect(window.chat.get_by_label("Queued prompts")).to_contain_text("steering")
    window.input.fill("unsent")
    paste_picture(window, 1)
    window.reload()
    window.shows("Number them")
    window.shows("Stopped.")
    expect(window.input).to_have_value("queued\nsteering\nunsent")
    window.press("Remove image.png")
    expect(window.log).not_to_contain_text("restarted")
    expect(window.lens("Accept")).to_have_count(3)
    window.command("Baton: Accept All Changes")
    window.shows("Reviewed.")
    wait_until(lambda: "three = 333" in world.read("reload.py"))


def test_a_new_session_keeps_its_mode_through_a_crash_and_can_be_pinned(window, world, model):
    window.press("Mode: Ask")
    window.pick("Plan")
    expect(window.button("Mode: Plan")).to_be_visible()
    window.command("Baton: Pin Session")
    window.shows("will be pinned")
    os.kill(window.server_pid(), signal.SIGKILL)
    window.shows("What shall we work on?")
    expect(window.button("Mode: Plan")).to_be_visible()
    window.command("Baton: Pin Session")
    window.shows("will be pinned")
    model.script(call("propose_plan", plan="First **measure**."), "Planning on.")
    window.ask("Keep this")
    window.chat.get_by_label("Reason for rejecting").fill("too vague")
    window.press("Keep planning")
    window.shows("Planning on.")
    expect(window.log.locator(".asked strong")).to_have_text("measure")
    expect(window.log.locator(".remark")).to_have_text("too vague")
    rows = json.loads(world.run("sessions", "list", "--json").stdout)
    assert [row["preview"] for row in rows if row["pinned"]] == ["Keep this"]
