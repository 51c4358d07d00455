"""Drafts in the panel."""

from playwright.sync_api import expect

from tests.support.model import call
from tests.support.sample_draft import CHECKED, capitals, change, drafting
from tests.support.world import wait_until
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_an_edit_goes_on_in_a_draft_whose_card_stays_and_leaves_the_input_free(window, world, model):
    model.script(*drafting(world, 1, 9), "Ready.", change(5), "More.")
    window.edit(world.path("a.py"))
    window.ask("Shout")
    card = window.chat.locator(".card")
    card.get_by_role("button", name="Go on in a draft").click()
    expect(card).to_contain_text(CHECKED)
    window.idle()
    expect(card.locator(".buttons button")).to_have_text(["Accept all", "Reject all", "Open diff"])
    expect(window.log.get_by_text("Edit a.py (in the draft)").first).to_be_visible()
    window.ask("Line 5 too")
    window.shows("More.")
    expect(window.lens("Accept")).to_have_count(3)
    assert not capitals(world)

    model.script(call("report_finding", path="a.py", line=5, message="Too loud."), "One fault.")
    window.ask("/review ")
    window.shows("Too loud.")
    expect(window.editor.locator(".squiggly-warning")).to_have_count(1)
    window.edit(world.path("a.py"))
    window.page.keyboard.press("F8")
    expect(window.editor.locator(".marker-widget")).to_contain_text("Review: Too loud.")
    expect(window.status).to_contain_text("Ln 5,")
    window.ask("/review clear")
    expect(window.editor.locator(".squiggly-warning")).to_have_count(0)
    card.get_by_role("button", name="Accept all", exact=True).click()
    wait_until(lambda: capitals(world) == [1, 5, 9])
    expect(card).to_have_count(0)
