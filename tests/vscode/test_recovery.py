"""What outlives a hidden view, a reload and a crash."""

import json
import os
import signal

from playwright.sync_api import expect

from tests.support.model import call, say, stall
from tests.support.world import is_running, wait_until
from tests.vscode.steps import NUMBERS, paste_picture, propose, talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def queued(window):
    return window.chat.get_by_label("Queued prompts").locator(".clipped")


def queue(window, *texts):
    for text in texts:
        window.ask(text)
    expect(queued(window)).to_have_text(list(texts))


def test_typing_and_scroll_survive_hiding_and_a_crash_loses_no_transcript(window, world, model):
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

    model.script(say("Endless") + stall())
    window.ask("Cut off")
    window.shows("Endless")
    queue(window, "One", "Two")
    window.input.fill("unsent")
    os.kill(window.server_pid(), signal.SIGKILL)
    window.shows("Baton restarted.")
    expect(window.log.get_by_text("Before the crash.")).to_have_count(1)
    expect(window.input).to_have_value("One\nTwo\nunsent")
    window.idle()
    talk(window, model, "Still there?", "After the crash.")
    assert "Before the crash." in model.last.replies


def test_a_review_and_its_queue_outlive_a_crash(window, world, model):
    propose(window, world, model, "crash.py")
    queue(window, "One", "Two")
    os.kill(window.server_pid(), signal.SIGKILL)
    window.shows("Baton restarted.")
    expect(window.lens("Accept")).to_have_count(3)
    model.script("First done.", "Second done.")
    expect(window.log.get_by_text("Queued again: Two")).to_be_visible()
    expect(queued(window)).to_have_text(["One", "Two"])
    first = window.server_pid()
    window.command("Baton: Restart Server")
    wait_until(lambda: not is_running(first))
    expect(window.lens("Accept")).to_have_count(3)
    expect(window.log.get_by_text("Queued again: Two")).to_be_visible()
    expect(queued(window)).to_have_text(["One", "Two"])
    window.press("Open diff")
    window.page.get_by_role("button", name="Reject All Changes").click()
    window.shows("Second done.")
    assert [text.split("\n")[0] for text in model.last.prompts] == ["Number them", "One", "Two"]
    expect(window.input).to_have_value("")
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
    expect(window.input).to_have_value("unsent")
    expect(queued(window)).to_have_text(["queued", "steering"])
    window.press("Remove image.png")
    expect(window.log).not_to_contain_text("restarted")
    expect(window.lens("Accept")).to_have_count(3)
    model.script("And the queued one.")
    window.chat.get_by_label("Reason for rejecting").fill("a remark")
    window.press("Accept all")
    window.shows("And the queued one.")
    assert all(text in model.last.text for text in ("steering", "a remark"))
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
    model.script(call("propose_plan", plan="First **measure**."), "Planning on.")
    window.ask("Keep this")
    window.chat.get_by_label("Reason for rejecting").fill("too vague")
    window.press("Keep planning")
    window.shows("Planning on.")
    expect(window.log.locator(".asked strong")).to_have_text("measure")
    expect(window.log.locator(".remark")).to_have_text("too vague")
    rows = json.loads(world.run("sessions", "list", "--json").stdout)
    assert [row["preview"] for row in rows if row["pinned"]] == ["Keep this"]
