"""What the platforms' references say can happen, beyond an ordinary conversation."""

from tests.gateway.apps import on
from tests.gateway.running import Gateway
from tests.support.model import Gate, call, say
from tests.support.world import until


@on("telegram", "slack", "discord")
async def test_a_change_whose_answer_was_lost_is_no_refusal(world, model, app, gateway):
    chat = await app.chat()
    model.script(call("shell", command="touch made"), "Made.")
    await chat.say("make it")
    question = await chat.question()
    app.lost_answers = 1
    await chat.press(question, next(iter(question.buttons)))
    await chat.hears("Made.")
    assert question.text.count("Accepted by") == 1 and "refused a message" not in world.log

    model.script("Once.", "Last.")
    if app.name == "discord":  # the only one that knows a message when it comes again
        app.lost_answers = 1
    if app.name == "slack":
        app.refusals.append("rate_limited")
    await chat.ask("again", "Once.")
    await chat.ask("and again", "Last.")
    assert chat.text.count("Once.") == 1


@on("telegram")
async def test_a_group_that_becomes_a_supergroup_keeps_its_session(world, model, app, gateway):
    told, untold = await app.chat(group=True), await app.chat(group=True)
    await told.say(None, mention=True)
    await told.hears("only text")
    model.script("One.", (gate := Gate()) + call("shell", command="touch made"), say("Made."), "Three.")
    await told.say("one", mention=True)
    await told.hears("One.")
    told = await app.upgrade(told)

    await untold.say("two", mention=True)
    await until(lambda: gate.reached)
    untold = await app.upgrade(untold, announced=False)
    gate.open()
    question = await untold.question()
    await untold.press(question, next(iter(question.buttons)))
    await untold.hears("Made.")
    assert not question.buttons

    await gateway.stop()
    await Gateway(world).connect()
    await told.ask("three", "Three.")
    assert model.last.prompts == ["one", "three"]


@on("telegram")
async def test_a_bot_with_a_webhook_is_named_as_the_cause(world, app):
    app.has_webhook = True
    try:
        done = await world.arun("gateway", "start")
        assert done.returncode == 1 and "delete the bot's webhook" in done.stderr
    finally:
        await world.arun("gateway", "stop")


@on("slack")
async def test_one_kind_of_token_in_place_of_the_other_is_refused(world, app):
    done = await world.arun("gateway", "run", env={"SLACK_APP_TOKEN": app.env["SLACK_BOT_TOKEN"]})
    assert done.returncode == 1 and "slack refused the token" in done.stderr
