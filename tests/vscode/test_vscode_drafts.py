"""Drafts in the panel."""

from playwright.sync_api import expect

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
    card.get_by_role("button", name="Accept all", exact=True).click()
    wait_until(lambda: capitals(world) == [1, 5, 9])
    expect(card).to_have_count(0)
