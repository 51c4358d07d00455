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


@on("slack", "discord")
async def test_a_long_backlog_is_read_page_by_page_with_its_threads(world, model, app, gateway):
    group = await app.chat(group=True)
    quiet = await app.thread(group)
    first = await group.say("talk among people")
    await quiet.say("!title Quiet")
    await quiet.hears("Title: Quiet")
    await gateway.stop()

    app.is_heard = False
    await group.say("!title Early")
    for _ in range(105):
        await group.say("chatter", app.stranger)
    await group.say("!title Late")
    await quiet.say("!title Still quiet")
    new = await app.thread(group)
    if app.name == "slack":
        new.thread = first["event"]["ts"]  # begun under a message that was read before
    else:
        app.threads[quiet.id], app.failed_reads = "archived", 1
    await new.say("!title New")
    await Gateway(world).connect()
    for chat, title in ((group, "Early"), (group, "Late"), (quiet, "Still quiet"), (new, "New")):
        await chat.hears(f"Title: {title}")


@on("slack")
async def test_threads_that_slack_keeps_from_a_bot_cost_nothing_else(world, app, gateway):
    group = await app.chat(group=True)
    await (await app.thread(group)).ask("!title Thread", "Title: Thread")
    await gateway.stop()
    app.is_heard = app.may_read_threads = False
    await group.say("!title Missed")
    await Gateway(world).connect()
    await group.hears("Title: Missed")
