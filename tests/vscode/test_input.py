"""The input: commands, attachments and the queue."""

import base64

from playwright.sync_api import expect

from tests.support.model import NAME, Gate, call, say, stall
from tests.vscode.steps import talk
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
    window.input.press("Escape")
    window.shows("Stopped.")
    window.idle()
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
    picture = """async (data) => {
        const blob = new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], { type: "image/png" });
        await navigator.clipboard.write([new ClipboardItem({ "image/png": blob })]);
    }"""
    window.page.evaluate(picture, PIXEL)
    window.input.press("Control+v")
    expect(window.button("Remove image.png")).to_be_visible()
    model.script("Seen.")
    window.input.press("Enter")
    window.shows("Seen.")
    assert "DEEP = 41" in model.last.text
    assert base64.b64decode(model.last.images[0]).startswith(b"\x89PNG")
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
