"""A task that a chat begins reports back to that chat."""

from tests.gateway.apps import on
from tests.gateway.running import Gateway
from tests.support.model import Gate, call, fail, say, stall
from tests.support.steps import write
from tests.support.world import until


@on("telegram")
async def test_a_task_asks_is_accepted_and_fails_in_its_own_chat(world, model, app, gateway):
    chat, other = await app.chat(), await app.chat()
    asking = call("ask_user", question="Which one?", choices=["Left", "Right"])
    model.script(asking, write("c.py"), "Wrote it.", marker="Add c")
    await chat.ask("/background Add c", "It will report here")
    await chat.hears("“Add c” needs an answer")
    question = await chat.question()
    await chat.press(question, "Right")
    await chat.hears("“Add c” is ready for review")
    draft = await chat.question()
    assert "Right" in model.last.text and "Wrote it." in chat.text and not world.exists("c.py")
    await chat.press(draft, "Accept")
    await until(lambda: world.exists("c.py") and not draft.buttons and not question.buttons)

    model.script(fail(400, "no such thing"), marker="Doomed")
    await chat.say("/background Doomed")
    assert "no such thing" in (await chat.hears("“Doomed” could not finish")).text
    await until(lambda: not world.sql("SELECT 1 FROM bookmarks WHERE account LIKE 'task%'"))
    assert not other.shown and chat.text.count("is ready for review") == 1


@on("telegram")
async def test_after_a_kill_the_chat_is_told_and_a_waiting_task_goes_on(world, model, app, gateway):
    chat = await app.chat()
    model.script((gate := Gate()) + say("Half") + stall(), marker="Slow")
    model.script(
        call("ask_user", question="Which one?", choices=["Left", "Right"]), "Went.", marker="Curious"
    )
    await chat.ask("/background Slow", "It will report here")
    await chat.say("/background Curious")
    question = await chat.question()
    await until(lambda: gate.reached)
    gateway.kill()
    await Gateway(world).connect()
    assert "its process ended" in (await chat.hears("“Slow” could not finish")).text
    await chat.press(question, "Left")
    assert "Went." in (await chat.hears("“Curious” has finished")).text
