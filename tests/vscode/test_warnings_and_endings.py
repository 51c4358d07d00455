"""The panel shows the warnings and endings that every other surface does."""

from playwright.sync_api import expect

from tests.support.model import say, stop
from tests.support.steps import write
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_a_warning_and_a_refusal_are_shown(window, world, model):
    world.write("unread.txt", "mine\n")
    model.script(write("unread.txt"), say("Half") + stop("refusal"))
    window.ask("Overwrite it")
    expect(window.chat.locator(".card")).to_contain_text("text that the model has not read")
    window.chat.locator(".card .buttons").get_by_role("button", name="Reject").click()
    window.idle()
    expect(window.log.get_by_text("The model declined to go on")).to_have_count(1)
