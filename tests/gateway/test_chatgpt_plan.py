"""A ChatGPT plan is for its owner, so a chat app cannot spend it."""

from acp_server.models.keys import ChatGptAccount, store_account
from tests.gateway.apps import on
from tests.gateway.running import Gateway
from tests.support.world import until


@on("telegram")
async def test_a_prompt_from_a_chat_app_is_refused(world, model, app):
    account = ChatGptAccount(
        base_url=model.url, access_token=model.key, refresh_token="made-up", expires=2**40
    )
    store_account(world.home, account)
    world.use("chatgpt")
    await Gateway(world).connect()
    chat = await app.chat()
    await chat.say("hello")
    await until(lambda: "cannot be used from a chat app" in chat.text, "the refusal")
    await chat.say("/compress")
    await until(lambda: chat.text.count("cannot be used from a chat app") == 2, "the second refusal")
    await chat.say("/review")
    await until(lambda: chat.text.count("cannot be used from a chat app") == 3, "the third refusal")
    assert not model.requests and not model.asides
