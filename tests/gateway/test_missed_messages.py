from tests.gateway.apps import on
from tests.gateway.running import Gateway


@on("slack", "discord")
async def test_what_was_said_while_the_gateway_was_down_runs_once_and_in_order(world, model, app, gateway):
    chat, group, new = await app.chat(), await app.chat(group=True), await app.chat(group=True)
    thread = await app.thread(group)
    await group.say("talk among people")
    await thread.say("!title Thread", mention=True)
    await thread.hears("Title: Thread")
    await chat.ask("!title First", "Title: First")
    await gateway.stop()

    app.is_heard = False
    await chat.say("!title Second")
    await chat.say("!title Stranger", app.stranger)
    await thread.say("!title Missed")
    await group.say("more talk")
    await new.say("anyone there?", mention=True)
    await chat.say("!title Third")
    app.is_heard = True
    model.script("Here.")
    gateway = await Gateway(world).connect()
    await chat.ask("!title Live", "Title: Live")
    await thread.hears("Title: Missed")
    await new.hears("Here.")
    await gateway.stop()

    app.may_list_chats = False  # as for a Slack app that was made without those scopes
    await Gateway(world).connect()
    await chat.ask("!title Last", "Title: Last")
    assert chat.text.replace("Title: ", "").split() == ["First", "Second", "Third", "Live", "Last"]
    assert not group.shown and model.last.prompts == ["anyone there?"]


@on("discord")
async def test_a_mention_of_the_bots_own_role_counts(model, app, gateway):
    group = await app.chat(group=True)
    model.script("Present.")
    await group.say("<@&710000000000000000> lunch?")
    await group.ask("<@&700000000000000000> hello", "Present.")
    assert model.last.prompts == ["hello"]
