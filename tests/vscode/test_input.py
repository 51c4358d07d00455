"""The input: commands, attachments and the queue."""

import base64
import shutil

from playwright.sync_api import expect

from tests.support.model import NAME, Gate, call, say, stall
from tests.vscode.steps import paste_picture, talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def test_stop_queue_and_steer(window, model):
    gate = Gate()
    model.script(say("Working") + gate + call("glob", pattern="*"), "Steered.", say("Endless") + stall())
    window.ask("First")
    window.shows("Working")
    for text, key in (("Dropped", "Enter"), ("Later", "Enter"), ("Go left", "Control+Enter")):
        window.ask(text, key)
        expect(window.chat.get_by_label("Queued prompts")).to_contain_text(text)
    window.button("Take out of the queue").first.click()
    expect(window.input).to_have_value("Dropped")
    gate.open()
    window.shows("Endless")
    assert [text.split("\n")[0] for text in model.last.prompts] == ["First", "Go left", "Later"]
    window.input.fill("")
    for text in ("One", "Two", "Three"):
        window.ask(text)
        expect(window.chat.get_by_label("Queued prompts")).to_contain_text(text)
    window.input.press("Escape")
    window.shows("Stopped.")
    window.idle()
    expect(window.input).to_have_value("One\nTwo\nThree")
    talk(window, model, "Again", "Still here.")


def test_the_input_has_commands_mentions_images_history_and_pickers(window, world, model):
    world.write("src/deep file.py", "DEEP = 41\n")
    window.input.press_sequentially("/statu")
    expect(window.chat.get_by_role("option")).to_contain_text(["/status"])
    window.input.press("Tab")
    window.input.press("Enter")
    expect(window.log.locator(".agent")).to_contain_text(str(world.root))

    window.input.press_sequentially("See @deep")
    window.chat.get_by_role("option", name="deep file.py").click()
    paste_picture(window, 1300)  # over 5 MB
    model.script("Seen.")
    window.input.press("Enter")
    window.shows("Seen.")
    assert "DEEP = 41" in model.last.text
    assert base64.b64decode(model.last.images[0]).startswith(b"\xff\xd8")
    expect(window.log.get_by_alt_text("Attached image")).to_be_visible()

    for key, text in (
        ("Up", 'See @"src/deep file.py"'),
        ("Up", "/status"),
        ("Down", 'See @"src/deep file.py"'),
        ("Down", ""),
    ):
        window.input.press(f"Arrow{key}")
        expect(window.input).to_have_value(text)
    window.press("Mode: Ask")
    window.pick("Plan")
    expect(window.button("Mode: Plan")).to_be_visible()
    window.chat.get_by_role("button", name="Model:").click()
    expect(window.row(NAME)).to_be_visible()


def test_selections_and_problems_reach_the_model(window, world, model):
    window.edit(world.write("data.json", '{\n  "a": 1\n  "b": 2\n}\n'), 3)
    expect(window.editor.locator(".squiggly-error")).to_be_visible()
    breaking = call("edit_file", path="data.json", old_text='1\n  "b": 2', new_text='1,\n  "b": ')
    model.script(call("read_file", path="data.json"), breaking, "Oops.")
    window.page.keyboard.press("Home")
    window.code_action("Fix with Baton")
    window.press("Accept")
    window.shows("Oops.")
    assert "data.json:3: Expected comma" in model.last.prompts[0]
    assert "Value expected" in model.last.news

    window.edit(world.write("poem.txt", "first\nchosen words\nthird\n"), 2)
    window.page.keyboard.press("Shift+End")
    window.page.keyboard.press("Control+'")
    expect(window.button("Remove poem.txt:2")).to_be_visible()
    expect(window.input).to_be_focused()
    talk(window, model, "Explain", "A poem.")
    assert "chosen words" in model.last.news
    assert "third" not in model.last.news
    window.command("Baton: Add File to Baton Chat")
    expect(window.button("Remove poem.txt")).to_be_visible()
    talk(window, model, "All of it", "Three lines.")
    assert "third" in model.last.news


def test_pictures_folders_lines_and_untitled_buffers_are_attached_and_open(window, world, model):
    for name in ("named.png", "picked.png"):
        (world.root / name).write_bytes(base64.b64decode(PIXEL))
    world.write("shelf/kept.txt", "".join(f"row {number}\n" for number in range(1, 20)))
    for number in range(1001):
        world.write(f"shelf/deep/{number}", "")
    window.press("Add a file")
    window.pick("picked.png")
    window.command("File: New Untitled Text File")
    window.editor.click()
    window.page.keyboard.type("never saved")
    window.command("Baton: Add File to Baton Chat")
    expect(window.chat.locator(".composer .chip")).to_have_count(2)
    talk(window, model, "See @named.png, @shelf and @shelf/kept.txt:10-12.", "Seen.")
    assert model.last.images == [PIXEL, PIXEL]
    assert all(text in model.last.news for text in ("never saved", "\nkept.txt", "row 10\nrow 11\nrow 12"))
    assert "(A folder of 1,002 files. Only the 1,000 nearest its top" in model.last.news
    assert "row 13" not in model.last.news
    window.press("kept.txt:10-12")
    expect(window.status).to_contain_text("Ln 10,")
    shutil.rmtree(world.root / "shelf")
