"""Drafts in a chat app."""

from tests.gateway.apps import on
from tests.support.model import call
from tests.support.sample_draft import capitals, change, drafting
from tests.support.world import until


@on("telegram")
async def test_buttons_settle_when_it_is_gone_on_from_kept_or_accepted(world, model, app, gateway):
    chat = await app.chat()
    await chat.ask("/mode draft", "The mode is now")
    model.script(*drafting(world, 1), "Ready.", change(9), "More.")
    await chat.say("shout")
    first = await chat.question()
    assert list(first.buttons) == ["Accept", "Keep as a draft", "Reject"]
    assert "Ran on this text" in first.text and "+LINE 1" in chat.text
    await chat.say("line 9 too")
    second = await chat.question()
    await until(lambda: not first.buttons)
    await chat.press(second, "Keep as a draft")
    await until(lambda: "Kept as a draft" in second.text and not second.buttons)
    assert not capitals(world)
    await chat.say("/draft")
    third = await chat.question()
    await chat.press(third, "Accept")
    await chat.hears("The draft was applied")
    await until(lambda: "Accepted by" in third.text and not third.buttons)
    assert capitals(world) == [1, 9]


@on("telegram")
async def test_a_hunk_that_is_redone_elsewhere_is_asked_about_again(world, model, app, gateway):
    chat = await app.chat()
    await chat.ask("/mode draft", "The mode is now")
    model.script(*drafting(world, 1), "Ready.", call("redo_hunk", text="one\n"))
    await chat.say("shout")
    first = await chat.question()
    ((name,),) = world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")
    await world.arun("approvals", "comment", name, "Spell it out")
    second = await chat.question()
    await until(lambda: "Hunk 1 was redone" in first.text and not first.buttons)
    assert "+one" in chat.text and "Not checked" in second.text
    await chat.press(second, "Accept")
    await until(lambda: "one\n" in world.read("a.py"))
