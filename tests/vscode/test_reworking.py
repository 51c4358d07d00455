"""Editing, redoing and settling a waiting hunk, and going through applied ones."""

from playwright.sync_api import expect

from tests.support.model import call
from tests.support.steps import edit, read
from tests.support.world import wait_until
from tests.vscode.steps import NUMBERS, propose
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_hunks_are_redone_edited_and_then_walked_and_reverted(window, world, model):
    propose(window, world, model, "rework.py")
    keyboard = window.page.keyboard
    model.script(call("redo_hunk", text="two = 222\nmore = 2\n"), marker="Make it more")
    window.box("extra = 2").get_by_role("button", name="Comment on Hunk").click()
    window.picker.get_by_placeholder("What should be different?").fill("Make it more")
    keyboard.press("Enter")
    expect(window.box("more = 2")).to_be_visible()
    expect(window.lens("Accept")).to_have_count(3)

    window.lens("Edit").first.click()
    window.line("one = 111").click()
    keyboard.press("End")
    keyboard.type("5")
    expect(window.line("one = 1115")).to_be_visible()
    keyboard.press("Control+s")
    wait_until(lambda: world.read("rework.py") == NUMBERS.replace("one = 0", "one = 1115"))
    expect(window.tabs).to_have_count(1)
    window.press("Accept all")
    window.shows("Reviewed.")
    window.idle()
    assert "1115" in model.last.news

    window.act_on_prompt("Number them", "Review this turn's changes")
    expect(window.lens("Revert")).to_have_count(3)
    expect(window.box("three = 0")).to_be_visible()
    window.box("two = 0").get_by_role("button", name="Revert").click()
    expect(window.lens("Revert")).to_have_count(2)
    window.press("Keep all")
    expect(window.lens("Revert")).to_have_count(0)
    kept = NUMBERS.replace("one = 0", "one = 1115").replace("three = 0", "three = 333")
    wait_until(lambda: world.read("rework.py") == kept)


def test_a_conflict_is_settled_by_taking_batons_or_by_editing_beside_mine(window, world, model):
    propose(window, world, model, "settle.py")
    keyboard = window.page.keyboard
    window.line("one = 0").click()
    for key in ["Control+Home", "End", "7", *["ArrowDown"] * 8, "End", "8"]:
        keyboard.press(key)
    expect(window.lens("Take Baton's")).to_have_count(2)
    window.lens("Take Baton's").first.click()
    expect(window.lens("Take Baton's")).to_have_count(1)
    window.press("Compare and edit settle.py:9")
    diff = window.page.locator(".monaco-diff-editor")
    expect(diff.locator(".view-line:visible", has_text="three = 08").first).to_be_visible()
    diff.locator(".modified .view-line", has_text="three = 333").click()
    keyboard.press("End")
    keyboard.type("8")
    window.command("File: Save")
    expect(window.tabs).to_have_count(1)
    window.press("Reject all")
    window.shows("Reviewed.")
    window.command("File: Save")
    settled = NUMBERS.replace("one = 0", "one = 111").replace("three = 0", "three = 3338")
    wait_until(lambda: world.read("settle.py") == settled)


def test_only_a_save_by_hand_accepts_and_one_that_is_refused_loses_no_text(window, world, model):
    propose(window, world, model, "saving.py")
    keyboard, beside = window.page.keyboard, window.page.locator(".editor-group-container").last
    window.configure_machine({"files.autoSave": "afterDelay", "files.autoSaveDelay": 50})
    try:
        window.line("one = 0").click()
        keyboard.press("Alt+F6")
        beside.locator(".view-line", has_text="one = 111").click()
        for key in ("End", "5"):
            keyboard.press(key)
        expect(window.line("one = 1115")).to_be_visible()
        expect(window.tabs.and_(window.page.locator(".dirty"))).to_have_count(0)
        expect(window.status).to_contain_text("3 changes waiting")

        window.page.locator(".view-line", has_text="one = 0").click()
        for key in ("End", "7"):
            keyboard.press(key)
        wait_until(lambda: world.read("saving.py") == NUMBERS.replace("one = 0", "one = 07"))
    finally:
        window.configure_machine({})
    beside.locator(".view-line", has_text="one = 1115").click()
    keyboard.press("Control+s")  # over lines that have changed since the proposal was opened
    diff = window.page.locator(".monaco-diff-editor")
    expect(diff.locator(".view-line:visible", has_text="one = 07").first).to_be_visible()
    assert "one = 07" in world.read("saving.py")
    diff.locator(".modified .view-line", has_text="one = 1115").click()
    keyboard.press("Control+s")
    wait_until(lambda: world.read("saving.py") == NUMBERS.replace("one = 0", "one = 1115"))
    window.press("Reject all")
    window.shows("Reviewed.")
    window.idle()

    model.script(read("saving.py"), edit("saving.py", "three = 0", "three = 9"), "Again.")
    window.ask("One more")
    window.press("Accept")
    window.shows("Again.")
    window.idle()
    window.command("Baton: Review This Session's Changes")
    expect(window.lens("Revert")).to_have_count(2)
    window.press("Revert all")
    wait_until(lambda: world.read("saving.py") == NUMBERS.replace("one = 0", "one = 07"))
