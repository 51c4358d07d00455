"""What every platform must do, through its real SDK."""

import asyncio
import re
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from tests.gateway.apps import on
from tests.gateway.apps.matrix import Relay
from tests.gateway.running import ERROR_BLOCK, Gateway, failed
from tests.models.test_network import HOST, Relays
from tests.support.model import Gate, call, say, stall
from tests.support.world import until

STAND_INS = ("telegram", "slack", "discord")


@on()
async def test_a_conversation(world, model, app, gateway):
    chat = await app.chat()
    model.script("Hello **there**.", "Again.")
    await chat.ask("is a < b && c?", "there")
    await chat.ask("!title Sums", "Title: Sums")
    await chat.ask("more", "Again.")
    assert model.last.prompts == ["is a < b && c?", "more"]
    [(name, *row)] = world.sql("SELECT id, title, source, root FROM sessions")
    assert re.fullmatch(r"\d{8}_\d{6}_[0-9a-f]{8}", name) and row == ["Sums", app.name, str(world.root)]

    lines = [f"{number} <b>&amp; 😀 ``` @everyone" for number in range(300)]
    mentions = "@everyone @room @someone <!channel> <@8001>"
    model.script("\n".join([mentions, "````py", *lines, "````", "The end."]))
    before = len(chat.shown)
    await chat.ask("a long one", "The end.")
    assert len(chat.shown) - before > 2 and not any(message.notifies for message in chat.shown)
    assert [line for line in chat.text.replace("\u2060", "").split("\n") if "😀" in line] == lines

    await chat.ask(None, "only text")
    model.script(held := stall(), "Fresh.")
    await chat.say("never ending")
    await until(lambda: held.reached)
    await chat.ask("/stop", "Stopped.")
    await chat.ask("/stop", "Nothing is running.")
    await chat.ask("/new Other", "Started a new session")
    await chat.ask("hello", "Fresh.")
    assert model.last.prompts == ["hello"]
    assert world.sql("SELECT title FROM sessions ORDER BY title") == [("Other",), ("Sums",)]
    await gateway.stop()


@on()
async def test_in_a_group_only_known_users_prompt_and_approve(world, model, app, gateway):
    world.write("a.py", "rate = 1\n")
    group = await app.chat(group=True)
    thread = await app.thread(group)
    edit = call("edit_file", path="a.py", old_text="rate = 1", new_text="rate = 2")
    model.script(
        call("read_file", path="a.py"), edit, call("shell", command="echo $SLACK_BOT_TOKEN > x"), "Over."
    )
    await thread.say("talk among people")
    await thread.say("do harm", app.stranger, mention=True)
    await thread.say("raise the rate", mention=True)
    await thread.hears("-rate = 1\n+rate = 2")
    question = await thread.question()
    await thread.press(question, "Accept", app.stranger)
    await thread.say("/accept", app.stranger)
    await thread.ask("/status", "Waiting")
    assert world.read("a.py") == "rate = 1\n"

    stale = type(question)(question.id, question.text, question.buttons)
    await thread.press(question, "Accept")
    await thread.hears("$ echo")
    assert world.read("a.py") == "rate = 2\n"
    await until(lambda: f"{app.name}:{app.owner}" in question.text and not question.buttons)
    await thread.press(stale, "Reject")
    await thread.hears("already answered")
    await thread.ask("/reject not now", "Over.")
    assert "not now" in model.last.results[0] and not world.exists("x")
    assert model.last.prompts == ["raise the rate"] and not group.shown


@on()
async def test_a_refused_token_is_an_error_that_does_not_show_it(world, app):
    wrong = dict.fromkeys(app.env, "42:wrong-secret")
    try:
        block = failed(await world.arun("gateway", "start", env=wrong))
        assert f"{app.name} refused the token" in block and "wrong-secret" not in block + world.log
        assert (await world.arun("gateway", "status")).returncode == 3
    finally:
        await world.arun("gateway", "stop")


@on(*STAND_INS)
async def test_outages_rate_limits_and_repeats_lose_and_double_nothing(world, model, app):
    await app.close()
    gateway = await asyncio.to_thread(Gateway(world).start, "Next:")
    done = await world.arun("gateway", "status")
    assert done.returncode == 1 and ERROR_BLOCK.fullmatch(done.stderr) and "Cannot reach" in done.stderr
    await app.open()
    chat = await app.chat()
    model.script("One.", (gate := Gate()) + say("Two."), "Unseen.", "Four.")
    app.refusals += [429, 503]
    first = await chat.say("one")
    await app.deliver_again(first)
    await chat.hears("One.")

    await chat.say("two")
    await until(lambda: gate.reached)
    await app.close()
    gate.open()
    await until(lambda: world.sql("SELECT 1 FROM posts WHERE text = 'Two.'"))
    gateway.kill()
    assert "secret" not in gateway.output + done.stderr
    await app.open()
    await gateway.connect()
    await chat.hears("Two.")

    await app.deliver_again(first)
    app.refusals.append(403)
    await chat.say("three")
    await until(lambda: not app.refusals and not world.sql("SELECT 1 FROM posts"))
    await app.close()
    await until(lambda: "Cannot reach" in gateway.output)
    await app.open()
    await chat.ask("four", "Four.")
    assert [message.text for message in chat.shown] == ["One.", "Two.", "Four."]
    assert model.last.prompts == ["one", "two", "three", "four"]


@on("slack")
async def test_slack_commands_links_and_moves_to_a_new_address(model, app, gateway):
    chat, old = await app.chat(), await app.socket()
    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await until(lambda: app.sockets and old not in app.sockets)
    await app.slash(chat, "/baton", "title From Slack")
    await chat.hears("Title: From Slack")
    await app.slash(chat, "/sethome")
    await chat.hears("home channel")
    model.script("Seen.")
    event = {"type": "message", "channel": chat.id, "channel_type": "im", "user": app.owner, "ts": "1.1"}
    await app.deliver_again(
        {"event": event | {"text": "fix <http://main.py|main.py>, see <https://a.example/?b&amp;c>"}}
    )
    await chat.hears("Seen.")
    assert model.last.prompts == ["fix main.py, see https://a.example/?b&c"]
    await until(lambda: not app.unacknowledged)


@on("discord")
async def test_discord_without_the_intent_says_what_to_turn_on(world, app):
    app.may_read_messages = False
    done = await world.arun("gateway", "run")
    assert done.returncode == 1 and "turn on Message Content Intent" in done.stderr


@on("matrix")
async def test_matrix_history_is_never_run_and_a_backlog_is_read_whole(world, model, app, gateway):
    strangers = await app.chat(app.stranger)
    chat = await app.room(app.owner)
    await chat.say("said before the bot was here")
    await app.invite(chat, app.bot)
    model.script("Here: <script>x</script> ![a](http://a.example/b)", "Caught up.")
    reply = await chat.ask("hello", "Here")
    assert "<script" not in reply.html and "<img" not in reply.html
    await until(lambda: app.members.get(strangers.id) == "leave")

    await gateway.stop()
    answer = {
        "m.relates_to": {"m.in_reply_to": {"event_id": reply.id}},
        "m.mentions": {"user_ids": [app.bot]},
    }
    body = f"> <{app.bot}> Here\n\na.py: while you were away"
    await app.put(chat, app.owner, "m.room.message", {"msgtype": "m.text", "body": body, **answer})
    for _ in range(55):
        await app.put(chat, app.owner, "m.room.message", {"msgtype": "m.notice", "body": "noise"})
    await gateway.connect()
    await chat.hears("Caught up.")
    assert model.last.prompts == ["hello", "a.py: while you were away"]

    sealed = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x", "session_id": "s"}
    await app.put(chat, app.owner, "m.room.encrypted", sealed)
    await chat.hears("cannot read encrypted rooms")


@on("matrix")
async def test_matrix_comes_back_after_an_outage(world, model, app):
    await (relay := Relay(app.url)).open()
    world.configure(f'[gateway.matrix]\nurl = "http://127.0.0.1:{relay.port}"\nallow = ["{app.owner}"]')
    gateway, chat = await Gateway(world).connect(), await app.chat()
    model.script((gate := Gate()) + say("Kept."), "Read late.")
    await chat.say("one")
    await until(lambda: gate.reached)
    relay.cut()
    gate.open()
    await until(lambda: "Cannot reach matrix" in gateway.output and world.sql("SELECT 1 FROM posts"))
    await chat.say("two")
    await relay.open()
    await chat.hears("Read late.")
    assert [message.text for message in chat.shown] == ["Kept.", "Read late."]
    relay.cut()


@on("discord")
async def test_a_ban_is_waited_out(model, app, gateway):
    chat = await app.chat()
    model.script("At last.")
    app.refusals.append("ban")
    began = asyncio.get_running_loop().time()
    await chat.ask("hello", "At last.")
    assert asyncio.get_running_loop().time() - began >= 2


@on()
async def test_through_a_proxy_and_a_private_authority(world, model, app):
    async with AsyncExitStack() as stack:
        relays = Relays(app, stack)
        relays.authority.cert_pem.write_to_path(ca_file := world.folder / "ca.pem")
        await relays.tls()
        network = f"[network]\nproxy = '{await relays.proxy()}'\nca_file = '{ca_file}'"
        address = f"https://{HOST}{urlsplit(app.url).path}"
        world.configure(f"[gateway.{app.name}]\nurl = '{address}'\nallow = ['{app.owner}']\n{network}\n")
        gateway = await Gateway(world).connect()
        model.script("Through.")
        await (await app.chat()).ask("hello", "Through.")
        assert relays.heads[0].startswith(f"CONNECT {HOST}:443".encode())
        await gateway.stop()
