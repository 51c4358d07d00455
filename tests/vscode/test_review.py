"""Waiting changes, in the editor and on their card."""

import re

from playwright.sync_api import expect

from tests.support.model import call, say
from tests.support.steps import edit, read, write
from tests.support.world import wait_until
from tests.vscode.steps import NUMBERS, propose, talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_hunks_are_answered_through_the_light_bulb_and_the_lens(window, world, model):
    propose(window, world, model, "partial.py")
    expect(window.status).to_contain_text("3 changes waiting")
    expect(window.page.locator(".activitybar").get_by_role("tab", name="Baton")).to_contain_text("3")
    assert window.proposals() == {"111", "333"}
    expect(window.box("extra = 2")).to_be_visible()
    expect(window.editor.locator(".squiggly-info")).to_have_count(0)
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
    expect(window.log.locator(".tool.edit .outcome")).to_have_text(["partly applied"])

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
    expect(window.log.locator(".hunk.conflict")).to_contain_text("Line 12")
    window.press("Accept all")
    expect(window.notification("1 conflict left to settle")).to_be_visible()
    window.lens("Keep Mine").click()
    window.shows("Reviewed.")
    assert world.read("typing.py") == NUMBERS, "a buffer with the user's own changes is theirs to save"
    assert "rejected" in model.last.news.lower()
    window.command("File: Save")
    typed = "# mine\n# too\none = 111\n\n\n\ntwo = 222\nextra = 2\n\n\n\nthree = 07\n\n\n\n"
    wait_until(lambda: world.read("typing.py") == typed)


def test_the_native_diff_editor_shows_one_file_or_all(window, world, model):
    world.write("old.txt", "before\n")
    change = call("edit_file", path="old.txt", old_text="before", new_text="afterwards")
    model.script(
        call("read_file", path="old.txt"),
        change + call("write_file", path="new.txt", content="fresh\n"),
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
        call("ask_user", question="Why that?"),
        "Noted.",
    )
    window.ask("Run it")
    expect(window.chat.get_by_role("region", name="Approval")).to_contain_text(command)
    window.command("Baton: Review What Waits")
    window.press("Allow")
    expect(window.log.locator(".tool.in_progress")).to_contain_text("early2")
    world.write("go", "")
    window.button("Blue").press("Enter")
    window.shows("Why that?")
    expect(window.input).to_be_focused()
    window.ask("It is calm")
    window.shows("Noted.")
    expect(window.log.locator(".asked")).to_have_text(["Which colour?", "Why that?"])
    expect(window.log.locator(".remark")).to_have_text(["Blue", "It is calm"])
    assert "It is calm" in model.last.results[0]


def test_added_lines_are_whole_and_in_place_and_a_reason_reaches_the_model(window, world, model):
    window.edit(world.write("long.py", f"first = 1\nwide = '{'word ' * 60}'\nlast = 1"))
    rows = [f"    row_{number} = '{'<b>long</b> ' * 20 if number == 5 else ''}'" for number in range(40)]
    append = edit("long.py", "last = 1", "\n".join(["last = 1", "if last:", *rows]))
    model.script(
        read("long.py"),
        edit("long.py", "first", "import os\nfirst") + append + write("a.txt") + write("b.txt"),
    )
    model.script("Understood.")
    window.ask("Append")
    top, box = window.box("import os"), window.box("row_39")
    expect(box.locator("code")).to_contain_text(rows)
    assert box.locator("code").all_text_contents()[-40:] == [f" +   {row}" for row in rows]
    fits = (
        "all => all.every((b) => b.scrollHeight <= b.clientHeight + 1 && b.scrollWidth <= b.clientWidth + 1)"
    )
    assert box.locator(".comment-body").evaluate_all(fits)
    block = top.locator(".comment-body .codicon")
    expect(block).to_have_css("background-color", re.compile(r"rgba\(155, 185, 85"))
    expect(block.get_by_text("import")).to_have_css("color", "rgb(86, 156, 214)")
    assert block.bounding_box()["width"] > top.bounding_box()["width"] * 0.8
    wait_until(lambda: 0 < block.bounding_box()["y"] < window.line("first = 1").bounding_box()["y"])
    last = window.line("last = 1").first.bounding_box()
    assert box.bounding_box()["y"] >= last["y"] + last["height"]
    keyboard = window.page.keyboard
    window.line("first = 1").click()
    keyboard.press("Alt+F5")
    expect(window.status).to_contain_text("Ln 3,")
    keyboard.press("Alt+F5")  # on to the card's next file
    expect(window.tabs.filter(has_text="a.txt (proposed)")).to_have_count(1)
    keyboard.press("Shift+Alt+F5")
    expect(window.status).to_contain_text("Ln 3,")
    expect(box.get_by_text("row_0")).to_be_in_viewport()
    keyboard.press("Shift+Alt+F5")
    expect(window.status).to_contain_text("Ln 1,")
    expect(top.get_by_role("button", name="Accept Hunk")).to_be_in_viewport()
    expect(window.page.locator(".comments-panel")).to_be_hidden()
    expect(window.log.locator(".diff ins", has_text="row_0")).to_contain_text("+    row_0")

    words = window.chat.get_by_label("Reason for rejecting")
    words.fill("no a, please")
    words.press("Enter")
    expect(window.button("Reject all")).to_be_focused()
    window.press("Reject a.txt")
    box.get_by_role("button", name="Accept Hunk").click()
    expect(box).to_have_count(0)
    words.fill("and be brief")
    window.press("Accept all")
    window.shows("Understood.")
    assert "no a, please" in model.last.news
    assert "and be brief" in model.last.news
    assert world.exists("b.txt")
    assert not world.exists("a.txt")
    expect(window.log.locator(".tool.edit .outcome")).to_have_text(["applied", "rejected", "applied"])


def test_the_keys_go_on_to_other_files_and_to_moves_and_deletions(window, world, model):
    for name in ("k2_moved.py", "k3_doomed.py", "k1_edited.py"):
        window.edit(world.write(name, "size = 1\n"))
    changes = edit("k1_edited.py", "1", "2") + call("move_file", path="k2_moved.py", to="k2_new.py")
    model.script(
        read("k1_edited.py") + read("k3_doomed.py"),
        changes + call("delete_file", path="k3_doomed.py"),
        "Tidy.",
    )
    window.ask("Tidy up")
    expect(window.log.locator(".hunk", has_text="Move to k2_new.py")).to_be_visible()
    window.edit(world.root / "k3_doomed.py")
    expect(window.lens("Delete this file")).to_be_visible()
    window.edit(world.root / "k1_edited.py")
    keyboard = window.page.keyboard
    keyboard.press("Control+Alt+Enter")
    expect(window.status).to_contain_text("2 changes waiting")
    keyboard.press("Control+Alt+Enter")  # away from a change, it only goes to the next
    expect(window.lens("Move this file to k2_new.py")).to_be_visible()
    keyboard.press("Control+Alt+Enter")
    expect(window.tabs.filter(has_text="k2_new.py")).to_have_count(1)
    expect(window.tabs.filter(has_text="k2_moved.py")).to_have_count(0)
    keyboard.press("Alt+F5")
    expect(window.tabs.filter(has_text="k3_doomed.py (proposed)")).to_have_count(1)
    expect(window.page.locator(".monaco-diff-editor .modified .monaco-editor.focused")).to_be_attached()
    keyboard.press("Control+Alt+Backspace")
    window.shows("Tidy.")
    assert world.exists("k3_doomed.py")


def test_two_sessions_on_one_line_are_named_and_kept_apart(window, world, model):
    window.edit(world.write("rivals.py", "size = 1\n\n\n\nrest = 1\n"))
    model.script(read("rivals.py"), edit("rivals.py", "size = 1", "size = 22"))
    window.ask("/title Doubling")
    window.idle()
    window.ask("Double it")
    expect(window.lens("Accept")).to_have_count(1)
    window.new_session(welcome=False)
    model.script(
        read("rivals.py"),
        edit("rivals.py", "size = 1", "size = 33") + edit("rivals.py", "rest = 1", "rest = 33"),
    )
    window.ask("/title Tripling")
    window.idle()
    window.ask("Triple it")
    expect(window.box("size = 22")).to_contain_text("Doubling")
    expect(window.box("size = 33")).to_contain_text("Tripling")
    window.press("Open diff")
    expect(window.page.locator(".multiDiffEditor .view-line", has_text="size = 33")).to_be_visible()
    expect(window.page.locator(".multiDiffEditor .view-line", has_text="size = 22")).to_have_count(0)
    window.command("View: Close Editor")

    model.otherwise = say("Settled.")
    window.edit(world.root / "rivals.py")
    window.page.keyboard.press("Control+Alt+Enter")
    window.pick("Doubling")
    expect(window.lens("Conflict")).to_be_visible()
    window.command("Baton: Accept All Changes")
    expect(window.notification("1 conflict left to settle").first).to_be_visible()
    window.lens("Keep Mine").click()
    window.shows("Settled.")
    wait_until(lambda: world.read("rivals.py") == "size = 22\n\n\n\nrest = 33\n")


def test_a_draft_waits_without_holding_the_input(window, world, model):
    window.edit(world.write("drafted.py", "size = 1\n"))
    window.press("Mode: Ask")
    window.pick("Draft")
    model.script(read("drafted.py"), edit("drafted.py", "1", "2"))
    talk(window, model, "Draft it", "Drafted.")
    expect(window.lens("Accept")).to_have_count(1)
    expect(window.input).to_have_attribute("placeholder", "Ask Baton")
    talk(window, model, "And?", "That is all.")
    window.lens("Accept").click()
    wait_until(lambda: world.read("drafted.py") == "size = 2\n")
