"""Waiting changes, in the editor and on their card."""

from playwright.sync_api import expect

from tests.support.model import call
from tests.support.world import wait_until
from tests.vscode.steps import NUMBERS, propose
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_hunks_are_answered_through_the_light_bulb_and_the_lens(window, world, model):
    propose(window, world, model, "partial.py")
    expect(window.status).to_contain_text("3 changes waiting")
    expect(window.page.locator(".activitybar").get_by_role("tab", name="Baton")).to_contain_text("3")
    assert {"111", "333", "+ two = 222", "+ extra = 2"} <= window.proposals()
    assert not window.is_dirty()
    assert world.read("partial.py") == NUMBERS

    window.line("one").click()
    window.code_action("Accept hunk")
    expect(window.lens("Accept")).to_have_count(2)
    window.lens("Reject").first.click()
    expect(window.lens("Accept")).to_have_count(1)
    window.lens("Accept").click()
    window.shows("Reviewed.")
    accepted = NUMBERS.replace("one = 0", "one = 111").replace("three = 0", "three = 333")
    wait_until(lambda: world.read("partial.py") == accepted)
    assert "rejected" in model.last.news.lower()
    expect(window.status).not_to_contain_text("waiting")
    assert not window.proposals()

    window.line("three").click()
    window.page.keyboard.press("Control+z")
    expect(window.line("three = 0")).to_be_visible()
    expect(window.line("one = 111")).to_be_visible()


def test_typing_during_review_moves_hunks_and_is_never_overwritten(window, world, model):
    propose(window, world, model, "typing.py")
    keyboard = window.page.keyboard
    window.line("three").click()
    keyboard.press("Control+Home")
    keyboard.type("# mine\n# too\n")
    for key in ["ArrowDown"] * 8 + ["End", "7", "Control+Home"]:
        keyboard.press(key)
    expect(window.lens("Conflict")).to_be_visible()
    for line in (3, 7):
        keyboard.press("Alt+F5")
        expect(window.status).to_contain_text(f"Ln {line},")
    keyboard.press("Control+Alt+Enter")
    expect(window.line("extra = 2")).to_be_visible()
    window.press("Accept all")
    window.shows("Reviewed.")
    assert world.read("typing.py") == NUMBERS, "a buffer with the user's own changes is theirs to save"
    assert "conflict" in model.last.news.lower() or "changed" in model.last.news.lower()
    window.command("File: Save")
    typed = "# mine\n# too\none = 111\n\n\n\ntwo = 222\nextra = 2\n\n\n\nthree = 07\n\n\n\n"
    wait_until(lambda: world.read("typing.py") == typed)


def test_the_native_diff_editor_shows_one_file_or_all(window, world, model):
    world.write("old.txt", "before\n")
    edit = call("edit_file", path="old.txt", old_text="before", new_text="afterwards")
    model.script(
        call("read_file", path="old.txt"),
        edit + call("write_file", path="new.txt", content="fresh\n"),
        "Fine.",
    )
    window.ask("Change both")
    window.press("Show the diff of old.txt")
    expect(
        window.page.locator(".monaco-diff-editor .modified .view-line", has_text="afterwards")
    ).to_be_visible()
    window.page.get_by_role("button", name="Accept Changes in File").click()
    wait_until(lambda: world.read("old.txt") == "afterwards\n")
    tabs = window.page.locator(".tabs-container .tab")
    expect(tabs).to_have_count(0)
    window.press("Open diff")
    expect(window.page.locator(".multiDiffEditor .view-line", has_text="fresh")).to_be_visible()
    window.chat.get_by_label("Reason for rejecting").fill("no new files")
    window.page.keyboard.press("Enter")
    window.shows("Fine.")
    expect(tabs).to_have_count(0)
    assert "no new files" in model.last.news
    assert not world.exists("new.txt")


def test_a_command_waits_then_streams_and_a_question_is_answered(window, world, model):
    command = "echo early$((1+1)); until [ -e go ]; do sleep 0.1; done"
    model.script(
        call("shell", command=command),
        call("ask_user", question="Which colour?", choices=["Red", "Blue"]),
        "Noted.",
    )
    window.ask("Run it")
    expect(window.chat.get_by_role("region", name="Approval")).to_contain_text(command)
    window.command("Baton: Review What Waits")
    window.press("Allow")
    expect(window.log.locator(".tool.in_progress")).to_contain_text("early2")
    world.write("go", "")
    window.button("Blue").press("Enter")
    window.shows("Noted.")
    expect(window.input).to_be_focused()
    assert "Blue" in model.last.results[0]
